"""Prices from the data that `genai-prices` ships. Nothing is fetched, and nothing is loaded until a model is priced."""

from collections.abc import Callable
from functools import cache

lazy from genai_prices import Usage, calc_price

from loopfuse.model.costs import Price

PriceList = Callable[[str], Price | None]
_SAMPLE = 1000


@cache
def listed_price(model: str) -> Price | None:
    """Frameworks put the provider in front, as in `openai:gpt-4o` or `anthropic/claude-haiku-4-5`."""
    prefix, _, rest = model.replace(":", "/", 1).partition("/")
    bedrock = "aws" if "." in model.partition("-")[0] else None
    ways = [(rest, prefix), (model, bedrock), (model.rpartition("/")[2], None), (rest, None), (model, "openai")]
    return next(filter(None, (_price(name, provider) for name, provider in ways if name)), None)


def _price(model: str, provider: str | None) -> Price | None:
    def rates(tokens: int) -> tuple[float, float]:
        found = calc_price(Usage(input_tokens=tokens, output_tokens=_SAMPLE), model, provider_id=provider)
        return float(found.input_price * 10**6 / tokens), float(found.output_price * 10**6 / _SAMPLE)

    try:
        found = calc_price(Usage(input_tokens=_SAMPLE), model, provider_id=provider)
    except LookupError:
        return None
    listed = getattr(found.model_price, "input_mtok", None)
    if listed is None:  # it is priced by the image or the minute
        return None
    window = found.model.context_window or float("inf")
    starts = [tier.start for tier in getattr(listed, "tiers", ()) if tier.start < window]
    return Price(*rates(_SAMPLE), min(starts), *rates(max(starts) + 1)) if starts else Price(*rates(_SAMPLE))
