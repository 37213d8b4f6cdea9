"""Chooses the callees that are worth drawing into a cycle's graph: those that may count, check or wait for it.

The choice goes by a function's text, so that most are never parsed. A wrong 'yes' only costs time.
"""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from loopfuse.analyse.flow.graph import Node
from loopfuse.analyse.flow.regions import reachable
from loopfuse.analyse.reach import Reach
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import last_name, unwrapped, variables, walk, words
from loopfuse.catalog import vocabulary

_DEEPEST = 4
_TINY = 5
_SMALL = 25
_LONGEST = 400
MOST_OVERRIDES = 8
_UPDATED = re.compile(
    r"""[.\['"](\w+)['"\]]* (?:[-+*]= |= [^\n=]*\b\1\b[^\n=]* [-+] )|\.(\w+)\.(?:append|pop|popleft)\("""
)
_ASSIGNED = re.compile(r"""[.\['"](\w+)['"\]]* [-+]?= """)
_COMPARISON = re.compile(
    r"^[ \t]*(?:if|elif|while|return|assert|or|and|\w+ =) [^\n]*(?: [<>]=? | [=!]= [\w.]*(?i:max|limit))[^\n]*", re.M
)
_CLOCK = re.compile(r"time\(\)|monotonic\(\)|perf_counter\(\)|now\(|elapsed")
_WAITS = re.compile(
    r"input\(|\.ask\w*\(|\.(?:prompt|confirm)\w*\(|\.(?:get|recv|receive\w*|readline|accept)\(\)|"
    r"(?:queue|inbox)\.get\(|\binterrupt\(|nonlocal |global "
)
_CALLED = re.compile(r"\b(\w+)\(")
_OWN_CALL = re.compile(r"self\.(\w+)\(")
_SETS_ANY = ("setattr(", "super(", ".clear(")
_NAME = re.compile(r"\w+")
_STEPS = frozenset({"step", "steps", "turn", "turns", "iteration", "iterations", "round", "rounds", "calls"})
_COUNTS = vocabulary.LIMIT | vocabulary.COUNTER | vocabulary.MONEY | vocabulary.TOKENS


class _Traits(NamedTuple):
    updated: frozenset[str]  # the attributes and keys that it counts with
    assigned: frozenset[str]
    compared: frozenset[str]  # the names in its comparisons
    matters: bool  # it waits, or watches the clock, whatever else is drawn
    checks: bool  # it tests a count that it is given, sleeps or exits
    limits_steps: bool  # it compares a count of steps with a limit, wherever that count is kept


@lru_cache(maxsize=4096)
def _traits(text: str) -> _Traits:
    # The patterns are slow, so each sees only the lines that it could match.
    every = text.split("\n")
    lines = _COMPARISON.findall("\n".join(line for line in every if " <" in line or " >" in line or "= " in line))
    stores = "\n".join(line for line in every if "= " in line or ".append(" in line or ".pop" in line)
    calls = "\n".join(line for line in every if "(" in line or "global " in line or "nonlocal " in line)
    is_a_check = bool(lines) and "raise " in text and text.count("\n") <= _TINY
    return _Traits(
        frozenset(name for found in _UPDATED.findall(stores) for name in found if name),
        frozenset(_ASSIGNED.findall(stores)),
        frozenset(name for line in lines for name in _NAME.findall(line)),
        bool(_WAITS.search(calls)) or any(_CLOCK.search(line) for line in lines),
        any(words(line) & _COUNTS for line in lines) or is_a_check or "sleep(" in text or "exit(" in text,
        any(words(line) & vocabulary.LIMIT and words(line) & _STEPS for line in lines if "while " not in line),
    )


