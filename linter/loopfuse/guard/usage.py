"""Tokens as each provider reports them, and what they cost."""

from __future__ import annotations

import re
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping


class Usage(NamedTuple):
    input: int = 0  # includes both kinds of cached token
    output: int = 0  # includes reasoning
    cache_read: int = 0
    cache_write: int = 0
    estimated: int = 0  # the part of input and output that no provider reported


class Price(NamedTuple):
    """Dollars for a million tokens. A cached token costs the same as input, unless it is given a price."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


# Where a reply or a stream event keeps its counts. Names are compared in lower case without underscores,
# so that the wire's camelCase and the SDKs' snake_case read alike.
_HOLDERS = frozenset(
    (
        *("usage", "usagemetadata", "amazon-bedrock-invocationmetrics", "meta", "billedunits", "xgroq"),
        *("message", "response", "delta", "metadata", "interaction"),
        *("prompttokensdetails", "inputtokensdetails", "inputtokendetails"),
    )
)
_INPUT = ("prompttokens", "inputtokens", "prompttokencount", "promptevalcount", "inputtokencount", "totalinputtokens")
_OUTPUT = (
    *("completiontokens", "outputtokens", "candidatestokencount", "evalcount", "outputtokencount"),
    "totaloutputtokens",
)
_THOUGHTS = ("thoughtstokencount", "totalthoughttokens")
_READ_WITHIN = ("cachedtokens", "cachedcontenttokencount", "totalcachedtokens", "cacheread")
_WRITE_WITHIN = ("cachewritetokens", "cachecreation")
# Anthropic and Bedrock leave these out of the input count.
_READ_APART = ("cachereadinputtokens", "cachereadinputtokencount")
_WRITE_APART = ("cachecreationinputtokens", "cachewriteinputtokens", "cachewriteinputtokencount")

_DATE = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8})$")


@lru_cache(maxsize=512)
def _plain(key: object) -> str:
    return str(key).lower().replace("_", "")


def gather_counts(event: Mapping[Any, Any], counts: dict[str, int]) -> None:
    """Copy an event's counts into `counts`. Streams report running totals, so a later count replaces an earlier."""
    for key, value in event.items():
        if type(value) is int or type(value) is float:
            if value >= 0:
                counts[_plain(key)] = int(value)
        elif isinstance(value, dict) and _plain(key) in _HOLDERS:
            gather_counts(value, counts)


def reported(counts: Mapping[str, int]) -> Usage | None:
    def first(names: tuple[str, ...]) -> int:
        for name in names:
            if counts.get(name):
                return counts[name]
        return 0

    read, write = first(_READ_APART), first(_WRITE_APART)
    tokens_in = first(_INPUT) + counts.get("tooluseprompttokencount", 0)
    if "prompttokens" not in counts:  # a gateway that speaks OpenAI's format has already added them
        tokens_in += read + write
    tokens_out = first(_OUTPUT) + first(_THOUGHTS)
    if not tokens_in + tokens_out:
        return None
    # Some providers count reasoning in the total alone.
    tokens_out = max(tokens_out, counts.get("totaltokens", 0) - tokens_in)
    return Usage(tokens_in, tokens_out, read or first(_READ_WITHIN), write or first(_WRITE_WITHIN))


def cost(usage: Usage, model: str, tables: Iterable[Mapping[str, Any]]) -> float | None:
    """Price a call from the caller's tables, or else from genai-prices."""
    for table in tables:
        if not (listed := table.get(model) or table.get(_DATE.sub("", model))):
            continue
        price = Price(*listed)
        read = price.input if price.cache_read is None else price.cache_read
        write = price.input if price.cache_write is None else price.cache_write
        fresh = usage.input - usage.cache_read - usage.cache_write
        cached = usage.cache_read * read + usage.cache_write * write
        return (fresh * price.input + cached + usage.output * price.output) / 1e6
    try:
        prices = import_module("genai_prices")
        tokens = prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
        )
        return float(prices.calc_price(tokens, model).total_price)
    except (ImportError, LookupError, ValueError):
        return None
