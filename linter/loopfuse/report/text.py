"""The report for a person: the code, how it reaches a model, why no limit holds, and what to do."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
lazy from textwrap import wrap
lazy from unicodedata import east_asian_width

from click import style

from loopfuse.gate import Review
from loopfuse.model.findings import Finding
from loopfuse.model.places import Note, Place
from loopfuse.report.concise import COLOURS, heading
from loopfuse.report.places import spell
from loopfuse.report.terminal import visible, width
from loopfuse.scan.result import ScanResult

_LINES_AFTER = 2


def render(review: Review) -> str:
    if not review.findings:
        return ""  # asking for the terminal's size costs an import
    page = _Page(review.result)
    return "".join("\n".join(page.finding(finding)) + "\n\n" for finding in review.findings)


class _Page:
    def __init__(self, result: ScanResult) -> None:
        self.result = result
        self.width = width()
        self.wraps = sys.stdout.isatty()  # in a log or a pipe, a sentence stays on one line, where grep finds it

    def finding(self, finding: Finding) -> Iterator[str]:
        yield heading(finding, self.result)
        yield from (style(line, bold=True) for line in self.prose(finding.message, 2))
        yield from self.frame(finding.place, COLOURS[finding.severity])
        yield from self.steps("How it reaches a model", finding.calls)
        unbounded = finding.rule.startswith(("unbounded-", "unlimited-", "leaky-"))
        yield from self.steps("Why no limit holds" if unbounded else "Why", finding.evidence)
        if remedy := " ".join(filter(None, [finding.advice, _fix(finding)])):
            yield style("  What to do", bold=True)
            yield from self.prose(remedy, 4)

    def prose(self, text: str, indent: int, hanging: int = 0) -> list[str]:
        lines = [visible(text)]
        if self.wraps:
            lines = wrap(
                lines[0],
                self.width - indent,
                subsequent_indent=" " * hanging,
                break_long_words=False,
                break_on_hyphens=False,
            )
        return [" " * indent + line for line in lines]

    def frame(self, place: Place, colour: str) -> Iterator[str]:
        lines = self.result.lines(place.path)
        if place.line > len(lines) or not lines[place.line - 1].strip():
            return
        cell = self.result.cell(place)
        shown = {}
        for line in range(max(place.line - 1, 1), min(place.line + _LINES_AFTER, len(lines)) + 1):
            in_cell = self.result.cell(place._replace(line=line))
            if lines[line - 1].strip() and (not cell or (in_cell and in_cell[0] == cell[0])):
                shown[line] = in_cell[1] if in_cell else line
        margin = min(_indent(_plain(lines[line - 1])) for line in shown)
        digits = len(str(max(shown.values())))
        room = self.width - digits - 7
        marked = lines[place.line - 1]
        start = max(len(_plain(marked[: place.column - 1])), margin)
        if start - margin > room - 20:  # scroll sideways to the place
            margin = start - room // 2
        for line, number in shown.items():
            code = _clip(_plain(lines[line - 1])[margin:].rstrip(), room)
            yield style(f"    {number:>{digits}} | ", dim=True) + code
            if line == place.line:
                before, rest = code[: start - margin], code[start - margin :]
                carets = "^" * max(_cells(_marked(rest)), 1)
                yield style(f"    {'':{digits}} | ", dim=True) + " " * _cells(before) + style(carets, colour, bold=True)

    def steps(self, title: str, notes: Sequence[Note]) -> Iterator[str]:
        if notes:
            yield style(f"  {title}", bold=True)
        for (path, line), on_line in groupby(notes, key=lambda note: note.place[:2]):
            where = visible(spell(Place(path, line), self.result))
            first, *rest = self.prose(f"{where}  {'; '.join(note.message for note in on_line)}", 4, hanging=2)
            yield first.replace(where, style(where, "cyan"), 1)
            yield from rest
            if code := _plain("".join(self.result.lines(path)[line - 1 : line]).strip()):
                yield style(f"      | {_clip(code, self.width - 8)}", dim=True)


def _fix(finding: Finding) -> str:
    if finding.fix is None:
        return finding.no_fix and f"No automatic fix: {finding.no_fix.rstrip('.')}."
    return (
        "`loopfuse fix` can fix this."
        if finding.fix.safe
        else "`loopfuse fix --unsafe` can fix this, changing behaviour."
    )


def _marked(code: str) -> str:
    """The part of a line to underline: up to a comment, or the end of the argument or parameter that it starts in."""
    depth, is_header = 0, code.startswith(("for ", "async for "))
    for at, character in enumerate(code):
        depth += (character in "([{") - (character in ")]}")
        if depth < 0 or (depth == 0 and character == "," and not is_header) or code.startswith(" #", at):
            return code[:at].rstrip()
    return code


def _plain(code: str) -> str:
    return visible(code.replace("\f", "").expandtabs(4))


def _indent(code: str) -> int:
    return len(code) - len(code.lstrip())


def _clip(code: str, room: int) -> str:
    return code if len(code) <= room else code[: room - 3] + "..."


def _cells(text: str) -> int:
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)
