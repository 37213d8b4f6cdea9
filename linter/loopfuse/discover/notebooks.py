"""Reads the Python in a Jupyter notebook, masking IPython's own syntax line for line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from loopfuse.discover.limits import Unreadable
from loopfuse.discover.lines import logical_end
from loopfuse.discover.syntax import parses

# The cell magics whose body is Python. Any other takes a shell script, SQL, HTML or the like.
_PYTHON_CELL_MAGICS = {"capture", "debug", "memit", "prun", "python", "python3", "time", "timeit"}
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_TIMED = re.compile(r"(?:[\w., ]+=\s*)?(%time(?:it)?[ \t]+)(?=\w)")
_CAPTURED = re.compile(r"""(?:[\w., ]|\([\w, ]*\)|\[[\w'" ]*\])+=(?=[ \t]*(?:!|%\w))""")
_MAGIC = re.compile(
    r"""
    [%!?] | [,;/]\w
    | [\w.*\[\]]+\?\??[ \t]*$
    # These may be written with no `%`.
    | (?:cat|cd|conda|cp|env|load_ext|ls|mamba|matplotlib|mkdir|mv|pip|rm|run|uv)
      [ \t]+(?!(?:and|i[fns]|or)\b)[\w~$./-](?!=)
    """,
    re.VERBOSE | re.MULTILINE,
)
_INDENT = re.compile(r"[ \t\f]*")
_COMMAND = re.compile(r"(?:.*\\\n)*.*")


def python_cells(text: str) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each Python cell's position among all the cells, its lines as Python, and its lines as written."""
    notebook = _load(text)
    for position, cell in enumerate(notebook["cells"]):
        if _get(cell, "cell_type") != "code" or _get(cell, "metadata", "vscode", "languageId") not in (None, "python"):
            continue
        parts = cell.get("source", "")
        if not isinstance(parts, str | list) or not all(isinstance(part, str) for part in parts):
            raise Unreadable(f"the source of cell {position + 1} is not text")
        code = re.sub(r"\r\n?", "\n", "".join(parts))
        magic = _CELL_MAGIC.match(code)
        if not magic or magic[1] in _PYTHON_CELL_MAGICS:
            yield position, _mask(_dedent(code)).split("\n"), code.split("\n")


def _load(text: str) -> Any:
    try:
        notebook = json.loads(text)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise Unreadable("the notebook is empty") from error
        if text.startswith("version https://git-lfs"):
            raise Unreadable("it is a Git LFS pointer, not the notebook itself") from error
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise Unreadable(f"the notebook is cut off: its JSON stops at line {error.lineno}") from error
        raise Unreadable(f"the notebook is not valid JSON ({error})") from error
    except (RecursionError, ValueError) as error:
        raise Unreadable(f"the notebook is not valid JSON ({error})") from error
    if not isinstance(_get(notebook, "cells"), list):
        raise Unreadable("it is not a notebook in format 4: it has no list of cells")
    language = _get(notebook, "metadata", "kernelspec", "language") or _get(
        notebook, "metadata", "language_info", "name"
    )
    return notebook if "python" in str(language or "python").lower() else {"cells": []}


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _dedent(code: str) -> str:
    """IPython takes the first line's indentation off every line."""
    indent = re.match(r"(?:[ \t]*\n)*([ \t]+)[^\s#]", code)
    return re.sub(f"(?m)^{indent[1]}", "", code) if indent else code


def _mask(code: str) -> str:
    """Only the start of a logical line can be a magic: elsewhere `%` and `!=` are operators, or text in a string."""
    pieces = []
    start = 0
    while start <= len(code):
        first = _end(_INDENT, code, start)
        if _MAGIC.match(code, first) or _CAPTURED.match(code, first):
            end = _end(_COMMAND, code, first)
            pieces.append(code[start:first] + _stand_in(code[first:end]))
        else:
            end = logical_end(code, start)
            pieces.append(code[start:end])
        start = end + 1
    return "\n".join(pieces)


def _stand_in(magic: str) -> str:
    if timed := _TIMED.match(magic):
        # The timed statement really runs. It keeps its columns, and a statement cannot start with spaces.
        start, end = timed.span(1)
        python = magic[:start] + ("" if start else "pass;").ljust(end - start) + magic[end:]
        if parses(python):
            return python
    captured = _CAPTURED.match(magic)
    return (f"{captured[0]} get_ipython()" if captured else "pass") + "\n" * magic.count("\n")


def _end(pattern: re.Pattern[str], code: str, start: int) -> int:
    found = pattern.match(code, start)
    return found.end() if found else start