class Callees:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.inference = reach.inference
        self._assigned: dict[tuple[Scope, ...], frozenset[str] | None] = {}
        self._below: dict[Scope, list[Scope]] = {}

    def of(self, call: ast.Call, scope: Scope) -> list[Scope]:
        """The bodies that could be drawn in place of a call."""
        link = self.reach.link(call, scope)
        if link and (link.request or link.handed or link.by_parameter):
            return []
        found = [each.scope for each in self.inference.callees(call, scope).functions if each.scope.name != "__init__"]
        found = [each for each in found if each in link.targets] if link else found
        receiver = getattr(call.func, "value", None)
        if len(found) > 1 and isinstance(receiver, ast.Name) and receiver.id == scope.receiver and scope.owner:
            # A class that has the method itself is judged as it stands, not mixed with its subclasses.
            is_own = found[0].owner in self.inference.ancestors(scope.owner) and not found[0].is_abstract
            found = found[:1] if is_own else found
        if len(found) > MOST_OVERRIDES + 1 or any(each.last_line - each.first_line > _LONGEST for each in found):
            return []
        return [each for each in found if len(found) == 1 or not each.is_abstract]

    def below(self, function: Scope) -> list[Scope]:
        """The callees through which a limit is commonly kept: the way to the model, own methods, and bookkeeping."""
        if function not in self._below:
            reaches = self.reach.reaches(function)
            called = " ".join(_CALLED.findall(function.text.partition(":\n")[2])) if not reaches else ""
            calls = (
                function.contents.calls
                if reaches or words(called) & vocabulary.BOOKKEEPING or function.text.count("def ") > 1
                else ()
            )
            self._below[function] = [
                callee
                for call in calls
                if self.reach.link(call, function)
                or words(last_name(call.func)) & vocabulary.BOOKKEEPING
                or any(inner.name == last_name(call.func) for inner in function.contents.nested.values())
                or (reaches and last_name(getattr(call.func, "value", call)) == function.receiver)
                for callee in self.of(call, function)
            ]
        return self._below[function]

    def closure(self, functions: Iterable[Scope], deepest: int = _DEEPEST) -> dict[Scope, list[Scope]]:
        """The functions a few calls down from these, each with its callers among them."""
        callers: dict[Scope, list[Scope]] = {function: [] for function in functions}
        level = list(callers)
        for depth in range(1, deepest):
            deeper = []
            for function in level:
                is_near = depth == 1 or words(function.name) & vocabulary.BOOKKEEPING
                for callee in self.below(function) if is_near or self.reach.reaches(function) else ():
                    if callee not in callers:
                        deeper.append(callee)
                    callers.setdefault(callee, []).append(function)
            level = deeper
        return callers

    def worth_drawing(self, calls: Iterable[tuple[ast.Call, Scope]], nodes: list[Node]) -> set[Scope]:
        """The callees that matter to a cycle with these calls and nodes of its own."""
        direct = {call: self.of(call, scope) for call, scope in calls}
        in_tests = [part for node in nodes if node.kind == "test" for part in walk(node.syntax)]
        # What a helper returns into a variable that is tested counts as tested.
        flags = {node.frame.key(part) for node in nodes if node.kind == "test" for _, part in variables(node.syntax)}
        in_tests += [unwrapped(node.value) for node in nodes if node.key in flags and node.value]
        tested = {part.attr for part in in_tests if isinstance(part, ast.Attribute)}
        tested.update(part.value for part in in_tests if isinstance(part, ast.Constant) and isinstance(part.value, str))
        wanted = {callee for part in in_tests for callee in direct.get(part, ()) if is_small(callee)}  # type: ignore[call-overload]
        for predicate in list(wanted):
            returned = (
                part for value in predicate.contents.returns for part in walk(value) if isinstance(part, ast.Call)
            )
            wanted.update(callee for call in returned for callee in self.of(call, predicate) if is_small(callee))
        for predicate in wanted:
            tested.update(re.findall(r"\.(\w+)", predicate.text))
        callers = self.closure(callee for callees in direct.values() for callee in callees)
        traits = {function: _traits(function.text) for function in callers}
        updated = {node.key.rpartition(".")[2] for node in nodes if node.kind == "write" and node.change != "set"}
        updated.update(*(each.updated for each in traits.values()))
        counters = updated & tested.union(*(each.compared for each in traits.values()))
        near = {callee for callees in direct.values() for callee in callees}
        for function, found in traits.items():
            keeps_count = found.compared & counters or (found.updated | found.assigned) & counters
            sets_flag = found.assigned & tested and (function in near or not near.isdisjoint(callers[function]))
            is_check = function in near and not self.reach.reaches(function) and found.checks
            if found.matters or (found.limits_steps and function in near) or keeps_count or sets_flag or is_check:
                wanted.add(function)
        return reachable(wanted, lambda function: callers.get(function, ()))

    def assigned_by(self, functions: tuple[Scope, ...]) -> frozenset[str] | None:
        """The attributes that some methods, and those that they call, set or change. None if that may be any."""
        if functions not in self._assigned:
            self._assigned[functions] = self._assigned_by(list(functions))
        return self._assigned[functions]

    def _assigned_by(self, methods: list[Scope]) -> frozenset[str] | None:
        found: frozenset[str] = frozenset()
        for method in methods:
            if len(methods) > MOST_OVERRIDES or any(map(method.text.__contains__, _SETS_ANY)):
                return None
            found |= _traits(method.text).assigned | _traits(method.text).updated
            names = _OWN_CALL.findall(method.text)
            for owner in self.inference.ancestors(method.owner) if method.owner and names else ():
                called = (b.defined for name in names for b in owner.contents.bindings.get(name, ()))
                methods += [each for each in dict.fromkeys(called) if each and each not in methods]
        return found


def is_small(function: Scope) -> bool:
    return function.last_line - function.first_line <= _SMALL
