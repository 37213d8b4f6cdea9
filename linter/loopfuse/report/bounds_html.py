"""`bounds` as one page, with no script and nothing to fetch. All that comes from the project goes through `_text`."""

import math
from html import escape
from importlib.resources import files

from loopfuse.model.costs import LARGEST, TIMES, Step
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place
from loopfuse.report import bounds
from loopfuse.report.bounds import VERDICTS, Priced, Report
from loopfuse.report.bounds_plot import plot
from loopfuse.report.terminal import plural, visible

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_OPEN_AT_FIRST = 3
_MOST_SYMBOLS = 8
_MOST_CYCLES_OPEN = 12
_BADGES = {"paced": "each message", "guard": "guard", "request": "call"}
_MEANINGS = {
    "unbounded": "no limit covers every way round",
    "unknown": "the analysis cannot tell",
    "bounded": "proved to end",
    "paced": "each pass waits for outside work",
}


def render(report: Report) -> str:
    title = _text(f"Worst cases of {report.settings.root.name}")
    style = files(__package__).joinpath("bounds.css").read_text(encoding="utf-8")
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
<main>
<header><p class="brand">loopfuse bounds</p><h1>{title}</h1><p>{_text(report.headline())}</p></header>
{_gaps(report)}{_tiles(report)}
<section id="entries"><h2>The most that one request can cost</h2>{_entries(report)}</section>
<section id="cycles"><h2>Cycles</h2>{_cycles(report)}</section>
<section id="assumptions"><h2>Assumptions</h2>{_assumptions(report)}</section>
</main>
</html>
"""
    return page.encode("ascii", "xmlcharrefreplace").decode()  # so that no shell's encoding can spoil it


def _text(text: str) -> str:
    return escape(visible(text))


def _prose(text: str) -> str:
    """A sentence with `code` in it."""
    return "".join(f"<code>{_text(each)}</code>" if at % 2 else _text(each) for at, each in enumerate(text.split("`")))


def _place(place: Place | None, report: Report, beside: Place | None = None) -> str:
    if not place:
        return ""
    is_near = beside and beside.path == place.path and not report.result.cell(place)
    return f'<span class="place">{f"line {place.line}" if is_near else _text(report.where(place))}</span>'


def _gaps(report: Report) -> str:
    paths = [each.place.path for each in report.result.findings] + [each.path for each in report.result.failures]
    return f'<p class="gaps">Not checked, so not counted: {_text(", ".join(paths))}</p>' if paths else ""


def _tiles(report: Report) -> str:
    endless = sum(each.entry.verdict == "unbounded" for each in report.entries)
    finite = [each for each in report.entries if each.entry.verdict != "unbounded"]
    tiles = [("unbounded" if endless else "", f"{endless:,} of {len(report.entries):,}", "entry points have no limit")]
    if finite:
        dearest, busiest = (
            max(finite, key=lambda each: each.spend.usd),
            max(finite, key=lambda each: each.entry.least_calls),
        )
        rest = " among the rest" * bool(endless)
        tiles.append(("", bounds.calls(busiest), f"most calls{rest}: {busiest.entry.name}"))
        if dearest.spend.usd:
            figure = bounds.money(dearest.spend.usd) + "+" * (dearest.spend.is_open or bool(dearest.spend.unpriced))
            tiles.append(("", figure, f"dearest{rest}: {dearest.entry.name}"))
    if report.cycles:
        tiles.append(("", f"{report.verdicts['bounded']:,} of {len(report.cycles):,}", "cycles are proved to end"))
    cells = (
        f'<div class="{style}"><b>{_text(figure)}</b><span>{_text(label)}</span></div>'
        for style, figure, label in tiles
    )
    return f'<div class="tiles">{"".join(cells)}</div>'


def _entries(report: Report) -> str:
    if not report.entries:
        return "<p>No entry point reaches a model.</p>"
    most = max((each.weight for each in report.entries if not each.is_endless), default=0) or 1
    head = "".join(f"<span>{each}</span>" for each in ("", "Entry point", "Calls", "Tokens in", "Cost", ""))
    rows = (_entry(rank, each, most, report) for rank, each in enumerate(report.entries, 1))
    return f'<div class="ranking"><div class="row head">{head}</div>{"".join(rows)}</div>'


def _entry(rank: int, priced: Priced, most: float, report: Report) -> str:
    entry = priced.entry
    share = 100 if priced.is_endless else max(2, math.ceil(100 * priced.weight / most))
    figures = (bounds.calls(priced), bounds.tokens(priced), bounds.cost(priced))
    cells = "".join(f'<span class="figure{" endless" * (each == "no limit")}">{_text(each)}</span>' for each in figures)
    bar = "endless" if priced.is_endless else "unpriced" if priced.spend.unpriced else ""
    return f"""<details class="entry"{" open" * (rank <= _OPEN_AT_FIRST)}>
