"""Tokens and dollars for a worst case.

A request is `start_tokens` long, and `step_tokens` longer for each step that its transcript has been through. So each
part needs only a few sums, and a loop has a closed form.
"""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from loopfuse.analyse.costs.prices import PriceList, listed_price
from loopfuse.model.costs import Factor, Part, Price, Spend
from loopfuse.model.settings import Assumptions


class _Sums(NamedTuple):
    billed: float = 0  # requests
    steps: float = 0  # the steps behind each request, summed
    # Those two again, with each request weighted by the price of a token in; and the first by that of a token out.
    billed_in: float = 0
    steps_in: float = 0
    billed_out: float = 0
    # These do not add up: a whole takes the largest of its parts'.
    longest: float = 0  # the most steps behind one request
    left: float = 0  # the steps that it leaves in its caller's transcript
    rate_in: float = 0
    rate_out: float = 0
    is_open: bool = False  # whether a symbol was taken to be 1


_ADDED = 5
_MOST_REQUESTS = 2**31 - 1


class Meter:
    def __init__(self, assume: Assumptions, price_list: PriceList = listed_price, *, overshoot: bool = True) -> None:
        """`overshoot` counts the request that takes a guard past its limit of tokens or dollars."""
        self._overshoot = overshoot
        self.assume, self._price_list = assume, price_list
        self._known: dict[tuple[Part, bool], _Sums] = {}

    def price(self, model: str) -> Price | None:
        model = model or self.assume.model
        if model in self.assume.prices:
            return Price(*self.assume.prices[model])
        return self._price_list(model) if model else None

    def spend(self, part: Part, varied: tuple[Factor, int] | None = None) -> Spend:
        """With every symbol at 1. `varied` gives one factor another count."""
        assume = self.assume
        prices = {model: self.price(model) for model in sorted(part.models)}
        sums = self._sums(part, False, varied, {})
        longest = assume.start_tokens + assume.step_tokens * sums.longest
        if any(price and longest > price.long_from for price in prices.values()):
            sums = self._sums(part, True, varied, {})
        unpriced = dict.fromkeys(model or assume.model for model, price in prices.items() if not price)
        return Spend(*self._amounts(sums), tuple(unpriced), sums.is_open)

    def _amounts(self, sums: _Sums) -> tuple[float, float, float, float]:
        start, step, reply = self.assume.start_tokens, self.assume.step_tokens, self.assume.reply_tokens
        tokens = start * sums.billed + step * sums.steps, reply * sums.billed
        return *tokens, (start * sums.billed_in + step * sums.steps_in) / 1e6, reply * sums.billed_out / 1e6

    def _sums(
        self, part: Part, long: bool, varied: tuple[Factor, int] | None, own: dict[tuple[Part, bool], _Sums]
    ) -> _Sums:
        known = own if varied and varied[0] in part.factors else self._known
        if (part, long) not in known:
            below = [self._sums(each, long, varied, own) for each in part.parts]
            known[part, long] = self._combined(part, below, long, varied)
        return known[part, long]

    def _combined(self, part: Part, below: list[_Sums], long: bool, varied: tuple[Factor, int] | None) -> _Sums:
        match part.kind:
            case "request":
                prices = [price for model in part.models if (price := self.price(model))]
                rate_in = max((max(each.input, each.long_input * long) for each in prices), default=0)
                rate_out = max((max(each.output, each.long_output * long) for each in prices), default=0)
                return _Sums(1, 0, rate_in, 0, rate_out, 0, 0, rate_in, rate_out)
            case "all":
                columns = list(zip(*below, strict=True))
                return _Sums._make([*map(sum, columns[:_ADDED]), *map(max, columns[_ADDED:])])
            case "either":
                return _largest(below)
            case "repeat":
                assert part.factor
                times = part.times
                if varied and part.factor == varied[0]:
                    times = varied[1] - ((part.factor.times or 0) - (part.times or 0))
                if part.factor.kind == "attempts" and not self.assume.bill_retries:
                    return below[0]
                sums = _repeated(below[0], 1 if times is None else times, part.factor.grows)
                return sums._replace(is_open=sums.is_open or times is None)
            case "function":
                return below[0] if part.keeps_transcript else below[0]._replace(left=0)
            case "guard":
                return self._capped(part, below[0])
        return _Sums()

    def _capped(self, part: Part, sums: _Sums) -> _Sums:
        cap = part.cap
        one = _Sums(1, 0, sums.rate_in, 0, sums.rate_out, 0, 0, sums.rate_in, sums.rate_out)
        grows = any(factor.grows for factor in part.factors)
        if cap.calls is not None and (sums.is_open or sums.billed > cap.calls):
            sums = _repeated(one, cap.calls, grows)
        if cap.tokens is not None:
            sums = self._within(sums, one, grows, cap.tokens, in_dollars=False)
        if cap.usd is not None and sums.rate_in:
            sums = self._within(sums, one, grows, cap.usd, in_dollars=True)
        return sums

    def _within(self, sums: _Sums, one: _Sums, grows: bool, most: float, in_dollars: bool) -> _Sums:
        """A guard lets requests through until one has taken it to its limit."""

        def spent(each: _Sums) -> float:
            amounts = self._amounts(each)
            return sum(amounts[2:] if in_dollars else amounts[:2])

        last = bisect_left(range(_MOST_REQUESTS), most, key=lambda count: spent(_repeated(one, count, grows)))
        limited = _repeated(one, last if self._overshoot else last - 1, grows)
        return limited if sums.is_open or spent(sums) > max(most, spent(limited)) else sums


def _largest(options: Iterable[_Sums]) -> _Sums:
    return _Sums(*map(max, zip(*options, strict=True)))


def _repeated(body: _Sums, times: float, grows: bool) -> _Sums:
    times = min(float(max(times, 0)), 1e100 / max(body.billed, 1))  # past any bill, and short of an overflow
    stride = max(body.left, 1) if grows else 0
    behind = stride * times * (times - 1) / 2
    return body._replace(
        billed=body.billed * times,
        steps=body.steps * times + body.billed * behind,
        billed_in=body.billed_in * times,
        steps_in=body.steps_in * times + body.billed_in * behind,
        billed_out=body.billed_out * times,
        longest=body.longest + stride * (times - 1),
        left=stride * times,
    )
