"""Which handler sees which exception."""

import ast
import builtins
from collections.abc import Collection
from typing import Literal

from loopfuse.analyse.objects import Class, External, Instance
from loopfuse.analyse.reach import Reach
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import last_name, words
from loopfuse.analyse.tracing import assigned
from loopfuse.catalog import vocabulary
from loopfuse.catalog.python import NOT_FAILURES

# The names of an exception's class and of those above it; None for whatever a library may raise.
Lineage = frozenset[str] | None
# `if raised`: the class is a signal of the project's own, not a failure, so only a `raise` of it counts.
Sees = Literal["always", "may", "rarely", "if raised", "never"]
_EVERYTHING = frozenset({"Exception", "BaseException"})


class Raising:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.inference = reach.inference
        self._raised: dict[Scope, list[Lineage]] = {}

    def caught(self, types: ast.expr | None, scope: Scope) -> list[ast.expr]:
        """The classes that a handler names, looking into a tuple held in a variable."""
        if types is None:
            return [ast.Name("BaseException")]
        if isinstance(types, ast.Tuple):
            return types.elts
        tuples = [node for node, _ in assigned(self.inference, types, scope) if isinstance(node, ast.Tuple)]
        return tuples[0].elts if tuples else [types]

    def lineage(self, raised: ast.expr, scope: Scope) -> Lineage:
        names: set[str] = set()
        for found in self.inference.infer(raised.func if isinstance(raised, ast.Call) else raised, scope):
            if isinstance(found, (Class, Instance)):
                names.update(ancestor.name for ancestor in self.inference.ancestors(found.scope))
                names.update(base.rpartition(".")[2] for base in self.inference.library_bases(found.scope))
            elif isinstance(found, External):
                names.add(found.path.removesuffix("()").rpartition(".")[2])
        for name in list(names):
            names.update(base.__name__ for base in getattr(getattr(builtins, name, None), "__mro__", ()))
        if not names or names <= {*_EVERYTHING, "object"}:
            return frozenset(_EVERYTHING) if isinstance(raised, ast.Call) else None
        return frozenset(names if "BaseException" in names else names | _EVERYTHING)

    def sees(self, types: list[ast.expr], scope: Scope, raised: Lineage) -> Sees:
        names = {last_name(each) for each in types}
        if raised is not None:
            return "always" if names & raised else "never"
        if names & _EVERYTHING:
            return "always"
        if names <= NOT_FAILURES:
            return "never"
        # A library cannot raise the project's own exceptions.
        own = all(any(isinstance(found, Class) for found in self.inference.infer(each, scope)) for each in types)
        if own and not any(words(name) & vocabulary.FAILURE for name in names):
            return "if raised"
        return "rarely" if own else "may"

    def raised_in(self, functions: Collection[Scope]) -> list[Lineage]:
        """The exceptions that some functions raise themselves."""
        for function in functions:
            if function not in self._raised:
                raises = function.contents.raises if "raise" in function.text else ()
                self._raised[function] = [self.lineage(each.exc, function) for each in raises if each.exc]
        return list(dict.fromkeys(lineage for function in functions for lineage in self._raised[function]))
