"""The most passes that a bounded cycle can make, found by running its counters against the worst choices."""

import ast
import math

from loopfuse.analyse.flow.graph import Node
from loopfuse.analyse.flow.measures import Gauge, terms
from loopfuse.analyse.flow.starts import starting_value
from loopfuse.analyse.flow.termination import Termination
from loopfuse.analyse.values import OPERATORS, number

LEVEL = "level"  # labels a node that stands for a recursive call, and is no request itself
_MOST_WORK = 20_000
_SAMPLE_STEPS = 3
Counters = tuple[float, ...]


class _Counter:
    """The difference between the two sides of a gauge's test, which the test compares with zero."""

    def __init__(self, gauge: Gauge, initial: float, sign: int, offset: float) -> None:
        self.progress = gauge.trend.progress
        self.resets = {
            node: number(node.frame.reader.value(node.value)) if node.value else None for node in gauge.trend.setbacks
        }
        self.initial = initial
        self.tests = {gauge.test: (sign, offset)}

    def outcome(self, test: Node, value: float) -> bool:
        sign, offset = self.tests[test]
        operator = type(test.syntax.ops[0]) if isinstance(test.syntax, ast.Compare) else ast.NotEq
        return bool(OPERATORS[operator](sign * value + offset, 0))

    def moved(self, node: Node, value: float) -> float:
        if node in self.resets:
            return self.resets[node] or 0
        move = self.progress[node]
        return value * move.factor if move.factor else value + move.direction * (move.size or 0)


def _counter(analysis: Termination, gauge: Gauge) -> _Counter | None:
    moves, frame, syntax = gauge.trend.progress.values(), gauge.test.frame, gauge.test.syntax
    if (
        not moves
        or any(move.size is None and move.factor is None for move in moves)
        or (gauge.within == "false" and gauge.limit is None)
    ):
        return None
    own = analysis.measures.own_family(gauge.measure, frame)
    if gauge.trend.is_opaque or any(node.key not in own for node in (*gauge.trend.progress, *gauge.trend.setbacks)):
        return None
    assert isinstance(syntax, ast.expr)
    sides = [(syntax.left, 1), (syntax.comparators[0], -1)] if isinstance(syntax, ast.Compare) else [(syntax, 1)]
    moving, offset = [], 0.0
    for side, sign in sides:
        fixed = number(frame.reader.value(side)) if side is gauge.limit else None
        for term in terms(side, frame, sign) if fixed is None else ():
            amount = None if term.key in gauge.trend.keys else number(frame.reader.value(term.syntax))
            if not term.is_exact or (amount is None and term.key not in gauge.trend.keys):
                return None
            moving += [term] if amount is None else []
            offset += term.sign * (amount or 0)
        offset += sign * (fixed or 0)
    starts = starting_value(analysis.graph, moving[0].syntax, frame) if len(moving) == 1 else ()
    if number(starts) is None:
        return None
    furthest = min if next(iter(moves)).direction > 0 else max
    counter = _Counter(gauge, furthest(value.constant for value in starts), moving[0].sign, offset)
    is_known = all(node.change == "set" and value is not None for node, value in counter.resets.items())
    return counter if is_known else None


def most_passes(analysis: Termination) -> int | None:
    """How many passes can make a request, or None if that depends on something unknown, such as the time.

    For a recursion it is the deepest level that can make one, since the levels above it may each branch.
    """
    counters: list[_Counter] = []
    for gauge in dict.fromkeys(analysis.used):
        if counter := _counter(analysis, analysis.measures.gauge(gauge.test) or gauge):
            twin = next((each for each in counters if each.progress.keys() == counter.progress.keys()), None)
            if twin:
                twin.tests.update(counter.tests)
            else:
                counters.append(counter)
    if analysis.used and not counters:
        return None
    return _extrapolated(analysis, counters[0]) if len(counters) == 1 else _run(analysis, counters)


def _extrapolated(analysis: Termination, counter: _Counter) -> int | None:
    """With one counter in steps of one, start it close to its limit, and add the passes that this leaves out."""
    moves = list(counter.progress.values())
    if counter.resets or any(move.size != 1 for move in moves):
        return _run(analysis, [counter])
    distance = min(abs(sign * counter.initial + offset) for sign, offset in counter.tests.values())
    skipped = math.floor(distance) - 2 * _SAMPLE_STEPS
    if skipped <= _SAMPLE_STEPS:
        return _run(analysis, [counter])
    counter.initial += moves[0].direction * skipped
    near = _run(analysis, [counter])
    counter.initial -= moves[0].direction * 2
    further = _run(analysis, [counter])
    return None if near is None or further is None else near + math.ceil(skipped * (further - near) / 2)


def _run(analysis: Termination, counters: list[_Counter]) -> int | None:
    states = analysis.states
    moved = {node: index for index, counter in enumerate(counters) for node in (*counter.progress, *counter.resets)}
    tested = {node: index for index, counter in enumerate(counters) for node in counter.tests}
    heads: set[tuple[int, Counters]] = {(0, tuple(counter.initial for counter in counters))}
    passes = work = level = 0
    is_recursion = analysis.graph.site is None
    earlier: list[set[tuple[int, Counters]]] = []
    while heads:
        if heads in earlier:
            return None  # what ends it is not among the counters
        earlier = [*earlier[-3:], heads]
        # One pass that makes a request, with any idle passes before it.
        pending = [(state, values, False) for state, values in heads]
        seen, heads, asked_at_all = set(pending), set(), False
        while pending:
            state, values, asked = pending.pop()
            node = states.nodes[state]
            if (work := work + 1) > _MOST_WORK:
                return None
            asked = asked or (node.kind == "request" and node.label != LEVEL)
            asked_at_all |= asked
            if node in moved:
                index = moved[node]
                values = (*values[:index], counters[index].moved(node, values[index]), *values[index + 1 :])
                values = _capped(values, index, counters[index])
            only = str(counters[tested[node]].outcome(node, values[tested[node]])).lower() if node in tested else None
            for target, label in states.edges[state]:
                if only in (None, label) and analysis.is_likely(node, label):
                    if (asked or is_recursion) and states.nodes[target].kind == "head":
                        heads.add((target, values))
                    elif (target, values, asked) not in seen:
                        seen.add((target, values, asked))
                        pending.append((target, values, asked))
        level += 1
        passes = level if is_recursion and asked_at_all else passes + asked_at_all
    return passes


def _capped(values: Counters, index: int, counter: _Counter) -> Counters:
    """Past its furthest limit a counter's value no longer matters, so an inner loop cannot raise it for ever."""
    limits = [-offset * sign for sign, offset in counter.tests.values()]
    rises = next(iter(counter.progress.values())).direction > 0
    value = min(values[index], max(limits) + 1) if rises else max(values[index], min(limits) - 1)
    return (*values[:index], value, *values[index + 1 :])
