"""Finds the tests whose two sides draw together: a counter and its limit, the clock and a deadline, a list and empty.

A collection stands for its length, so `append` adds one and `pop` takes one away.
"""

import ast
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from loopfuse.analyse.flow import setbacks
from loopfuse.analyse.flow.graph import Frame, Label, Node, prefixes
from loopfuse.analyse.flow.taint import Taint
from loopfuse.analyse.syntax import last_name, unwrapped, variable
from loopfuse.analyse.values import number
from loopfuse.catalog.waiting import CLOCKS

CLOCK = "<clock>"
_SAME_TREND = frozenset(["len", "int", "float", "round", "total_seconds", "qsize", "timestamp", "ceil", "floor"])


class Term(NamedTuple):
    """One addend of an expression. Its key is None for a constant or for something that cannot be followed."""

    sign: int
    key: str | None
    syntax: ast.expr
    frame: Frame
    is_exact: bool = True  # False if it is scaled or rounded


class Move(NamedTuple):
    """What one write does to a number or a length."""

    direction: int  # 0 for a plain copy
    source: str
    size: float | None = None  # None if it is not a known amount
    is_sure: bool = True  # False if the amount may be nothing
    factor: float | None = None


@dataclass
class Trend:
    """How a quantity changes over a set of nodes."""

    direction: int = 0
    progress: dict[Node, Move] = field(default_factory=dict)
    setbacks: list[Node] = field(default_factory=list)  # resets, and refills that the model or a failure causes
    copies: list[Node] = field(default_factory=list)  # where it is only a copy: the writes that bring it up to date
    by_clock: bool = False  # it moves by itself
    is_opaque: bool = False
    is_uneven: bool = False  # it also moves by amounts that may be nothing
    is_models: bool = False  # it is what the model said, not a count of anything
    keys: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Gauge:
    """A test that must come out one way once its measure has moved far enough."""

    test: Node
    trend: Trend
    measure: ast.expr
    limit: ast.expr | None  # None where the test is for empty or zero
    within: Label  # the edge taken before the limit is reached
    is_equality: bool = False

    @property
    def heading(self) -> int:
        """The way that the measure moves, on whichever side of the test it is written."""
        is_left = self.measure is getattr(self.test.syntax, "left", self.measure)
        return self.trend.direction if is_left else -self.trend.direction


def terms(node: ast.expr, frame: Frame, sign: int = 1, exact: bool = True) -> list[Term]:
    node = unwrapped(node)
    if key := frame.key(node):
        return [Term(sign, key, node, frame, exact)]
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub() as operator):
            right = sign if isinstance(operator, ast.Add) else -sign
            return terms(node.left, frame, sign, exact) + terms(node.right, frame, right, exact)
        case ast.BinOp(op=ast.Mult() | ast.Pow() | ast.Div() | ast.FloorDiv() as operator):
            right = sign if isinstance(operator, (ast.Mult, ast.Pow)) else -sign
            return terms(node.left, frame, sign, False) + terms(node.right, frame, right, False)
        case ast.UnaryOp(op=ast.USub()):
            return terms(node.operand, frame, -sign, exact)
        case ast.BoolOp(op=ast.Or(), values=[first, ast.Constant()]):
            return terms(first, frame, sign, exact)
        case ast.Call(func=ast.Name(id="max"), args=[ast.Constant(), inner] | [inner, ast.Constant()]):
            return terms(inner, frame, sign, False)
        case ast.Attribute(attr="seconds" | "days", value=inner):
            return terms(inner, frame, sign, False)
        case ast.Call() if last_name(node.func) in CLOCKS:
            return [Term(sign, CLOCK, node, frame, False)]
        case ast.Call(func=function, args=given) if last_name(function) in _SAME_TREND:
            subject = given[0] if given else getattr(function, "value", None)
            if isinstance(subject, ast.expr):
                return terms(subject, frame, sign, exact and last_name(function) == "len")
    return [Term(sign, None, node, frame, exact)]


def _length(node: ast.expr | None) -> int | None:
    """The fewest items in a display."""
    if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
        return sum(not isinstance(part, ast.Starred) for part in node.elts)
    return None


