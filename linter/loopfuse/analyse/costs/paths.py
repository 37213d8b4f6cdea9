"""The dearest way through a function's statements.

A block has a cost for each way of leaving it, so that what comes after `return` or `break` is not added to what comes
before it. An exception can come anywhere: a handler starts from the dearest way through its `try`.
"""

import ast
from collections.abc import Iterable, Sequence
from typing import Protocol

from loopfuse.analyse.costs import parts
from loopfuse.analyse.syntax import FUNCTIONS, LOOPS, Comprehension, Loop, children, last_name, variable
from loopfuse.model.costs import Factor, Part

Way = tuple[Part, ...]
Ways = dict[str, Way]  # by how the block is left: `next`, `break`, `continue`, `return` or `raise`
_JUMPS = {ast.Break: "break", ast.Continue: "continue", ast.Return: "return", ast.Raise: "raise"}
_SWALLOWING = ("suppress", "move_on_after")


class Costs(Protocol):
    """What the walk needs to know of one function."""

    def matters(self, node: ast.AST) -> bool: ...
    def call(self, call: ast.Call) -> Part | None: ...
    def passes(self, loop: Loop | ast.comprehension) -> Factor: ...
    def guarded(self, manager: ast.expr, body: Part | None) -> Part | None: ...


def dearest(statements: Sequence[ast.stmt], costs: Costs) -> Part | None:
    return parts.in_turn(_worst(_Walk(costs).block(statements).values()))


def _way(part: Part | None) -> Way:
    return (part,) if part else ()


def _shared(ways: Sequence[Way]) -> int:
    """The length of the start that they have in common."""
    shortest = min(map(len, ways))
    return next((at for at in range(shortest) if any(way[at] is not ways[0][at] for way in ways)), shortest)


def _worst(ways: Iterable[Way]) -> Way:
    found = list(dict.fromkeys(ways))
    found = [way for way in found if not any(other is not way and other[: len(way)] == way for other in found)]
    if len(found) < 2:
        return next(iter(found), ())
    at = _shared(found)
    return found[0][:at] + _way(parts.either(parts.in_turn(way[at:]) for way in found))


def _merged(*options: Ways) -> Ways:
    endings = dict.fromkeys(ending for ways in options for ending in ways)
    return {ending: _worst(ways[ending] for ways in options if ending in ways) for ending in endings}


def _after(first: Way, ways: Ways) -> Ways:
    return {ending: first + way for ending, way in ways.items()}


def _then(first: Ways, second: Ways) -> Ways:
    if "next" not in first:
        return first
    return _merged({ending: way for ending, way in first.items() if ending != "next"}, _after(first["next"], second))


