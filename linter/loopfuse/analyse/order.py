"""Follows one variable through a function's statements, so that `if n is None: n = 20` leaves no None behind."""

import ast
from collections.abc import Callable, Mapping
from typing import NamedTuple

from loopfuse.analyse.contents import Binding
from loopfuse.analyse.syntax import LOOPS, contains, end, start, variables
from loopfuse.analyse.values import UNKNOWN, Values, truth, union
from loopfuse.index.trees import blocks


class Variable(NamedTuple):
    name: str
    stores: list[Binding]
    value: Callable[[ast.expr, Mapping[str, Values]], Values]  # evaluates an expression, under some assumptions

    def through(self, block: list[ast.stmt], current: Values, until: ast.AST | None) -> Values | None:
        """The variable's values after a block, or at `until` if that is inside it. None if control never gets there."""
        for statement in block:
            inside = [binding for binding in self.stores if contains(statement, binding.target)]
            if until and (statement is until or contains(statement, until)):
                return current if statement is until else self._into(statement, current, until, inside)
            if isinstance(statement, (ast.Return, ast.Raise, ast.Continue, ast.Break)):
                return None
            if isinstance(statement, ast.If) and (inside or len(current) > 1):
                ends = [
                    self.through(branch, narrowed, None)
                    for branch, when in ((statement.body, True), (statement.orelse, False))
                    if (narrowed := self._narrowed(statement.test, when, current, inside)) is not None
                ]
                if all(values is None for values in ends):
                    return None
                current = union(*filter(None, ends))
            elif inside:
                current = self._after(statement, current, inside)
        return current

    def _after(self, statement: ast.stmt, current: Values, inside: list[Binding]) -> Values:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)):
            last = inside[-1]
            return current if not last.value else UNKNOWN if last.part else self.value(last.value, {})
        if isinstance(statement, (ast.With, ast.AsyncWith, ast.Try)) and inside[0].how == "assign":
            body = self.through([*statement.body, *getattr(statement, "orelse", ())], current, None)
            handled = [self.through(h.body, current, None) for h in getattr(statement, "handlers", ())]
            return self.through(getattr(statement, "finalbody", []), union(*filter(None, [body, *handled])), None) or ()
        return union(current, UNKNOWN) if isinstance(statement, LOOPS) else UNKNOWN

    def _into(self, statement: ast.stmt, current: Values, until: ast.AST, inside: list[Binding]) -> Values | None:
        if inside and isinstance(statement, LOOPS):
            current = union(current, UNKNOWN)
        for index, block in enumerate(blocks(statement)):
            if block and start(block[0]) <= start(until) <= end(block[-1]):
                if isinstance(statement, ast.If):
                    current = self._narrowed(statement.test, index == 0, current, inside) or current
                elif any(start(binding.target) < start(block[0]) for binding in inside):
                    current = union(current, UNKNOWN)
                return self.through(block, current, until)
        walrus = isinstance(statement, (ast.If, ast.While)) and any(end(b.target) < start(until) for b in inside)
        return UNKNOWN if walrus else current

    def _narrowed(self, test: ast.expr, when: bool, current: Values, inside: list[Binding]) -> Values | None:
        """The values with which a test can come out one way. None if it cannot."""
        if any(contains(test, binding.target) for binding in inside):
            return UNKNOWN
        if not any(read == self.name for read, _ in variables(test)) or not current:
            return None if inside and truth(self.value(test, {})) is (not when) else current
        return tuple(v for v in current if truth(self.value(test, {self.name: (v,)})) is not (not when)) or None
