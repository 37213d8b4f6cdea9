"""Fixes as data: rules describe them, and the fix engine applies them.

Each edit names a node by the place where it starts in the file as it was checked. Code is Python source in a string,
indented by four spaces a level; the engine adapts it to the file. It refers to what needs an import through `GUARD`
and `imported`, so that the engine can reuse the file's own import or pick a name that is free:

    SetKeyword(place, "stop", f"{imported('tenacity', 'stop_after_attempt')}(6)")

Several calls can start at one place, as in `a.b().c()`. An edit to a call means the outermost, unless `callee` gives
the last name of the function called (`"b"`). A decorator's place is its expression's, after the `@`.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from loopfuse.model.places import Place

MARK = "\0"  # cannot occur in Python source
GUARD = f"{MARK}:guard{MARK}"  # the guard's module, as in f"{GUARD}.limit(max_steps, 50)"
FUSE = f"{MARK}:fuse{MARK}"  # in a guard's arguments, its own running scope, as in f"lambda: cancel({FUSE}.job)"


def imported(module: str, name: str = "") -> str:
    """Code for a module, or for a name in it, which the engine imports if the file does not."""
    return f"{MARK}{module}:{name}{MARK}"


class Guard(NamedTuple):
    """Put a runtime guard round a loop, a call or its statement, a function (as a decorator) or a function's body.

    Round `decorators`, it is a decorator above the function's retry decorators, so that it covers all their attempts.
    Guards at one place merge; where two give a number for the same limit, the lower wins.
    """

    place: Place
    around: Literal["loop", "call", "function", "body", "decorators"]
    kind: Literal["guard", "retry", "poll", "recursion"] = "guard"
    arguments: tuple[tuple[str, str], ...] = ()  # keyword and code, such as ("steps", "50")
    step: bool = True  # whether each pass of a loop starts with `fuse.step()`
    name: str = ""  # for halt records; by default the enclosing function's
    callee: str = ""
    waits: tuple[Place, ...] = ()  # calls in the loop that wait for a new request, after which the budgets start afresh


class SetKeyword(NamedTuple):
    """Set or replace a keyword argument of a call or decorator (a bare `@retry` too). `None` removes it."""

    place: Place
    keyword: str
    code: str | None
    callee: str = ""


class AddItem(NamedTuple):
    """Add an item to a call's list argument or, given a `key`, set one in its dict argument; either may be absent."""

    place: Place
    keyword: str
    code: str
    key: str = ""
    callee: str = ""


class AppendCall(NamedTuple):
    """Chain a method call, such as `with_config(recursion_limit=50)`, to a call."""

    place: Place
    code: str
    callee: str = ""


class Replace(NamedTuple):
    """Replace the expression that starts at a place and means the same as `old` (whatever its layout)."""

    place: Place
    old: str
    code: str


class Insert(NamedTuple):
    """Insert statements before, after or instead of the statement at a place, or at the start or end of a block.

    For `start` and `end`, the place is that of an `except`, loop, `if`, `with`, `try` or `def`, for its first block.
    """

    place: Place
    where: Literal["before", "after", "instead", "start", "end"]
    code: str


class AddElse(NamedTuple):
    """Give a loop an `else` block, or extend the one that it has."""

    place: Place
    code: str


Edit = Guard | SetKeyword | AddItem | AppendCall | Replace | Insert | AddElse


@dataclass(frozen=True)
class Fix:
    """Edits, in any number of files, that are made together or not at all."""

    edits: tuple[Edit, ...]
    safe: bool = True