class _Walk:
    def __init__(self, costs: Costs) -> None:
        self.costs = costs
        self.targets: list[str | None] = []  # of the `for` loops that the walk is in

    def block(self, statements: Sequence[ast.stmt]) -> Ways:
        ways: Ways = {"next": ()}
        for statement in statements:
            if (own := self.statement(statement)) != {"next": ()}:
                ways = _then(ways, own)
        return ways

    def statement(self, node: ast.stmt) -> Ways:
        if isinstance(node, LOOPS):
            return self.loop(node)
        match node:
            case ast.If():
                return _after(self.way(node.test), _merged(self.block(node.body), self.block(node.orelse)))
            case ast.Match():
                tests = self.way(node.subject, *(case.guard for case in node.cases if case.guard))
                return _after(tests, _merged({"next": ()}, *(self.block(case.body) for case in node.cases)))
            case ast.With() | ast.AsyncWith():
                return self.managed(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return {"next": ()}
        if hasattr(node, "handlers"):
            return self.attempt(node)  # type: ignore[arg-type]
        return {_JUMPS.get(type(node), "next"): self.way(node)}

    def attempt(self, node: ast.Try) -> Ways:
        body = self.block(node.body)
        handlers = [self.block(handler.body) for handler in node.handlers]
        if not isinstance(node, ast.Try):  # every `except*` may run
            handlers = [_after(tuple(p for ways in handlers for p in _worst(ways.values())), {"next": ()}), *handlers]
        ways = _merged(_then(body, self.block(node.orelse)), _after(_worst(body.values()), _merged(*handlers)))
        if not node.finalbody:
            return ways
        final = self.block(node.finalbody)
        carried_on = {ending: way + final["next"] for ending, way in ways.items() if "next" in final}
        jumps = {ending: way for ending, way in final.items() if ending != "next"} | {"raise": _worst(final.values())}
        return _merged(carried_on, _after(_worst(ways.values()), jumps))

    def managed(self, node: ast.With | ast.AsyncWith) -> Ways:
        ways = self.block(node.body)
        for item in reversed(node.items):
            manager = item.context_expr
            # A retry library's `with attempt:` swallows the error too.
            if last_name(manager) in _SWALLOWING or (variable(manager) or "") in self.targets:
                ways["next"] = _worst(ways.values())
            whole = parts.in_turn(_worst(ways.values()))
            if (capped := self.costs.guarded(manager, whole)) is not whole:
                ways = dict.fromkeys(ways, _way(capped))
            ways = _after(self.way(manager), ways)
        return ways

    def loop(self, loop: Loop) -> Ways:
        is_while = isinstance(loop, ast.While)
        test = self.way(loop.test) if isinstance(loop, ast.While) else ()
        before = () if isinstance(loop, ast.While) else self.way(loop.iter)
        self.targets.append(None if isinstance(loop, ast.While) else variable(loop.target))
        body = _after(test, self.block(loop.body))
        self.targets.pop()
        again = _worst(body.pop(ending) for ending in ("next", "continue") if ending in body)
        every, lap = again, parts.in_turn(again)
        if lap:
            factor = self.costs.passes(loop)
            every = _way(parts.repeated(factor, lap))
            body = {ending: self.last_pass(factor, again, every, way) for ending, way in body.items()}
            test = ()  # the count includes a last pass that ends at the test
        ways = {"next" if ending == "break" else ending: way for ending, way in body.items()}
        is_forever = is_while and getattr(loop.test, "value", None) is True  # type: ignore[union-attr]
        ran_out = {} if is_forever else _after(every + test, self.block(loop.orelse))
        return _after(before, _merged(ways, ran_out, {"raise": every}))

    @staticmethod
    def last_pass(factor: Factor, again: Way, every: Way, leaving: Way) -> Way:
        """All the passes, when the last takes a way that leaves the loop."""
        at = _shared([again, leaving])
        if at in (len(again), len(leaving)) or factor.times is None:
            return every + leaving[at:]
        if factor.kind == "paced":
            return _way(parts.repeated(factor, parts.in_turn(leaving)))
        return _way(parts.repeated(factor, parts.in_turn(again), but_one=True)) + leaving

    def way(self, *nodes: ast.AST) -> Way:
        return tuple(part for node in nodes if (part := self.expression(node)))

    def expression(self, node: ast.AST) -> Part | None:
        if isinstance(node, FUNCTIONS) or (hasattr(node, "lineno") and not self.costs.matters(node)):
            return None
        if isinstance(node, ast.IfExp):
            branches = parts.either([self.expression(node.body), self.expression(node.orelse)])
            return parts.in_turn([self.expression(node.test), branches])
        if isinstance(node, Comprehension):
            inner = self.way(*(part for part in children(node) if isinstance(part, ast.expr)))
            for loop in reversed(node.generators):
                lap = parts.in_turn(self.way(*loop.ifs) + inner)
                inner = self.way(loop.iter) + _way(lap and parts.repeated(self.costs.passes(loop), lap))
            return parts.in_turn(inner)
        inside = self.way(*children(node))
        return parts.in_turn([*inside, self.costs.call(node) if isinstance(node, ast.Call) else None])
