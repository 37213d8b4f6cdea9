"""Whether a graph ends by itself: it has no cycle, or a counter, a deadline or a person is on every way round."""

import ast
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.diagnosis import live_limits
from loopfuse.analyse.flow.graph import Frame, Graph, Node, plain, prefixes
from loopfuse.analyse.flow.regions import strong_components
from loopfuse.analyse.flow.verdicts import Judge
from loopfuse.analyse.frameworks.charts import END, Chart, Labels
from loopfuse.analyse.frameworks.drawing import STATE, Drawing
from loopfuse.analyse.frameworks.outcomes import Outcome, Visit, tally, worst
from loopfuse.analyse.frameworks.sites import Site, Sites
from loopfuse.analyse.syntax import ORDERED, last_name, source, variables, walk, words
from loopfuse.analyse.tracing import assigned
from loopfuse.analyse.values import Value
from loopfuse.catalog import vocabulary
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note

_SETTINGS = vocabulary.SETTINGS | {"configuration", "context", "max", "maximum", "limit", "threshold", "total"}


class GraphJudge:
    def __init__(self, sites: Sites, site: Site, chart: Chart, blank: Cycle) -> None:
        self.tools, self.site, self.chart, self.blank = sites.tools, site, chart, blank
        self.labels = Labels(sites.tools, sites.origins)
        self.lost: list[Node] = []

    def outcome(self) -> Outcome | None:
        """None for a graph that calls no model."""
        tools, steps = self.tools, self.chart.steps
        root = Frame(tools.defaults.reader(self.site.call.scope))
        whole = Drawing(tools.callees, tools.raising, root, set(), 0, sys.maxsize)
        whole.steps(self.chart, self.labels, list(steps))
        groups = [sorted(group, key=list(steps).index) for group in strong_components(whole.successors)]
        # Only a model asks for tools, even where its call cannot be seen.
        silent = [steps[name] for group in groups if not any(map(whole.asking, group)) for name in group]
        if unseen := next((step for step in silent if step.runs_tools), None):
            unseen.asks = True
            return self.outcome()
        if not any(map(whole.asking, steps)):
            return None
        groups = [group for group in groups if any(whole.asking(name) for name in group)]
        cycles = [self._judged(group, whole) for group in groups]
        once = replace(self.blank, verdict="bounded", reason="No cycle of the graph calls a model.", passes=1)
        if not cycles and not self._is_whole(whole):
            once = replace(self.blank, reason="Some of the graph's nodes or edges could not be read.")
        cycle = worst(cycles or [once])
        laps = {name: each.passes for group, each in zip(groups, cycles, strict=True) for name in group}
        visits = list(self._visits(laps, whole))
        first = next(node for name in (*(groups[0] if groups else ()), *steps) for node in whole.asking(name))
        calls = tools.reach.notes(first.link) if first.link else (first.note("the model call"),)
        ratio = max((ceil(len(group) / sum(bool(whole.asking(n)) for n in group)) for group in groups), default=1)
        counted = sum((each.passes or 0) * len(group) for group, each in zip(groups, cycles, strict=True))
        is_own = all(node.link for name in steps for node in whole.asking(name))
        cycle = replace(
            cycle, calls=calls, visits=tally(visits), has_tools=bool(groups), requests=0 if is_own else None
        )
        return Outcome(cycle, ratio, len(steps) - len(laps) + counted, visits)

    def _visits(self, laps: dict[str, int | None], drawing: Drawing) -> Iterator[Visit]:
        steps = self.chart.steps
        forks = self.chart.forks or drawing.forks or any(len(s.following) + len(s.routers) > 1 for s in steps.values())
        for name, step in steps.items():
            # Where branches run side by side, a step may run in every one of the graph's steps.
            period = 1 if forks else _shortest_cycle(name, drawing.successors)
            for place in (each.scope.place() for router in (step.own, *step.routers) for each in router.functions):
                yield Visit(place, None) if name in drawing.fanned else Visit(place, laps.get(name, 1), period)
            yield from (Visit(tool.scope.place(), None) for tool in step.tools)

    def _is_whole(self, drawing: Drawing) -> bool:
        """Whether every edge that was read joins steps that were read, and every step is entered."""
        reached = {name for targets in drawing.successors.values() for name in targets} | self.chart.entered
        return reached - {END} == set(self.chart.steps) or self.chart.by_class

    def _judged(self, names: list[str], whole: Drawing) -> Cycle:
        start = next((name for name in names if self._is_entered(name, names, whole)), names[0])
        heads = _heads(start, {name: [n for n in whole.successors[name] if n in names] for name in names})

        drawings: dict[int, Drawing] = {}

        def draw(builder: CallBuilder, root: Frame) -> Graph:
            assert isinstance(builder, Drawing)
            entries = builder.steps(self.chart, self.labels, names)
            for name in heads:
                entries[name].kind = "head"
            self.lost = _forget(builder)
            drawings[id(builder.nodes)] = builder
            _settle(builder.nodes)
            return Graph(entries[start], builder.nodes, starts=_starts(builder.nodes))

        cycle, judge = self.tools.judge(self.site.call.scope, draw, self.blank, Drawing)
        cycle = replace(cycle, repeats="agent", waits=(), remaining=None)
        shown = ", ".join(f"`{name}`" for name in names[:4]) + (" and more" if names[4:] else "")
        if cycle.verdict == "paced" and not judge.analysis.whole.having("wait"):
            return replace(cycle, verdict="unknown", reason=f"What ends the laps of {shown} could not be followed.")
        if cycle.verdict != "unbounded":
            return cycle
        if counting := self._counts_history(judge):
            reason = f"`{source(counting.syntax, 50)}` may end it, but what it counts could not be followed."
            return replace(self.blank, reason=reason, evidence=(counting.note("may be a limit"),))
        tested = {key for gauge in judge.analysis.gauges for key in gauge.trend.keys}
        if lost := next((node for node in self.lost if node.key in tested), None):
            reason = f"`{plain(lost.key)}` is changed but not returned by a node, so the graph forgets it."
            return replace(cycle, reason=reason, evidence=(lost.note("this change is lost"), *self._edges(names)))
        if cycle.fault == "leaky" and cycle.limit and _may_count(judge, drawings[id(judge.analysis.graph.nodes)]):
            reason = f"`{cycle.limit.measure}` is counted on some ways through a node, which may be all that go round."
            return replace(self.blank, reason=reason, evidence=cycle.evidence[:1])
        is_plain = cycle.fault not in ("leaky", "sentinel")
        reason = f"Nothing counts the laps of the cycle through {shown}." if is_plain else cycle.reason
        return replace(cycle, reason=reason, evidence=(*self._edges(names), *cycle.evidence))

    def _is_entered(self, name: str, names: list[str], whole: Drawing) -> bool:
        inside = {target for member in names for target in whole.successors[member]}
        outside = any(name in targets for source, targets in whole.successors.items() if source not in names)
        return outside or name == self.chart.start or name not in inside

    def _edges(self, names: list[str]) -> list[Note]:
        routers = [(name, router.written) for name in names for router in self.chart.steps[name].routers]
        return [scope.note(node, f"chooses what follows `{name}`") for name, (node, scope) in routers[:4]]

    def _counts_history(self, judge: Judge) -> Node | None:
        """A test of a count that may rise on every lap: one of some messages, or one that no drawn step writes."""
        for node in judge.runaway.having("test") if judge.runaway else ():
            test = node.syntax
            if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ORDERED):
                continue
            if getattr(test.comparators[0], "value", None) in (0, 1):
                continue
            unmoved = {key for key in node.frame.reads(test) if key.startswith(STATE)} - judge.analysis.states.written
            if any(words(key) & vocabulary.COUNTER and not words(key) & vocabulary.LIMIT for key in unmoved):
                return node
            written: list[ast.AST] = [test]
            for _ in range(2):
                reads = [read for part in written for _, read in variables(part) if isinstance(read, ast.Name)]
                written += [
                    value for read in reads for value, _ in assigned(self.tools.inference, read, node.frame.scope)
                ]
            for part in (each for whole in written for each in walk(whole)):
                if isinstance(part, ast.comprehension) or (isinstance(part, ast.Call) and last_name(part) == "count"):
                    return node
        return None


