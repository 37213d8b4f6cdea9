"""The search for a proof that a cycle ends.

A run that never ends settles in one strongly connected region. If a measure only moves one way there, then from some
time on the run either makes no more progress, or never again finds the measure within its limit. So the region holds a
runaway only if it still does without the progress, or without those edges. Repeating this with each measure covers
limits that share the work, such as one counter for each kind of error.
"""

import ast
from collections.abc import Callable
from functools import cached_property

from loopfuse.analyse.flow.graph import Graph, Label, Node, plain
from loopfuse.analyse.flow.measures import CLOCK, Gauge, Measures, Move, terms
from loopfuse.analyse.flow.regions import Region, reachable
from loopfuse.analyse.flow.starts import starting_value
from loopfuse.analyse.flow.states import States
from loopfuse.analyse.flow.taint import Taint
from loopfuse.analyse.syntax import contains, source, variables, words
from loopfuse.analyse.values import Value, Values, is_endless, number
from loopfuse.catalog import vocabulary
from loopfuse.model.cycles import Unit

Keep = Callable[[Node, Label], bool]
_MOST_SPLITS = 60


class GaveUp(Exception):
    """Too many limits interact."""


class Termination:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.taint = Taint(graph)
        self.states = States(graph, self.taint)
        self.whole = Region.whole(self.states)
        self.moves: dict[Node, Move | None] = {}
        self.measures = Measures(graph.nodes, self.taint, self.moves)
        for node in graph.nodes:
            if node.kind == "write" and node.change != "set":
                self.measures.move(node)
        self.used: list[Gauge] = []
        self._keep: Keep = lambda *_: True
        self._splits = 0

    @cached_property
    def gauges(self) -> list[Gauge]:
        """Every test that has a moving or obscure side, whether or not the defaults let it run."""
        return [gauge for gauge in self._all_gauges if not gauge.trend.is_models]

    @cached_property
    def _all_gauges(self) -> list[Gauge]:
        """Also those whose limit the model sets, such as a plan's length: it holds wherever it is not set again."""
        found = (self.measures.gauge(node) for node in reversed(self.graph.nodes) if node.kind == "test")
        return [gauge for gauge in found if gauge and not self._works_it_off(gauge)]

    def _works_it_off(self, gauge: Gauge) -> bool:
        """Whether a test heads an inner loop that runs while a measure is over its limit, as trimming does."""
        inner = [loop for loop in gauge.test.frame.scope.contents.loops if loop is not self.graph.site]
        headers = [loop.test for loop in inner if isinstance(loop, ast.While)] if gauge.within == "false" else []
        return any(contains(header, gauge.test.syntax) for header in headers)

    @cached_property
    def ways_out(self) -> set[tuple[Node, Label]]:
        """The edges after which no further pass can make a request."""
        regions = self.whole.cycles()
        inside = {state for region in regions for state in region.members}
        return {(node, label) for region in regions for node, label, target in region.exits() if target not in inside}

    def is_likely(self, node: Node, label: Label) -> bool:
        """Whether a model that never cooperates is enough to take an edge."""
        return label != "unlikely" or (node.kind == "call" and self.taint.decides(node))

    def runaway(self, keep: Keep, among: Region | None = None) -> Region | None:
        """A region that no limit covers, over the edges that `keep` allows."""
        self._splits, self._keep = 0, keep
        return self._first((among or self.whole).cycles(keep))

    def _first(self, regions: list[Region]) -> Region | None:
        return next(filter(None, map(self._uncovered, regions)), None)

    def _uncovered(self, region: Region) -> Region | None:
        candidates = [gauge.test for gauge in self._all_gauges if gauge.test in region.nodes]
        if not candidates:
            return region
        measures, labels = Measures(region.nodes, self.taint, self.moves, self.measures.writes), region.labels()
        found = filter(None, map(measures.gauge, candidates))
        usable = [gauge for gauge in found if gauge.within in labels[gauge.test] and self._holds(gauge, labels)]
        if not usable:
            return region
        self._splits += 1
        if self._splits > _MOST_SPLITS:
            raise GaveUp
        best = min(usable, key=lambda gauge: (len(labels[gauge.test]), unit(gauge) != "steps", gauge.test.frame.depth))
        alike = [
            gauge
            for gauge in usable
            if gauge.trend.progress.keys() == best.trend.progress.keys() and gauge.trend.copies == best.trend.copies
        ]
        self.used += [best, *alike]
        closed = {(gauge.test, gauge.within) for gauge in alike if gauge.trend.by_clock == best.trend.by_clock}
        stalled = [] if best.trend.by_clock else region.cycles(lambda node, _: node not in best.trend.progress)
        stalled += region.cycles(lambda node, _: node not in best.trend.copies) if best.trend.copies else []
        return self._first(stalled) or self._first(region.cycles(lambda node, label: (node, label) not in closed))

    def _holds(self, gauge: Gauge, labels: dict[Node, set[Label]]) -> bool:
        trend = gauge.trend
        if trend.is_opaque or trend.is_models or trend.setbacks or not (trend.progress or trend.by_clock):
            return False
        if self.switched_off(gauge, by_guard=False):
            return False
        if not gauge.is_equality:
            return True
        # It may have been jumped over on the way into this region, so every path counts.
        everywhere = self.measures.gauge(gauge.test)
        is_followed = everywhere and not everywhere.trend.is_opaque and not self.jumps_over(everywhere, self.whole)
        return bool(is_followed) and len(labels[gauge.test]) == 1 and not self._returns_after(gauge)

    def _returns_after(self, gauge: Gauge) -> bool:
        """Whether another pass can follow once a limit was met, after which the measure may be past it for good."""
        nodes, edges = self.states.nodes, self.states.edges
        tests = (state for state, node in enumerate(nodes) if node is gauge.test)
        met = (target for state in tests for target, label in edges[state] if label != gauge.within)
        after = reachable(
            met, lambda state: (target for target, label in edges[state] if self._keep(nodes[state], label))
        )
        return any(
            nodes[state].kind == "head"
            for region in self.whole.cycles()
            for state in after.intersection(region.members)
        )

    def jumps_over(self, gauge: Gauge, region: Region) -> bool:
        """Whether the measure can pass a limit that is tested with `==`."""
        progress = {node: move for node, move in gauge.trend.progress.items() if node in region.nodes}
        if gauge.trend.direction < 0 and any(node.change == "shrink" for node in progress):
            return False
        sizes = {move.size for move in progress.values()}
        if gauge.trend.by_clock or gauge.trend.is_uneven or None in sizes:
            return True
        start, limit = number(self.start(gauge)), number(self.limit(gauge))
        heading = self.measures.sum(terms(gauge.measure, gauge.test.frame)).direction
        if start is not None and limit is not None and (limit - start) * heading <= 0:
            return start != limit or self._moves_first(gauge)
        if any(node.key not in self.measures.own_family(gauge.measure, gauge.test.frame) for node in progress):
            return True  # a copy of a counter may miss values
        after_test = [
            t for state in region.members if self.states.nodes[state] is gauge.test for t, _ in region.edges(state)
        ]
        strides = self._strides(gauge, region, after_test)
        if strides <= {0, 1}:
            return False
        if gauge.trend.setbacks or len(strides - {0}) > 1 or start is None or limit is None:
            return True
        firsts = self._strides(gauge, self.whole, [0])
        return any(first > abs(limit - start) or (abs(limit - start) - first) % max(strides) for first in firsts)

    def _strides(self, gauge: Gauge, region: Region, origins: list[int]) -> set[float]:
        """How far the measure can move from some states to its next test. Two sizes stand for 'any distance'."""
        nodes, progress = self.states.nodes, gauge.trend.progress
        pending = [(state, 0.0) for state in origins]
        seen, found = set(pending), set()
        while pending:
            state, moved = pending.pop()
            if nodes[state] is gauge.test:
                found.add(moved)
                continue
            if nodes[state] in progress:
                moved += progress[nodes[state]].size or 0
            if moved > 16 * max(move.size or 1 for move in progress.values()):
                return {2, 3}
            steps = {(target, moved) for target, _ in region.edges(state)} - seen
            seen |= steps
            pending += steps
        return found

    def limit(self, gauge: Gauge) -> Values:
        return gauge.test.frame.reader.value(gauge.limit) if gauge.limit else (Value(0),)

    def start(self, gauge: Gauge) -> Values:
        """The measure's value before the first pass."""
        return starting_value(self.graph, gauge.measure, gauge.test.frame)

    def switched_off(self, gauge: Gauge, by_guard: bool) -> tuple[ast.expr, Value] | None:
        """The setting, and its default, with which a limit never stops anything.

        With `by_guard`, also those that only do so because an earlier test passes the limit over.
        """
        reader, test = gauge.test.frame.reader, gauge.test.syntax
        assert isinstance(test, ast.expr)
        fixed = [read for _, read in variables(test) if gauge.test.frame.key(read) not in gauge.trend.keys]
        candidates = [(each, reader.value(each)) for each in ([gauge.limit] if gauge.limit else []) + fixed]
        counts_down = gauge.heading < 0 and number(self.limit(gauge)) in (0, 1) and not gauge.trend.by_clock
        if counts_down:
            candidates = [(gauge.measure, self.start(gauge))]
        for setting, values in candidates if by_guard else candidates[:1]:
            for value in values:
                if is_endless(value, unit(gauge)):
                    return setting, value
                is_blank = value.constant is None or (value.is_number and value.constant <= 0)
                if not is_blank or not value.origin or isinstance(setting, ast.Constant):
                    continue
                if by_guard or (gauge.is_equality and self._starts_beyond(gauge, value, counts_down)):
                    return setting, value
        return None

    def _starts_beyond(self, gauge: Gauge, blank: Value, counts_down: bool) -> bool:
        """Whether a measure that has to meet its limit exactly is already past it."""
        if blank.constant is None:
            return not counts_down
        return (counts_down or gauge.trend.direction > 0) and (blank.constant < 0 or self._moves_first(gauge))

    def _moves_first(self, gauge: Gauge) -> bool:
        """Whether the measure has left zero before it is first tested."""
        nodes, edges = self.states.nodes, self.states.edges

        def unmoved(state: int) -> list[int]:
            return [] if nodes[state] in gauge.trend.progress else [target for target, _ in edges[state]]

        return all(nodes[state] is not gauge.test for state in reachable([0], unmoved))


def unit(gauge: Gauge) -> Unit:
    named = words(source(gauge.test.syntax, 200)).union(*(words(plain(key)) for key in gauge.trend.keys))
    if named & vocabulary.MONEY:
        return "usd"
    if named & vocabulary.TOKENS:
        return "tokens"
    counts = all(move.size == 1 for move in gauge.trend.progress.values()) and not named & {
        "timeout",
        "seconds",
        "elapsed",
    }
    is_time = gauge.trend.by_clock or any(move.source == CLOCK for move in gauge.trend.progress.values())
    return "seconds" if is_time or (named & vocabulary.SECONDS and not counts) else "steps"
