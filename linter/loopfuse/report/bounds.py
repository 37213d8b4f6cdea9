"""What the formats of `bounds` share: the entry points priced and ranked, and the words for their figures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loopfuse.analyse.costs.prices import PriceList
from loopfuse.analyse.costs.spending import Meter
from loopfuse.model.costs import ENDLESS, LARGEST, Entry, Factor, Price, Spend, Step
from loopfuse.model.cycles import Cycle, Verdict
from loopfuse.model.places import Place
from loopfuse.model.settings import Settings
from loopfuse.report.places import spell
from loopfuse.report.terminal import plural
from loopfuse.scan.result import ScanResult

VERDICTS: tuple[Verdict, ...] = ("unbounded", "unknown", "bounded", "paced")
_USUAL_PRICE = 3e-6  # a token, only to give an entry point with no price its place in the ranking


class Priced(NamedTuple):
    entry: Entry
    spend: Spend

    @property
    def is_endless(self) -> bool:
        return self.entry.verdict == "unbounded" and self.spend.is_open

    @property
    def weight(self) -> float:
        return max(self.spend.usd, self.spend.input_tokens * _USUAL_PRICE * bool(self.spend.unpriced))

    @property
    def symbols(self) -> list[Factor]:
        """One factor for each place where a symbol arises."""
        found = (each for each in self.entry.worst.factors if each.times is None and each.symbol != ENDLESS)
        found = (
            each for each in found if self.is_shortened or any(each.symbol in term for term in self.entry.worst.calls)
        )
        return sorted(found, key=lambda each: (each.symbol, each.place)) if self.entry.calls is None else []

    @property
    def is_shortened(self) -> bool:
        return any(LARGEST in symbols for symbols in self.entry.worst.calls)

    @property
    def is_paced(self) -> bool:
        """Whether the figures are for each message to a chat or a server."""
        steps = list(self.entry.steps)
        for step in steps:
            steps += step.below if step.kind in ("either", "all", "guard") else ()
        return any(step.kind == "paced" for step in steps)


class Report:
    def __init__(
        self,
        result: ScanResult,
        groups: Sequence[tuple[list[Entry], list[Cycle]]],
        settings: Settings,
        prices: PriceList,
        verbose: bool,
    ) -> None:
        self.result, self.settings, self.verbose = result, settings, verbose
        self.meter = Meter(settings.assume, prices)
        checked = set(result.checked)
        entries = (entry for found, _ in groups for entry in found if entry.place.path in checked)
        priced = [Priced(entry, self.meter.spend(entry.worst)) for entry in entries]
        self.entries = sorted(
            priced, key=lambda each: (not each.is_endless, -each.weight, -each.entry.least_calls, each.entry.place)
        )
        cycles = (cycle for _, found in groups for cycle in found if cycle.place.path in checked)
        self.cycles = sorted(cycles, key=lambda cycle: (VERDICTS.index(cycle.verdict), cycle.place))
        self.verdicts = Counter(cycle.verdict for cycle in self.cycles)
        models = {model or settings.assume.model for each in self.entries for model in each.entry.worst.models}
        self.prices = {model: self.meter.price(model) for model in sorted(models)}

    def where(self, place: Place) -> str:
        return spell(place, self.result)

    def headline(self) -> str:
        counts = ", ".join(f"{self.verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if self.verdicts[verdict])
        found = f"{plural(len(self.entries), 'entry point')} and {plural(len(self.cycles), 'cycle')}"
        return f"{found} in {plural(len(self.result.checked), 'file')}" + f": {counts}" * bool(counts) + "."

    def assumptions(self) -> list[str]:
        assume = self.settings.assume
        found = [
            f"A request starts at {assume.start_tokens:,} tokens, and each step of a loop that keeps a transcript adds "
            f"{assume.step_tokens:,}. A reply has {assume.reply_tokens:,}. Nothing is cached or trimmed.",
            f"An SDK's retries count as calls, and are {'' if assume.bill_retries else 'not '}billed.",
            "Limits and models have the values that the code ships.",
        ]
        if any(each.spend.is_open and not each.is_endless for each in self.entries):
            found.append("A figure with + takes each symbol to be 1.")
        if assume.model:
            found.append(f"Calls that name no model use {assume.model}.")
        if assume.sizes:
            found.append(", ".join(f"{symbol} is {count:,}" for symbol, count in assume.sizes.items()) + ".")
        return found


def rates(price: Price | None) -> str:
    if not price:
        return "unknown"
    long = (
        f" ({_rate(price.long_input)} and {_rate(price.long_output)} past {price.long_from:,.0f} tokens)"
        if price.long_input
        else ""
    )
    return f"{_rate(price.input)} in, {_rate(price.output)} out{long}"


def _rate(usd: float) -> str:
    return f"${usd:.2f}" if round(usd, 2) == usd else f"${usd:g}"


def amount(count: float) -> str:
    if count >= 1e15:
        return f"{count:.2e}"
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if count >= size:
            return f"{count / size:.3g} {word}" if count < 999.5 * size else f"{count / size:,.0f} {word}"
    return f"{count:,.0f}"


def money(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}" if usd < 100 else f"${amount(usd)}"


def calls(priced: Priced) -> str:
    entry = priced.entry
    return "no limit" if entry.verdict == "unbounded" else amount(entry.least_calls) + "+" * (entry.calls is None)


def tokens(priced: Priced) -> str:
    return "no limit" if priced.is_endless else amount(priced.spend.input_tokens) + "+" * priced.spend.is_open


def cost(priced: Priced) -> str:
    spend = priced.spend
    if priced.is_endless:
        return "no limit"
    if spend.unpriced:
        return f"{money(spend.usd)} + unknown" if spend.usd >= 0.01 else "unknown"
    return money(spend.usd) + "+" * (spend.is_open and spend.usd > 0)


def working(priced: Priced) -> str:
    """The number of calls and the product behind it."""
    entry = priced.entry
    noun = "model call" if entry.calls == 1 else "model calls"
    total = "No limit to the model calls" if entry.verdict == "unbounded" else f"{entry.formula} {noun}"
    return total + " for each message" * priced.is_paced + f" = {entry.product}" * (entry.product != entry.formula)


def billing(priced: Priced) -> str:
    spend = priced.spend
    if priced.is_endless:
        return ""
    parts = [(spend.input_tokens, "tokens in", spend.input_usd), (spend.output_tokens, "out", spend.output_usd)]
    text = ", ".join(
        f"{amount(count)} {what}" + f" ({money(usd)})" * bool(usd and not spend.unpriced) for count, what, usd in parts
    )
    text += ", with each symbol at 1" * spend.is_open
    named = [name for name in spend.unpriced if name]
    text += f"; no price for {names(named)}" * bool(named)
    return text + "; a model is unknown" * ("" in spend.unpriced)


def names(models: Iterable[str]) -> str:
    found = [model or "unknown model" for model in models]
    return ", ".join(found[:3]) + f" and {len(found) - 3} more" * (len(found) > 3)


def remark(step: Step) -> str:
    """What a step's own words leave out."""
    if step.kind == "more":
        return f"{step.calls} call{'s' * (step.calls != '1')}"
    found = [f"reached {step.uses:,} times"] * (step.uses > 1)
    if step.kind == "request":
        found.append(names(step.models) or "local")
        if step.times:
            found.append(f"{step.times} attempts" if step.times[0].isdigit() else "retries unknown")
    return ", ".join(found)


def limit(cycle: Cycle) -> str:
    if cycle.verdict != "bounded":
        return ""
    if cycle.passes is not None:
        return (
            f"{cycle.passes:,} deep"
            if cycle.shape == "recursion"
            else f"{cycle.passes:,} pass{'es' * (cycle.passes != 1)}"
        )
    if cycle.limit and cycle.limit.value is not None and cycle.limit.unit != "steps":
        return f"{cycle.limit.value:,.10g} {cycle.limit.unit}"
    return "set at run time" if cycle.limit else ""
