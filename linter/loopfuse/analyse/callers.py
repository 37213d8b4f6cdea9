"""Finds the calls of a function, or the constructions of a class, outside tests."""

import ast
from collections.abc import Iterator
from itertools import islice

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.objects import Class
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import last_name
from loopfuse.index.ledger import Premise
lazy from loopfuse.analyse.inference import Inference

_MOST_CALLERS = 60


class Callers:
    """They are found one at a time, since each costs the parsing of a function, and once for all conclusions.

    So the inference must be used for nothing else.
    """

    def __init__(self, inference: Inference, function: Scope) -> None:
        self._ledger = inference.codebase.ledger
        self._search = islice(_find(inference, function), _MOST_CALLERS)
        self._found: list[tuple[Caller | None, set[Premise]]] = []

    def __iter__(self) -> Iterator[Caller]:
        for index in range(_MOST_CALLERS):
            if index == len(self._found):
                caller, premises = self._ledger.watch(next, self._search, None)
                self._found.append((caller, self._ledger.bundled(premises)))
            caller, premises = self._found[index]
            self._ledger.premises |= premises
            if not caller:
                return
            yield caller


def _find(inference: Inference, function: Scope) -> Iterator[Caller]:
    heirs = [function, *inference.descendants(function)] if function.is_class else []
    seen = set()
    for call, scope in _possible(inference, function):
        if heirs:
            bound = [True for c in inference.infer(call.func, scope) if isinstance(c, Class) and c.scope in heirs]
        else:
            bound = [callee.bound for callee in inference.callees(call, scope).functions if callee.scope is function]
        if bound and call not in seen:
            seen.add(call)
            yield Caller(call, scope, bound[-1])


def _possible(inference: Inference, function: Scope) -> Iterator[tuple[ast.Call, Scope]]:
    codebase = inference.codebase
    owner = function if function.is_class else function.owner if function.name == "__init__" else None
    if owner:
        heirs = inference.descendants(owner)
        names = [owner.name, *(heir.name for heir in heirs if "__init__" not in heir.contents.bindings)]
        for each in (owner, *heirs):
            yield from codebase.calls_of("cls", each, "called", True)
        for heir in heirs if function is not owner else ():
            for binding in heir.contents.bindings.get("__init__", ()):
                calls = binding.defined.contents.calls if binding.defined else ()
                yield from ((c, binding.defined or heir) for c in calls if last_name(c.func) == "__init__")
        for name in names:
            yield from codebase.calls_of(name, None, "called", function.module.is_test)
    for scope in function.outward() if not owner else ():
        # A nested function may be returned, as a decorator factory's is, and then called by its maker's name.
        if scope.is_function and scope.name.isidentifier():
            yield from codebase.calls_of(scope.name, *codebase.visibility(scope), function.module.is_test)
        if not scope.parent or not any(last_name(value) == scope.name for value in scope.parent.contents.returns):
            break
