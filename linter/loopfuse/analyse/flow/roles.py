"""What a function may do for the cycle that calls it: count, check or wait. A wrong 'yes' only costs time."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from loopfuse.analyse.codebase import Codebase
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import ORDERED, last_name, walk, words
from loopfuse.catalog import vocabulary

TINY = 4  # statements
_CLOCK = re.compile(r"^(time|monotonic|perf_counter|\w*now)$|elapsed")
_WAITS = re.compile(r"\w*input|interrupt")
_WAITING_METHODS = re.compile(r"(ask|prompt|confirm)\w*")
_TAKES = re.compile(r"get|recv|receive\w*|readline|accept")
_RESIZES = ("append", "pop", "popleft")
_STEPS = frozenset({"step", "steps", "turn", "turns", "iteration", "iterations", "round", "rounds", "calls"})
_COUNTS = vocabulary.LIMIT | vocabulary.COUNTER | vocabulary.MONEY | vocabulary.TOKENS


class Changes(NamedTuple):
    updated: frozenset[str]  # the attributes and keys that it counts with
    assigned: frozenset[str]


class Role(NamedTuple):
    compared: frozenset[str]  # the names in its comparisons
    matters: bool  # it waits, or watches the clock, whatever else is drawn
    checks: bool  # it tests a count that it is given, sleeps, exits or only raises
    limits_steps: bool  # it compares a count of steps with a limit, wherever that count is kept


def calls_in(function: Scope) -> Iterator[ast.Call]:
    return (call for inner in function.inward() for call in inner.contents.calls)


def changes(_: Codebase, function: Scope) -> Changes:
    contents = [inner.contents for inner in function.inward()]
    stores = [(name, each) for one in contents for name, found in one.attributes.items() for each in found]
    stores += [(name, each) for one in contents for each in one.items if (name := _field(each.target))]
    resized = (getattr(call.func, "value", call) for call in calls_in(function) if last_name(call.func) in _RESIZES)
    return Changes(
        frozenset(name for name, each in stores if _counts(name, each)).union(filter(None, map(_field, resized))),
        frozenset(name for name, each in stores if each.value),
    )


def role(_: Codebase, function: Scope) -> Role:
    contents = [inner.contents for inner in function.inward()]
    headers = {
        part for one in contents for loop in one.loops if isinstance(loop, ast.While) for part in walk(loop.test)
    }
    tests = {test: _names(test) for one in contents for test in one.comparisons if _may_be_a_limit(test)}
    named = {test: words(" ".join(names)) for test, names in tests.items()}
    compared = frozenset(name for names in tests.values() for name in names)
    calls = list(calls_in(function))
    return Role(
        compared,
        any(map(_waits, calls)) or any(one.outer_names for one in contents) or any(map(_CLOCK.search, compared)),
        any(each & _COUNTS for each in named.values())
        or (bool(tests) and function.is_at_most(TINY) and _raises(function))
        or only_raises(function)
        or any(last_name(call.func).endswith(("sleep", "exit")) for call in calls),
        any(each & vocabulary.LIMIT and each & _STEPS for test, each in named.items() if test not in headers),
    )


def only_raises(function: Scope) -> bool:
    return (
        function.is_at_most(TINY)
        and "raise" in function.text
        and type(function.body[-1]) is ast.Raise
        and not function.contents.returns
    )


def _field(node: ast.AST) -> str | None:
    """The name of an attribute, or a key that is written out."""
    key = getattr(node.slice, "value", None) if type(node) is ast.Subscript else getattr(node, "attr", None)
    return key if isinstance(key, str) else None


def _names(node: ast.AST) -> list[str]:
    found = (
        getattr(part, "id", None) or getattr(part, "attr", None) or getattr(part, "value", 0) for part in walk(node)
    )
    return [name for name in found if isinstance(name, str)]


def _counts(name: str, store: Binding) -> bool:
    """Whether a store moves a value on from what it was."""
    if store.how == "update":
        return True
    parts = walk(store.value) if store.value else ()
    sums = (part for part in parts if type(part) is ast.BinOp and isinstance(part.op, (ast.Add, ast.Sub)))
    return any(name in _names(each) for each in sums)


def _may_be_a_limit(test: ast.Compare) -> bool:
    if any(isinstance(operator, ORDERED) for operator in test.ops):
        return True
    return isinstance(test.ops[0], (ast.Eq, ast.NotEq)) and any(map(_may_be_a_most, (test.left, test.comparators[0])))


def _may_be_a_most(side: ast.expr) -> bool:
    if type(side) is ast.Constant:
        return type(side.value) is int and side.value > 1
    return bool(words(last_name(side)) & {"max", "maximum", "limit"})


def _raises(function: Scope) -> bool:
    return bool(function.contents.raises) or any(type(each) is ast.Assert for each in function.body)


def _waits(call: ast.Call) -> bool:
    name = last_name(call.func)
    if type(call.func) is not ast.Attribute or _WAITS.fullmatch(name):
        return bool(_WAITS.fullmatch(name))
    if name == "get" and last_name(call.func.value).endswith(("queue", "inbox")):
        return True
    return bool(_WAITING_METHODS.fullmatch(name) or (not call.args and not call.keywords and _TAKES.fullmatch(name)))
