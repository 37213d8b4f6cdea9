"""Edits once they are tied to one file: each names its node exactly, and its code is ready to write."""

from typing import Literal, NamedTuple

from loopfuse.fix.outline import Point


class StatementChange(NamedTuple):
    """The code is statements, but a `with` header to wrap or enclose, a decorator, or a name to import."""

    start: Point
    action: Literal[
        "wrap", "enclose", "decorate", "import", "before", "after", "instead", "step", "start", "end", "else"
    ]
    code: str
    inside: int = 0  # how many of a function's decorators go below a new one


class ExpressionChange(NamedTuple):
    """`route` makes the call through a guard's `run`, and `spread` gives each of its arguments a line."""

    start: Point
    end: Point
    action: Literal["keyword", "item", "append", "replace", "route", "spread"]
    code: str | None
    keyword: str = ""
    key: str = ""


Change = StatementChange | ExpressionChange


class Patch(NamedTuple):
    """New lines in place of `lines[start:stop]`. An insertion belongs to the line before it, unless `leads`."""

    start: int
    stop: int
    lines: list[str]
    leads: bool = False