def _may_count(judge: Judge, drawing: Drawing) -> bool:
    """Whether a limit leaks only by a branch that skips its count. A router often tests the same thing again."""
    analysis = judge.analysis
    moves = {node for gauge in live_limits(analysis) for node in gauge.trend.progress}
    counting = {drawing.entries[name] for name, nodes in drawing.drawn.items() if not moves.isdisjoint(nodes)}
    if analysis.runaway(lambda node, label: node not in counting and label != "unlikely" and node.kind != "wait"):
        return False
    region = analysis.runaway(lambda node, label: label not in ("raise", "unlikely") and node.kind != "wait")
    tests = {gauge.test for gauge in live_limits(analysis)}
    return region is not None and not region.cycles(lambda node, _: node not in tests)


def _shortest_cycle(name: str, successors: dict[str, list[str]]) -> int:
    reached = {name}
    for length in range(1, len(successors) + 1):
        reached = {target for source in reached for target in successors[source]}
        if name in reached:
            return length
    return 1


def _heads(start: str, successors: dict[str, list[str]]) -> set[str]:
    """Steps of which every cycle passes one."""
    heads = {start}
    while groups := list(strong_components({name: out for name, out in successors.items() if name not in heads})):
        heads.update(max(sorted(group), key=lambda name: len(successors[name])) for group in groups)
    return heads