def _skips_to_the_end(write: Node, direction: int, limit: ast.expr | None, test: Node) -> bool:
    """Whether a write puts a counter where a test is at its limit or past it, to leave early."""
    if write.change != "set" or write.value is None:
        return False
    first, *rest = terms(write.value, write.frame)
    is_past = all(term.sign == direction and isinstance(term.syntax, ast.Constant) for term in rest)
    # At the limit itself, `n <= limit` would still let the loop go on.
    stops_at_it = isinstance(
        getattr(test.syntax, "ops", [ast.Lt()])[0], (ast.Lt, ast.GtE) if direction > 0 else (ast.Gt, ast.LtE)
    )
    is_left = getattr(test.syntax, "comparators", [limit])[0] is limit
    return (
        is_past
        and (bool(rest) or not limit or (stops_at_it and is_left))
        and ast.compare(first.syntax, limit or ast.Constant(0))
    )


def _is_new(write: Node) -> bool:
    """Whether a write puts an object in a variable that does not start as a copy of the old one."""
    if isinstance(write.value, ast.Dict):
        pairs = zip(write.value.keys, write.value.values, strict=True)
        return not any(key is None and write.frame.key(value) == write.key for key, value in pairs)
    return last_name(write.value or write.syntax)[:1].isupper()


class Measures:
    """The trends of variables when only some nodes of a graph can run."""

    def __init__(
        self, nodes: Iterable[Node], taint: Taint, moves: dict[Node, Move | None], ever_written: Container[str] = ()
    ) -> None:
        self.taint = taint
        self._ever_written = ever_written
        self.writes: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            if node.kind == "write":
                self.writes[node.key].append(node)
        self._moves = moves
        self._trends: dict[str, Trend] = {}

    def gauge(self, test: Node) -> Gauge | None:
        found = self._gauge(test)
        if found and found.trend.setbacks and not found.is_equality:
            heading = self.sum(terms(found.measure, test.frame)).direction
            found.trend.setbacks = [
                n for n in found.trend.setbacks if not _skips_to_the_end(n, heading, found.limit, test)
            ]
        return found

    def _gauge(self, test: Node) -> Gauge | None:
        frame, syntax = test.frame, test.syntax
        assert isinstance(syntax, ast.expr)
        if not isinstance(syntax, ast.Compare):
            is_empty = isinstance(syntax, ast.Call) and last_name(syntax) == "empty" and hasattr(syntax.func, "value")
            subject = syntax.func.value if is_empty else syntax  # type: ignore[attr-defined]
            trend = self.sum(terms(subject, frame))
            if trend.direction < 0 or trend.is_opaque:
                is_number = all(move.size and node.change != "shrink" for node, move in trend.progress.items())
                return Gauge(test, trend, subject, None, "false" if is_empty else "true", is_number)
            return None
        operator, left, right = syntax.ops[0], syntax.left, syntax.comparators[0]
        if isinstance(operator, (ast.Is, ast.IsNot, ast.In, ast.NotIn)) or isinstance(
            getattr(right, "value", 0), (str, type(None))
        ):
            return None
        writes = self.writes.get(frame.key(left) or "")
        if writes and all(setbacks.stays_short(write, test) for write in writes):
            return None
        trend = self.sum(terms(left, frame) + terms(right, frame, -1))
        if not trend.direction and not trend.is_opaque:
            return None
        moving = self.sum(terms(left, frame))
        measure, limit = (left, right) if moving.direction or moving.is_opaque else (right, left)
        if isinstance(operator, (ast.Eq, ast.NotEq)):
            if trend.direction > 0 and getattr(right, "value", None) == 0:
                return None  # a test for 'nothing yet'
            return Gauge(test, trend, measure, limit, "false" if isinstance(operator, ast.Eq) else "true", True)
        ends_true = isinstance(operator, (ast.Gt, ast.GtE)) == (trend.direction > 0)
        return Gauge(test, trend, measure, limit, "false" if ends_true else "true")

    def sum(self, parts: list[Term]) -> Trend:
        total = Trend()
        trends = [(term.sign, self._term(term)) for term in parts]
        # The clock, or else the first part that moves, sets the direction; a part that moves the other way resets it.
        for sign, trend in sorted(trends, key=lambda each: not each[1].by_clock):
            total.is_opaque |= trend.is_opaque
            total.is_models |= trend.is_models
            total.is_uneven |= trend.is_uneven
            total.keys |= trend.keys
            total.setbacks += trend.setbacks
            total.copies += trend.copies
            if trend.direction and total.direction in (0, sign * trend.direction):
                total.direction = sign * trend.direction
                total.progress.update(trend.progress)
                total.by_clock |= trend.by_clock
            elif total.by_clock and any(move.source != CLOCK and not move.size for move in trend.progress.values()):
                total.is_opaque = True  # a deadline that moves by some amount, as it does to make up for a pause
            elif trend.direction:
                total.setbacks += trend.progress
        return total

    def _term(self, term: Term) -> Trend:
        if term.key == CLOCK:
            return Trend(1, by_clock=True)
        if term.key:
            return self.of(term.key)
        if self.taint.in_expression(term.syntax, term.frame):
            return Trend(is_models=True)
        return Trend(is_opaque=any(key in self.writes for key in term.frame.reads(term.syntax)))

    def of(self, key: str) -> Trend:
        if key not in self._trends:
            self._trends[key] = Trend(is_opaque=True)
            self._trends[key] = self._trend(key)
        return self._trends[key]

    def _family(self, key: str) -> set[str]:
        """A variable and those from which it is copied, as a counter is when a helper takes it and hands it back."""
        found, pending = {key}, [key]
        while pending:
            for node in self.writes.get(pending.pop(), ()):
                if (move := self.move(node)) and move.source not in found:
                    found.add(move.source)
                    pending.append(move.source)
        return found

    def own_family(self, measure: ast.expr, frame: Frame) -> set[str]:
        """The variables that are a measure itself at some point, as against those of which it is only a copy."""
        keys = [term.key for term in terms(measure, frame) if term.key]
        return {member for key in keys for member in self._family(key) if key in self._family(member)}

    def _trend(self, key: str) -> Trend:
        family = self._family(key)
        trend = Trend(keys=family)
        writes = [node for member in sorted(family) for node in self.writes.get(member, ())]
        moves = {node: move for node in writes if (move := self.move(node))}
        moving = {
            n: m for n, m in moves.items() if m.direction and (m.source == n.key or n.key in self._family(m.source))
        }
        refunds = setbacks.refunds({node: move.direction * (move.size or 0) for node, move in moving.items()})
        directions = {move.direction for node, move in moving.items() if node not in refunds}
        is_drained = any(node.change == "shrink" for node in moving)
        trend.direction = -1 if is_drained else directions.pop() if len(directions) == 1 else 0
        trend.is_opaque = bool(moving) and not trend.direction
        for node, move in moving.items():
            if move.direction == trend.direction:
                trend.progress.update({node: move} if move.is_sure else {})
                trend.is_uneven |= not move.is_sure
            elif (
                node.in_handler
                or node in refunds
                or setbacks.puts_back(node, self.writes, self.taint)
                or self.taint.in_expression(node.value, node.frame)
                or self.taint.follows_a_request(node)
            ):
                trend.setbacks.append(node)
            else:
                trend.is_opaque = True
        own = {member for member in family if key in self._family(member)}
        copies = [node for node, move in moves.items() if node.key in own and move.source not in own]
        if any(node.key in own for node in moving):
            trend.is_opaque |= bool(copies)
        else:
            trend.copies = copies
        others = [node for node in writes if node not in moves]
        # A new object in place of the one that held the counter starts the count again.
        counted = {node.key for node in moving} or family
        owners = {prefix for member in counted for prefix in prefixes(member)[:-1]} - family
        replaced = [n for owner in sorted(owners) for n in self.writes.get(owner, ()) if n.change in ("set", "other")]
        if not trend.direction:
            return self._derived(trend, others, replaced)
        for node in others:
            if self._is_fixed(node) or self.taint.in_expression(node.value, node.frame):
                trend.setbacks.append(node)
            else:
                trend.is_opaque = True
        carrying = {node.syntax for node in moves}
        trend.setbacks += [node for node in replaced if node.syntax not in carrying and _is_new(node)]
        return trend

    def _derived(self, trend: Trend, writes: list[Node], replaced: list[Node]) -> Trend:
        """The trend of a variable that is worked out afresh each time, such as `elapsed = now() - start`."""
        computed = [node for node in writes if not self._is_fixed(node)]
        # A position worked out from the model's answer, such as `found[-1] + 1`, may still only move forward.
        is_position = any(
            isinstance(node.value, ast.BinOp) and isinstance(getattr(node.value.right, "value", None), int)
            for node in computed
        )
        is_settled = not writes and not replaced and all(key in self._ever_written for key in trend.keys)
        trend.is_models = not is_position and not is_settled and any(self.taint.holds(key) for key in trend.keys)
        if len(computed) == 1 and computed[0].change == "set" and computed[0].value and not trend.is_opaque:
            source = self.sum(terms(computed[0].value, computed[0].frame))
            if source.by_clock:
                source.by_clock, source.progress = False, {computed[0]: Move(source.direction, CLOCK)}
            if source.direction:
                source.keys |= trend.keys
                source.copies = computed
                source.setbacks += [node for node in writes if node not in computed]
                return source
        trend.is_opaque = not trend.is_models and (trend.is_opaque or bool(computed or replaced))
        return trend

    def _is_fixed(self, node: Node) -> bool:
        """Whether a write gives the same value on every pass."""
        if node.change == "clear" or (node.change == "set" and _length(node.value) is not None):
            return True
        if node.change != "set" or node.value is None:
            return False
        if any(
            isinstance(part, ast.Call) and last_name(part) not in _SAME_TREND | {"min", "max"} and not variable(part)
            for part in ast.walk(node.value)
        ):
            return False
        return not any(prefix in self.writes for key in node.frame.reads(node.value) for prefix in prefixes(key))

    def move(self, node: Node) -> Move | None:
        if node not in self._moves:
            self._moves[node] = self._move(node)
        return self._moves[node]

    def _move(self, node: Node) -> Move | None:
        key, value, frame = node.key, node.value, node.frame
        if node.change in ("grow", "shrink"):
            return Move(1 if node.change == "grow" else -1, key, 1, not setbacks.may_be_a_duplicate(node, self.taint))
        if value is None or node.change == "other":
            return None
        if node.change == "scale":
            return self._scaled(key, value, frame)
        if node.change in ("add", "subtract", "extend"):
            move = self._added(key, [Term(-1 if node.change == "subtract" else 1, None, value, frame)])
            return move and move._replace(is_sure=move.is_sure and (node.change != "extend" or bool(_length(value))))
        if node.copied and self._is_counter(node.copied):
            return Move(0, node.copied)
        match value:
            case ast.Subscript(value=whole, slice=ast.Slice(lower=lower, upper=upper)) if source := frame.key(whole):
                keeps_a_window = isinstance(lower, ast.UnaryOp) or (
                    upper and not lower and isinstance(upper, ast.Constant)
                )
                return None if keeps_a_window or (source != key and source not in self.writes) else Move(-1, source)
            case ast.BinOp(op=ast.Mult(), left=left, right=right) if key in (frame.key(left), frame.key(right)):
                return self._scaled(key, right if frame.key(left) == key else left, frame)
            case ast.List(elts=items) | ast.Tuple(elts=items) if any(
                isinstance(item, ast.Starred) and frame.key(item.value) == key for item in items
            ):
                return Move(1, key, _length(value), bool(_length(value)))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                parts = terms(value, frame)
                carried = [t for t in parts if t.key and t.sign > 0 and t.is_exact and self._is_counter(t.key)]
                carried = [term for term in carried if term.key == key] or carried[:1]
                if carried and not any(term.key == CLOCK for term in parts):
                    return self._added(carried[0].key or "", [term for term in parts if term is not carried[0]])
        return None

    def _is_counter(self, key: str) -> bool:
        return key in self.writes

    def _scaled(self, key: str, factor: ast.expr, frame: Frame) -> Move | None:
        amount = number(frame.reader.value(factor))
        return None if amount is not None and amount <= 1 else Move(1, key, factor=amount)

    def _added(self, source: str, parts: list[Term]) -> Move | None:
        if len({term.sign for term in parts}) != 1:
            return None
        sizes = [_length(term.syntax) or number(term.frame.reader.value(term.syntax)) for term in parts]
        if all(size is not None for size in sizes):
            total = parts[0].sign * sum(size or 0 for size in sizes)
            return Move((total > 0) - (total < 0), source, abs(total))
        return Move(parts[0].sign, source, None, not all(self._may_be_nothing(term) for term in parts))

    def _may_be_nothing(self, term: Term) -> bool:
        """Whether an amount is the size of a list that holds only what succeeded."""
        inner = terms(term.syntax, term.frame)[0]
        writes = self.writes.get(inner.key or "", ())
        return any(n.change in ("grow", "extend") or isinstance(n.value, ast.ListComp) for n in writes) and (
            self.taint.holds(inner.key or "")
        )
