"""Turns a Python file or a notebook into the text that places refer to."""

import io
import os
import re
import stat
import tokenize
from collections.abc import Sequence
from importlib.util import decode_source
from typing import NamedTuple

from loopfuse.discover.limits import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES, Unreadable
lazy from loopfuse.discover.notebooks import python_cells

__all__ = ["Cell", "Source", "Unreadable", "is_notebook", "load_source", "read_bytes", "read_source", "reject_conflict"]


class Cell(NamedTuple):
    """Where a notebook's Python cell lies in the joined text."""

    position: int  # in the notebook's list of cells, from 0
    first_line: int
    length: int


class Source(NamedTuple):
    path: str
    data: bytes
    text: str  # Python with "\n" line ends; for a notebook, its cells with each magic masked, line for line
    written: str  # the same lines as their author wrote them
    cells: tuple[Cell, ...] = ()

    @property
    def lines(self) -> Sequence[str]:
        # Not splitlines, which also breaks at form feeds and other characters where Python does not.
        return self.written.split("\n")

    @property
    def encoding(self) -> str:
        return tokenize.detect_encoding(io.BytesIO(self.data).readline)[0]

    def cell(self, line: int) -> tuple[int, int] | None:
        """The number of the notebook cell that holds a line, and the line in that cell, both from 1."""
        for cell in self.cells:
            if cell.first_line <= line < cell.first_line + cell.length:
                return cell.position + 1, line - cell.first_line + 1
        return None


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def read_source(path: str) -> Source:
    return load_source(path, read_bytes(path))


def read_bytes(path: str) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device might never end
            raise Unreadable("it is not a regular file")
        _reject_large(path, status.st_size)
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError as error:
        broken = isinstance(error, FileNotFoundError) and os.path.islink(path)
        raise Unreadable("it is a broken link" if broken else f"it cannot be opened ({error.strerror})") from error


def load_source(path: str, data: bytes) -> Source:
    _reject_large(path, len(data))
    try:
        text = decode_source(data)
    except (SyntaxError, ValueError, LookupError) as error:
        raise Unreadable(f"it cannot be decoded ({error}); save it as UTF-8") from error
    if not is_notebook(path):
        return Source(path, data, text, text)

    cells: list[Cell] = []
    python: list[str] = []
    written: list[str] = []
    try:
        for position, masked, lines in python_cells(text):
            cells.append(Cell(position, len(python) + 1, len(lines)))
            python += masked
            written += lines
    except Unreadable:
        reject_conflict(text)
        raise
    code = "\n".join(python) + "\n"
    if len(code) > MAX_CODE_BYTES:
        raise Unreadable(f"its code is larger than the limit of {MAX_CODE_BYTES / 1e6:g} MB")
    return Source(path, data, code, "\n".join(written) + "\n", tuple(cells))


def reject_conflict(text: str) -> None:
    """For text that did not parse: name a merge conflict, which the parser would describe less helpfully."""
    marker = re.search(r"^<{7}(?: |$)", text, re.MULTILINE)
    if marker and re.search(r"^={7}$", text, re.MULTILINE):
        raise Unreadable("it holds a merge conflict", text.count("\n", 0, marker.start()) + 1)


def _reject_large(path: str, size: int) -> None:
    limit = MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_CODE_BYTES
    if size > limit:
        raise Unreadable(f"it is larger than the limit of {limit / 1e6:g} MB")
