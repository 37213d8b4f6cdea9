"""Parses Python, within the limit on nesting."""

import ast
import warnings
from itertools import accumulate
from typing import Any

from loopfuse.discover.limits import MAX_DEPTH, Unreadable
from loopfuse.discover.sources import reject_conflict

_TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH:,} levels"


def parse(text: str) -> ast.Module:
    """Call it through `run_deep`."""
    try:
        tree = _parse(text)
    except SyntaxError as error:
        reject_conflict(text)
        line, column = max(error.lineno or 1, 1), max(error.offset or 1, 1)
        raise Unreadable(f"it is not valid Python ({error.msg})", line, column) from error
    except (RecursionError, MemoryError) as error:  # how the parser says that its own stack is full
        raise Unreadable(_TOO_DEEP) from error
    _reject_deep(text, tree)
    return tree


def parses(text: str) -> bool:
    try:
        _parse(text)
    except SyntaxError, Unreadable, RecursionError, MemoryError:
        return False
    return True


def _parse(text: str) -> ast.Module:
    if "\0" in text:
        raise Unreadable("it holds a null byte, so it is not Python source", text.count("\n", 0, text.index("\0")) + 1)
    with warnings.catch_warnings(action="ignore"):  # such as an invalid escape, which is not ours to report
        try:
            return ast.parse(text)
        except ValueError as error:
            raise Unreadable(f"it is not valid Python ({error})") from error


def _reject_deep(text: str, tree: ast.Module) -> None:
    """Each level takes a character or more, so only the few nodes that are long enough need a look inside."""
    if len(text) < MAX_DEPTH:
        return
    ends = [0, *accumulate(map(len, text.split("\n")))]
    pending: list[tuple[Any, int]] = [(tree, 0)]
    for node, depth in pending:
        for field in vars(node).values():
            for child in field if type(field) is list else (field,):
                if not isinstance(child, (ast.stmt, ast.expr)):
                    if isinstance(child, ast.AST):
                        pending.append((child, depth))
                elif depth >= MAX_DEPTH:
                    raise Unreadable(_TOO_DEEP, child.lineno)
                else:
                    first = (getattr(child, "decorator_list", None) or (child,))[0].lineno
                    if depth + ends[child.end_lineno or -1] - ends[first - 1] >= MAX_DEPTH:
                        pending.append((child, depth + 1))