<summary class="row"><span class="rank">{rank}</span>
<span class="name"><b>{_text(entry.name)}</b><span class="kind">{entry.kind}</span>{_place(entry.place, report)}</span>
{cells}<span class="bar"><i class="{bar}" style="width:{share}%"></i></span></summary>
<div class="case"><p class="working {entry.verdict}">{_text(bounds.working(priced))}</p>
<div class="drawing">{_steps(entry.steps, report)}</div>
<aside>{plot(priced, report)}<p>{_text(bounds.billing(priced))}</p>{_symbols(priced, report)}</aside></div>
</details>
"""


def _steps(steps: tuple[Step, ...], report: Report) -> str:
    found = []
    for step in steps:
        label = _BADGES.get(step.kind, step.times and f"{TIMES} {step.times}")
        badge = f'<span class="badge">{_text(label)}</span>' * bool(label)
        is_code = step.kind in ("request", "guard") or step.what.startswith(("for ", "while ", "@"))
        words = f"<code>{_text(step.what)}</code>" if is_code else f"<span>{_text(step.what)}</span>"
        remark = f'<span class="remark">{_text(text)}</span>' if (text := bounds.remark(step)) else ""
        line = f'<div class="line">{badge}{words}{remark}{_place(step.place, report)}</div>'
        found.append(f'<div class="step {step.kind}">{line}{_steps(step.below, report)}</div>')
    return "".join(found)


def _symbols(priced: Priced, report: Report) -> str:
    symbols = list({each.symbol: each for each in reversed(priced.symbols)}.values())[::-1]
    if not symbols or priced.is_endless:
        return ""
    rows = [f"<dt><code>{LARGEST}</code></dt><dd>the largest of these</dd>"] * priced.is_shortened
    rows += [
        f"<dt><code>{_text(each.symbol)}</code></dt><dd>{_text(each.what)} {_place(each.place, report)}</dd>"
        for each in symbols[:_MOST_SYMBOLS]
    ]
    more = f"<p>and {len(symbols) - _MOST_SYMBOLS:,} more</p>" * (len(symbols) > _MOST_SYMBOLS)
    return f"<h3>Known only at run time</h3><dl>{''.join(rows)}</dl>{more}"


def _cycles(report: Report) -> str:
    groups = []
    for verdict in VERDICTS:
        if cycles := [each for each in report.cycles if each.verdict == verdict]:
            groups.append(
                f'<details class="cycles {verdict}"{" open" * (len(cycles) <= _MOST_CYCLES_OPEN)}><summary>'
                f'<span class="badge">{verdict}</span> <b>{plural(len(cycles), "cycle")}</b>: '
                f"{_MEANINGS[verdict]}</summary>{''.join(_cycle(each, report) for each in cycles)}</details>"
            )
    return "".join(groups) or "<p>Nothing repeats a model call.</p>"


def _cycle(cycle: Cycle, report: Report) -> str:
    code = "".join(report.result.lines(cycle.place.path)[cycle.place.line - 1 : cycle.place.line]).strip()[:160]
    notes = "".join(
        f"<li>{_prose(note.message)} {_place(note.place, report, cycle.place)}</li>" for note in cycle.evidence[:6]
    )
    return (
        f'<div class="cycle"><div><b>{_text(cycle.scope or "top level")}</b>{_place(cycle.place, report)}</div>'
        f"<div><pre>{_text(code)}</pre><p>{_prose(cycle.reason)}</p>{f'<ul>{notes}</ul>' * bool(notes)}</div>"
        f'<div class="figure">{bounds.limit(cycle)}</div></div>\n'
    )


def _assumptions(report: Report) -> str:
    sentences = "".join(f"<li>{_text(each)}</li>" for each in report.assumptions())
    rows = "".join(
        f"<tr><td>{f'<code>{_text(name)}</code>' if name else 'not named in the code'}<td>{bounds.rates(price)}"
        for name, price in report.prices.items()
    )
    table = f"<table><tr><th>Model<th>A million tokens{rows}</table>" * bool(rows)
    return f"<ul>{sentences}<li>Change these, and the prices, in <code>[tool.loopfuse.assume]</code>.</li></ul>{table}"
