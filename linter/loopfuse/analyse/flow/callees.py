"""Chooses the callees that are worth drawing into a cycle's graph: those that may count, check or wait for it."""

import ast
from collections.abc import Iterable, Iterator, Set

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.flow import roles
from loopfuse.analyse.flow.graph import Node
from loopfuse.analyse.flow.regions import reachable
from loopfuse.analyse.reach import Reach
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import arguments, last_name, unwrapped, variables, walk, words
from loopfuse.catalog import vocabulary
from loopfuse.catalog.python import PLAIN_CALLS

_DEEPEST = 4
_SMALL = 14  # statements
_LONGEST = 200
MOST_OVERRIDES = 8
_SETS_ANY = ("setattr", "super", "clear")


class Callees:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.inference = reach.inference
        self._shared = reach.codebase.shared
        self._assigned: dict[tuple[Scope, ...], frozenset[str] | None] = {}
        self._below: dict[Scope, list[Scope]] = {}
        self._testers: dict[tuple[Scope, frozenset[str], int], set[Scope]] = {}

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
            found = found[:1] if is_own and not _is_a_hook(found[0]) else found
        if len(found) > MOST_OVERRIDES + 1 or not all(each.is_at_most(_LONGEST) for each in found):
            return []
        return [each for each in found if len(found) == 1 or not each.is_abstract]

    def below(self, function: Scope) -> list[Scope]:
        """The callees through which a limit is commonly kept: the way to the model, own methods and bookkeeping.

        A tiny function only hands its job on, whatever the name.
        """
        if function not in self._below:
            self._below[function] = [
                callee
                for call in function.contents.calls
                if self.reach.link(call, function)
                or (last_name(call.func) not in PLAIN_CALLS and function.is_at_most(roles.TINY))
                or words(last_name(call.func)) & vocabulary.BOOKKEEPING
                or any(inner.name == last_name(call.func) for inner in function.contents.nested.values())
                or last_name(getattr(call.func, "value", call)) == function.receiver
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

    def worth_drawing(self, calls: list[tuple[ast.Call, Scope]], nodes: list[Node]) -> set[Scope]:
        """The callees that matter to a cycle with these calls and nodes of its own."""
        direct = {call: self.of(call, scope) for call, scope in calls}
        in_tests = [part for node in nodes if node.kind == "test" for part in walk(node.syntax)]
        # What a helper returns into a variable that is tested counts as tested.
        flags = {node.frame.key(part) for node in nodes if node.kind == "test" for _, part in variables(node.syntax)}
        in_tests += [unwrapped(node.value) for node in nodes if node.key in flags and node.value]
        tested = {part.attr for part in in_tests if isinstance(part, ast.Attribute)}
        tested.update(part.value for part in in_tests if isinstance(part, ast.Constant) and isinstance(part.value, str))
        wanted = {callee for part in in_tests for callee in direct.get(part, ()) if is_small(callee)}  # type: ignore[call-overload]
        for predicate in in_order(wanted):
            returned = (
                part for value in predicate.contents.returns for part in walk(value) if isinstance(part, ast.Call)
            )
            wanted.update(callee for call in returned for callee in self.of(call, predicate) if is_small(callee))
        for predicate in wanted:
            tested.update(part.attr for part in walk(predicate.node) if type(part) is ast.Attribute)
        callers = self.closure(callee for callees in direct.values() for callee in callees)
        changes = {function: self._shared(roles.changes, function) for function in callers}
        parts = {function: self._shared(roles.role, function) for function in callers}
        updated = {node.key.rpartition(".")[2] for node in nodes if node.kind == "write" and node.change != "set"}
        updated.update(*(each.updated for each in changes.values()))
        counters = updated & tested.union(*(each.compared for each in parts.values()))
        near = {callee for callees in direct.values() for callee in callees}
        for function, found in parts.items():
            changed = changes[function]
            keeps_count = found.compared & counters or (changed.updated | changed.assigned) & counters
            sets_flag = changed.assigned & tested and (function in near or not near.isdisjoint(callers[function]))
            is_check = function in near and not self.reach.reaches(function) and found.checks
            if found.matters or (found.limits_steps and function in near) or keeps_count or sets_flag or is_check:
                wanted.add(function)
        counts = {node.key for node in nodes if node.kind == "write" and node.change in ("add", "subtract")}
        frames = {node.frame.scope: node.frame for node in nodes}
        for call, scope in calls:
            frame = frames.get(scope)
            names = {name for name, read in variables(call) if frame and frame.key(read) in counts}
            wanted.update(self._testing(call, scope, names, _DEEPEST))
        for function in in_order(filter(is_small, wanted)):
            called = (each for call in function.contents.calls for each in self.of(call, function))
            wanted.update(filter(roles.only_raises, called))
        return reachable(wanted, lambda function: callers.get(function, ()))

    def _testing(self, call: ast.Call, scope: Scope, counts: Set[str], depth: int) -> Iterator[Scope]:
        """The functions that are handed one of some counts and test it, with those on the way to them."""
        if not depth or not any(name in counts for each in arguments(call) for name, _ in variables(each)):
            return
        bodies = self.of(call, scope)
        for function, is_bound in (each for each in self.inference.callees(call, scope).functions if each[0] in bodies):
            caller = Caller(call, scope, is_bound)
            given = {name: caller.argument(function, name) for name in function.contents.bindings}
            held = {name for name, each in given.items() if each and any(read in counts for read, _ in variables(each))}
            further = self._passed_on(function, frozenset(held), depth - 1)
            is_tested = any(type(given[name]) is ast.Compare for name in held)
            if further or is_tested or held & self._shared(roles.role, function).compared:
                yield from (function, *further)

    def _passed_on(self, function: Scope, counts: frozenset[str], depth: int) -> set[Scope]:
        key = function, counts, depth
        if key not in self._testers:
            calls = function.contents.calls
            self._testers[key] = {each for call in calls for each in self._testing(call, function, counts, depth)}
        return self._testers[key]

    def assigned_by(self, functions: tuple[Scope, ...]) -> frozenset[str] | None:
        """The attributes that some methods, and those that they call, set or change. None if that may be any."""
        if functions not in self._assigned:
            self._assigned[functions] = self._assigned_by(list(functions))
        return self._assigned[functions]

    def _assigned_by(self, methods: list[Scope]) -> frozenset[str] | None:
        found: frozenset[str] = frozenset()
        for method in methods:
            if len(methods) > MOST_OVERRIDES:
                return None
            calls = [call.func for call in roles.calls_in(method)]
            if any(last_name(call) in _SETS_ANY for call in calls):
                return None
            found = found.union(*self._shared(roles.changes, method))
            names = [call.attr for call in calls if type(call) is ast.Attribute and last_name(call.value) == "self"]
            for owner in self.inference.ancestors(method.owner) if method.owner and names else ():
                called = (b.defined for name in names for b in owner.contents.bindings.get(name, ()))
                methods += [each for each in dict.fromkeys(called) if each and each not in methods]
        return found


def in_order(functions: Iterable[Scope]) -> list[Scope]:
    """What inference finds can depend on the order of the questions, and a set's order differs between runs."""
    return sorted(functions, key=lambda each: each.label)


def _is_a_hook(method: Scope) -> bool:
    """Whether a method only gives the answer for the subclasses that have none of their own."""
    match method.body:
        case [ast.Return(value=ast.Constant(value=bool()))]:
            return True
    return False


def is_small(function: Scope) -> bool:
    return function.is_at_most(_SMALL)
