"""A script or notebook as it is saved, and its bytes once some lines have changed."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from loopfuse.discover.sources import Cell, Source
from loopfuse.fix.changes import Patch
from loopfuse.fix.unfixable import Unfixable

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ENDS = ("\r", "\n")
_GAP = re.compile(r"[\s,:]*")


class Document:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = source.data.decode(source.encoding)
        if self._text.encode(source.encoding) != source.data:
            raise Unfixable(f"saving the file again as {source.encoding} would change other characters")
        self._spans: dict[Cell, tuple[int, int]] = {}
        self.lines: list[str] = []  # with their line ends, in step with the source's text
        if not source.cells:
            self.lines = _LINE.findall(self._text)
            return
        start = dict(_members(self._text, self._text.index("{")))["cells"][0]
        cells = [span for _, span in _members(self._text, start)]
        for cell in source.cells:
            lines = []
            if span := dict(_members(self._text, cells[cell.position][0])).get("source"):
                self._spans[cell] = span
                lines = _LINE.findall("".join(json.loads(self._text[slice(*span)])))
            self.lines += lines + [""] * (cell.length - len(lines))

    def patched(self, patches: Sequence[Patch]) -> bytes:
        if not self._source.cells:
            return _applied(self.lines, patches, 0).encode(self._source.encoding)
        text = self._text
        for cell, (start, end) in reversed(self._spans.items()):
            first = cell.first_line - 1
            own = [p for p in patches if first <= p.start - (p.start == p.stop and not p.leads) < first + cell.length]
            if own:
                if any(patch.stop > first + cell.length for patch in own):
                    raise Unfixable("the statement runs on into the next cell")
                code = _applied(self.lines[first : first + cell.length], own, first)
                text = text[:start] + _stored_like(text[start:end], code, text.isascii()) + text[end:]
        return text.encode(self._source.encoding)


def _applied(saved: Sequence[str], patches: Sequence[Patch], offset: int) -> str:
    """New lines end as their neighbours do, and a last line that had no end still has none."""
    lines = list(saved)
    for patch in sorted(patches, key=lambda patch: (patch.start, patch.stop), reverse=True):
        lines[patch.start - offset : patch.stop - offset] = patch.lines
    if saved[-1] == "" == lines[-1]:  # the empty line after a cell's last line end
        lines.pop()
    end = next((line[len(line.rstrip("\r\n")) :] for line in saved if line.endswith(_ENDS)), "\n")
    for number, line in enumerate(lines):
        if line.endswith(_ENDS):
            end = line[len(line.rstrip("\r\n")) :]
        else:
            lines[number] += end
    text = "".join(lines)
    return text if saved[-1].endswith(_ENDS) or not saved[-1] else text.removesuffix(end)


def _members(text: str, start: int) -> Iterator[tuple[Any, tuple[int, int]]]:
    """The key (for an array, None) and the span of each value in the JSON object or array that opens at `start`."""
    decode = json.JSONDecoder().raw_decode

    def skip(position: int) -> int:
        gap = _GAP.match(text, position)
        return gap.end() if gap else position

    position = skip(start + 1)
    while text[position] not in "]}":
        key = None
        if text[start] == "{":
            key, position = decode(text, position)
            position = skip(position)
        _, end = decode(text, position)
        yield key, (position, end)
        position = skip(end)


def _stored_like(old: str, code: str, ascii_only: bool) -> str:
    """A cell's source as JSON, laid out like the value that it replaces, whose unchanged lines keep their escapes."""
    if not old.startswith("["):
        return json.dumps(code, ensure_ascii=ascii_only)
    spans = [span for _, span in _members(old, 0)]
    spelt = {json.loads(old[start:end]): old[start:end] for start, end in spans}
    opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
    separator = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + opening[1:]
    lines = (spelt.get(line) or json.dumps(line, ensure_ascii=ascii_only) for line in _LINE.findall(code))
    return opening + separator.join(lines) + closing
