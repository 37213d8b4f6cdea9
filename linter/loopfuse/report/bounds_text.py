"""`bounds` for a terminal. What matters most comes last, where the eye is when it ends."""

import sys
from collections.abc import Iterator
from textwrap import wrap

from click import style

from loopfuse.model.costs import LARGEST, TIMES, Step
from loopfuse.report import bounds
from loopfuse.report.bounds import Priced, Report
from loopfuse.report.terminal import visible, width

_COLOURS = {
    "unbounded": "red",
    "unknown": "yellow",
    "bounded": "green",
    "paced": "blue",
    "size": "cyan",
    "limit": "green",
}
_MOST_DRAWN = 10
_MOST_SYMBOLS = 6
_WIDEST_NAME = 44


def render(report: Report) -> str:
    sections = (
        [_cycles(report), _drawings(report), _ranking(report), _assumptions(report)]
        if report.entries
        else [_cycles(report)]
    )
    blocks = ["\n".join(lines) for section in sections if (lines := list(section))]
    return "\n\n".join([*blocks, style(report.headline(), bold=True)]) + "\n"


def _heading(text: str) -> str:
    return style(text, bold=True, underline=True)


def _dim(text: str) -> str:
    return style(visible(text), dim=True)


def _prose(text: str, indent: int) -> list[str]:
    lines = [visible(text)]
    if sys.stdout.isatty():
        lines = wrap(lines[0], width() - indent, break_long_words=False, break_on_hyphens=False)
    return [" " * indent + line for line in lines]


def _cycles(report: Report) -> Iterator[str]:
    if report.cycles:
        yield _heading("Cycles")
    for cycle in report.cycles:
        verdict, limit = style(f"{cycle.verdict:9}", _COLOURS[cycle.verdict]), bounds.limit(cycle)
        words = [verdict, visible(report.where(cycle.place)), visible(cycle.scope), limit and style(limit, bold=True)]
        yield "  " + "  ".join(filter(None, words))
        reason = cycle.reason
        if cycle.verdict == "bounded" and cycle.limit and cycle.limit.set_at[:2] != cycle.place[:2]:
            reason += f" The limit is set at {report.where(cycle.limit.set_at)}."
        yield from _prose(reason, 13)
        for note in cycle.evidence + cycle.calls if report.verbose else ():
            yield " " * 15 + _dim(f"{report.where(note.place)}  {note.message}")


def _drawings(report: Report) -> Iterator[str]:
    drawn = report.entries if report.verbose else report.entries[:_MOST_DRAWN]
    yield _heading("Worst cases")
    for index, priced in enumerate(drawn):
        entry = priced.entry
        yield from [""] * bool(index)
        yield f"  {style(visible(entry.name), bold=True)}  " + _dim(f"{entry.kind}, {report.where(entry.place)}")
        yield "  " + style(visible(bounds.working(priced)), _COLOURS[entry.verdict])
        yield from _steps(entry.steps, "  ", report)
        yield from _symbols(priced, report)
        if billing := bounds.billing(priced):
            yield from _prose(billing, 2)
    if len(drawn) < len(report.entries):
        yield "\n  " + _dim(f"These are the dearest {len(drawn)}. `--verbose` draws all {len(report.entries):,}.")


def _steps(steps: tuple[Step, ...], margin: str, report: Report) -> Iterator[str]:
    for index, step in enumerate(steps):
        is_last = index == len(steps) - 1
        words = [visible(step.what)]
        if step.kind == "paced":
            words.insert(0, style("each message of", _COLOURS["paced"]))
        elif step.kind in _COLOURS:
            words.insert(0, style(f"{visible(step.times)} {TIMES}", _COLOURS[step.kind], bold=True))
        if remark := bounds.remark(step):
            words.append(f"({visible(remark)})")
        place = "  " + _dim(report.where(step.place)) if step.place else ""
        yield _dim(margin + ("└─ " if is_last else "├─ ")) + " ".join(words) + place
        yield from _steps(step.below, margin + ("   " if is_last else "│  "), report)


def _symbols(priced: Priced, report: Report) -> Iterator[str]:
    """The drawing explains a symbol that it shows, but not one that stands for several."""
    if priced.is_shortened:
        names = list(dict.fromkeys(each.symbol for each in priced.symbols))
        shown = names if report.verbose else names[:_MOST_SYMBOLS]
        more = f" and {len(names) - len(shown):,} more" * (len(shown) < len(names))
        yield from _prose(f"{LARGEST} is the largest of {', '.join(shown)}{more}", 2)


def _ranking(report: Report) -> Iterator[str]:
    rows = [("calls", "tokens in", "cost", "entry point", "")]
    for each in report.entries:
        name = visible(each.entry.name)
        rows.append((bounds.calls(each), bounds.tokens(each), bounds.cost(each), name, report.where(each.entry.place)))
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    yield _heading("The most that one request can cost")
    for index, (*figures, name, place) in enumerate(rows):
        cells = [
            style(cell.rjust(room), "red") if cell == "no limit" else cell.rjust(room)
            for cell, room in zip(figures, widths, strict=False)
        ]
        line = "  " + "   ".join([*cells, name.ljust(min(widths[3], _WIDEST_NAME))])
        yield f"{line}  {_dim(place)}" if index else _dim(line.rstrip())


def _assumptions(report: Report) -> Iterator[str]:
    yield _heading("Assumptions") + _dim("  [tool.loopfuse.assume], or see --help")
    for sentence in report.assumptions():
        yield from _prose(sentence, 2)
    room = max(len(visible(name)) for name in ["", *report.prices])
    for name, price in report.prices.items():
        if name:
            yield f"  {visible(name):{room}}  {bounds.rates(price)}" + (
                ", a million tokens" if price else " price: give it with --price"
            )
    if "" in report.prices:
        yield from _prose("Some calls have an unknown model, and so no price: name it with --model.", 2)
