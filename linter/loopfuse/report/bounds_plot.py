"""The plot of one entry point's cost against the steps of its main loop, as SVG."""

import math
from html import escape

from loopfuse.model.costs import Factor, Step
from loopfuse.report import bounds
from loopfuse.report.bounds import Priced, Report
from loopfuse.report.terminal import visible

_WIDTH, _HEIGHT = 380, 210
_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 18, 12, 26
_SAMPLES = 20
_OPEN_STEPS = 200  # how far to draw a loop that has no number


def plot(priced: Priced, report: Report) -> str:
    factor = _main_loop(priced)
    if not factor:
        return ""
    in_dollars = priced.spend.usd > 0

    def cost(steps: int) -> float:
        spend = report.meter.spend(priced.entry.worst, (factor, steps))
        return spend.usd if in_dollars else spend.input_tokens

    def words(value: float) -> str:
        return (
            (f"${value:.2g}" if value < 0.01 else bounds.money(value).removesuffix(".00"))
            if in_dollars
            else bounds.amount(value)
        )

    right = _round_up(max(2 * factor.times, 4) if factor.times else _OPEN_STEPS, (1, 2, 4, 6, 8, 10, 20))
    samples = {max(1, round(right * each / _SAMPLES)) for each in range(_SAMPLES + 1)} | {factor.times or 1}
    points = {steps: cost(steps) for steps in sorted(samples)}
    top = _round_up(max(points.values()) or 1, (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 20))

    def x(steps: float) -> str:
        return f"{_LEFT + steps / right * (_WIDTH - _LEFT - _RIGHT):.1f}"

    def y(value: float) -> str:
        return f"{_HEIGHT - _BOTTOM - value / top * (_HEIGHT - _TOP - _BOTTOM):.1f}"

    def line(style: str, low: float, high: float) -> str:
        shown = " ".join(f"{x(steps)},{y(value)}" for steps, value in points.items() if low <= steps <= high)
        return f'<polyline class="{style}" points="{shown}"/>'

    marks = []
    for share in (0, 0.5, 1):
        marks.append(f'<path class="grid" d="M{x(0)} {y(top * share)}H{x(right)}"/>')
        marks.append(f'<text class="y" x="{_LEFT - 8}" y="{y(top * share)}">{words(top * share)}</text>')
        marks.append(f'<text class="x" x="{x(right * share)}" y="{_HEIGHT - 7}">{bounds.amount(right * share)}</text>')
    budget = report.settings.max_usd
    if in_dollars and budget and budget <= top:
        marks.append(f'<path class="budget" d="M{x(0)} {y(budget)}H{x(right)}"/>')
        marks.append(f'<text class="note" x="{x(right)}" y="{y(budget)}" dy="-5">max-usd</text>')
    if limit := factor.times:
        marks += [line("beyond", limit, right), line("curve", 0, limit)]
        marks.append(f'<circle cx="{x(limit)}" cy="{y(points[limit])}" r="4"/>')
        label = f"{words(points[limit])} at {bounds.amount(limit)}"
        marks.append(f'<text class="limit" x="{x(limit)}" y="{y(points[limit])}" dx="-6" dy="-9">{label}</text>')
    else:
        marks.append(line(f"curve {factor.kind}", 0, right))
    caption = f"{'Cost' if in_dollars else 'Tokens in'} against the steps of the loop"
    where = f'<span class="place">{escape(visible(report.where(factor.place)))}</span>'
    others = sum(each.times is None and each.kind != "attempts" for each in priced.entry.worst.factors - {factor})
    return (
        f'<figure><svg role="img" aria-label="{caption}" viewBox="0 0 {_WIDTH} {_HEIGHT}">'
        f"{''.join(marks)}</svg><figcaption>{caption} at {where}"
        f"{', with the other open counts at 1' * bool(others)}</figcaption></figure>"
    )


def _main_loop(priced: Priced) -> Factor | None:
    """Of the loops in the drawing: one with no limit, else one whose transcript grows, and then the longest."""

    def drawn(steps: tuple[Step, ...]) -> list[object]:
        return [place for step in steps for place in (step.place, *drawn(step.below))]

    places = drawn(priced.entry.steps)
    loops = (each for each in priced.entry.worst.factors if each.kind not in ("paced", "attempts"))
    loops = (each for each in loops if each.place in places and each.times != 1)

    def rank(each: Factor) -> tuple[object, ...]:
        return each.kind == "unbounded", each.grows, each.times or 2, -places.index(each.place), each.what

    return max(loops, key=rank, default=None)


def _round_up(value: float, leads: tuple[float, ...]) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * each for each in leads if unit * each >= value)
