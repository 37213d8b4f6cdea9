"""The ways out of a loop, and the statements that run after it."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from loopfuse.analyse.flow.graph import within
from loopfuse.analyse.flow.states import is_limit_name
from loopfuse.analyse.syntax import FUNCTIONS, LOOPS, contains, source, variables, walk, words
from loopfuse.analyse.traits.sites import Site
from loopfuse.catalog import vocabulary
from loopfuse.index.trees import blocks
from loopfuse.model.traits import WayOut

JUMPS = (ast.Break, ast.Continue, ast.Return, ast.Raise)
_OPPOSITES = ((ast.In, ast.NotIn), (ast.Is, ast.IsNot), (ast.Eq, ast.NotEq))
_COUNTS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


class Exit(NamedTuple):
    jump: ast.stmt
    tests: tuple[ast.expr, ...]  # of the `if` statements round it, outermost first
    handler: ast.ExceptHandler | None
    before: tuple[ast.stmt, ...]  # what runs just before it, inside those


def jumps(block: list[ast.stmt], outer: Exit | None = None, in_loop: bool = False) -> Iterator[Exit]:
    """The jumps in a loop's body, other than an inner loop's own."""
    for index, statement in enumerate(block):
        tests, handler = (outer.tests, outer.handler) if outer else ((), None)
        here = Exit(statement, tests, handler, (*outer.before, *block[:index]) if outer and (tests or handler) else ())
        if isinstance(statement, JUMPS):
            if not in_loop or isinstance(statement, (ast.Return, ast.Raise)):
                yield here
        elif not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            test = getattr(statement, "subject", statement.test if isinstance(statement, ast.If) else None)
            inside = here._replace(tests=(*tests, test)) if test else here
            for part in blocks(statement):
                caught = next((each for each in getattr(statement, "handlers", ()) if each.body is part), handler)
                repeats = isinstance(statement, LOOPS) and part is statement.body
                yield from jumps(part, inside._replace(handler=caught), in_loop or repeats)


def parts(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (part for statement in statements for part in walk(statement))


def texts(statements: Iterable[ast.AST]) -> frozenset[str]:
    """The words of the strings in some code."""
    found = (part.value for part in parts(statements) if isinstance(part, ast.Constant) and isinstance(part.value, str))
    return words(" ".join(text[:300] for text in found))


def ancestry(block: list[ast.stmt], node: ast.AST) -> list[tuple[ast.stmt, list[ast.stmt]]]:
    """Each statement that holds a node, with the block in which it stands, innermost first."""
    statement = next((each for each in block if contains(each, node)), None)
    if statement is None:
        return []
    inner = [] if statement is node else [step for part in blocks(statement) for step in ancestry(part, node)]
    return [*inner, (statement, block)]


def _operands(test: ast.expr, operator: type[ast.boolop]) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, operator) else [test]


class Exits:
    def __init__(self, site: Site) -> None:
        self.site, self.loop = site, site.loop
        self.jumps = list(jumps(site.loop.body))
        self.all = [each for each in self.jumps if not isinstance(each.jump, ast.Continue)]
        self.conditions = _operands(self.loop.test, ast.And) if isinstance(self.loop, ast.While) else []
        self.around = ancestry(site.scope.body, site.loop)

    def is_limit(self, test: ast.expr) -> bool:
        """Whether a test compares a counter, or the clock, with its limit."""
        limit = self.site.cycle.limit
        measure = re.compile(rf"(?<![\w.]){re.escape(limit.measure)}(?![\w.])") if limit else None
        if limit and source(test) == limit.measure:
            return True
        for part in walk(test):
            if isinstance(part, ast.Compare) and isinstance(part.ops[0], _COUNTS):
                if measure and measure.search(source(part, 200)) and "%" not in source(part.left):
                    return True
                named = [name for name, _ in variables(part) if is_limit_name(name)]
                if named and not words(" ".join(named)) & vocabulary.ONE_REQUEST and not self.is_answer(part):
                    return True
        return False

    def is_answer(self, test: ast.expr) -> bool:
        """Whether a test reads what the provider said."""
        frame = self.site.graph.head.frame
        if self.site.taint.in_expression(test, frame):
            return True
        # A method that asks the model may keep the answer on its object.
        owners = [node.key for node in self.site.graph.nodes if node.kind == "request" and node.key]
        named = words(source(test, 200))
        is_state = named & (vocabulary.STATUS | {"final", "answer"}) and not named & vocabulary.STOP_FLAG
        return bool(is_state) and any(within(key, owner) for key in frame.reads(test) for owner in owners)

    def at_limit(self, way: Exit) -> bool:
        return any(map(self.is_limit, way.tests[-1:]))

    @cached_property
    def answered(self) -> list[Exit]:
        """The exits that an answer takes."""
        return [
            way
            for way in self.all
            if not (way.handler or isinstance(way.jump, ast.Raise))
            and (
                not way.tests
                or any(self.is_answer(each) and not self.is_limit(each) for each in _operands(way.tests[-1], ast.Or))
            )
        ]

    @cached_property
    def awaited(self) -> list[ast.expr]:
        """The conditions of a `while` that hold until it has its answer."""
        written = {node.key for node in self.site.graph.nodes if node.kind == "write" and not node.in_handler}
        reads = self.site.graph.head.frame.reads
        return [
            test
            for test in self.conditions
            if not self.is_limit(test) and (self.is_answer(test) or written.intersection(reads(test)))
        ]

    @cached_property
    def header(self) -> WayOut | None:
        """Running out at the top of the loop, if it can."""
        limits = [test for test in self.conditions if self.is_limit(test)]
        counts = not isinstance(self.loop, ast.While) and "count(" not in source(self.loop.iter)
        if not (limits or counts):
            return None
        note = self.site.scope.note(self.loop, "it runs out here")
        others = [test for test in self.conditions if test not in limits]
        if any(map(self._has_effect, others)):
            return WayOut("header", note, _negated(limits, ast.And))
        return WayOut("header", note, self._quoted(ast.unparse(_joined(others, ast.And))) if others else "")

    def way_out(self, way: Exit, message: str) -> WayOut:
        operands = _operands(way.tests[-1], ast.Or) if way.tests else []
        others = [test for test in operands if not self.is_limit(test) and self.is_answer(test)]
        limits = [test for test in operands if test not in others]
        only_if = ""
        if others and limits:
            unsafe = any(map(self._has_effect, others))
            only_if = ast.unparse(_joined(limits, ast.Or)) if unsafe else _negated(others, ast.Or)
        return WayOut("jump", self.site.scope.note(way.jump, message), self._quoted(only_if))

    def _quoted(self, code: str) -> str:
        """`ast.unparse` prefers single quotes, and most code does not."""
        loop = self.site.loop
        written = self.site.scope.module.text_of(loop.lineno, loop.end_lineno or loop.lineno)
        is_safe = '"' not in code and "\\" not in code and '"' in written
        return code.replace("'", '"') if is_safe else code

    def _has_effect(self, test: ast.expr) -> bool:
        asks = bool(self.site.tools.reach.within(test, self.site.scope))
        return asks or any(isinstance(part, (ast.Await, ast.NamedExpr)) for part in walk(test))

    @cached_property
    def following(self) -> list[ast.stmt]:
        """What runs after the loop, as far as a jump or the end of an outer loop's pass."""
        found: list[ast.stmt] = []
        inner: list[ast.stmt] = []
        for statement, block in self.around:
            if statement is not self.loop and isinstance(statement, LOOPS):
                break
            otherwise = statement.orelse if isinstance(statement, ast.Try) and inner is statement.body else []
            for each in (*otherwise, *block[block.index(statement) + 1 :]):
                found.append(each)
                if isinstance(each, JUMPS):
                    return found
            inner = block
        return found


def _negated(tests: list[ast.expr], operator: type[ast.boolop]) -> str:
    if len(tests) == 1 and isinstance(tests[0], ast.UnaryOp) and isinstance(tests[0].op, ast.Not):
        return ast.unparse(tests[0].operand)
    if len(tests) == 1 and isinstance(test := tests[0], ast.Compare) and len(test.ops) == 1:
        for pair in _OPPOSITES:
            if opposite := [
                each for each in pair if isinstance(test.ops[0], pair) and not isinstance(test.ops[0], each)
            ]:
                return ast.unparse(ast.Compare(test.left, [opposite[0]()], test.comparators))
    return ast.unparse(ast.UnaryOp(ast.Not(), _joined(tests, operator)))


def _joined(tests: list[ast.expr], operator: type[ast.boolop]) -> ast.expr:
    return ast.BoolOp(operator(), tests) if len(tests) > 1 else tests[0]