def _forget(drawing: Drawing) -> list[Node]:
    """A count that only lost changes move starts afresh each time."""
    lost = set(drawing.lost)
    kept = {node.key for node in drawing.nodes if node.kind == "write" and node not in lost}
    counts = [node for node in drawing.lost if node.change == "add" or isinstance(node.value, ast.BinOp)]
    forgotten = [node for node in counts if node.key not in kept]
    for node in forgotten:
        zero = ast.copy_location(ast.Constant(0), node.syntax)
        reset = Node("write", node.syntax, node.frame, node.edges, node.key, "set", zero)
        node.edges = [(reset, "")]
        drawing.nodes.append(reset)
    return forgotten


def _settle(nodes: list[Node]) -> None:
    """A step reads its settings afresh on every lap, which does not make them change."""
    for _ in range(2):
        writes = Counter(node.key for node in nodes if node.kind == "write")
        for node in nodes:
            if node.kind == "write" and node.value and "." not in node.key and words(plain(node.key)) & _SETTINGS:
                reads = [prefix for key in node.frame.reads(node.value) for prefix in prefixes(key)]
                if node.change == "set" and not any(read in writes for read in reads) and not _asks(node):
                    node.kind, node.key = "join", ""


def _asks(write: Node) -> bool:
    return any(isinstance(part, ast.Await) or last_name(part) == "invoke" for part in walk(write.value or write.syntax))


def _starts(nodes: list[Node]) -> dict[str, tuple[Value, ...]]:
    """A run's input is taken to start the state's rising counts, and their copies, at nothing."""
    writes = [node for node in nodes if node.kind == "write"]
    falling = {
        n.key for n in writes if n.change in ("subtract", "shrink") or isinstance(getattr(n.value, "op", 0), ast.Sub)
    }
    keys = {node.key for node in writes if node.key.startswith(STATE)} - falling
    keys |= {node.key for node in writes if node.copied in keys}
    return dict.fromkeys(keys, (Value(0),))
