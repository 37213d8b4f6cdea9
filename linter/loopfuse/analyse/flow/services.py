"""Loops that are meant to run on: those that neither the model's answer nor a success can end."""

import ast

from loopfuse.analyse.flow.doubts import Doubt
from loopfuse.analyse.flow.graph import Label, Node, plain
from loopfuse.analyse.flow.measures import Gauge
from loopfuse.analyse.flow.memory import keeps_a_transcript
from loopfuse.analyse.flow.regions import Region, reachable
from loopfuse.analyse.flow.suspects import named
from loopfuse.analyse.flow.termination import Termination
from loopfuse.analyse.reach import Reach
from loopfuse.analyse.syntax import arguments, contains, last_name, source, words
from loopfuse.analyse.values import number
from loopfuse.catalog import vocabulary

_NEAR = 4
_SHORT_SLEEP = 10


def _succeeds(_: Node, label: Label) -> bool:
    return label not in ("raise", "unlikely")


def _paced(node: Node, reason: str) -> Doubt:
    return Doubt(reason, node.note("it waits here"), True)


class Service:
    """`runaway` is a region that no limit or wait covers."""

    def __init__(self, analysis: Termination, runaway: Region, limits: list[Gauge]) -> None:
        self.analysis, self.runaway, self.limits = analysis, runaway, limits
        self.whole = next(each for each in analysis.whole.cycles() if each.members & runaway.members)
        finishing, limit_tests = self._finishing(), {gauge.test for gauge in limits}
        self.exits = [node for node, _, target in self.whole.exits() if target in finishing and node not in limit_tests]

    def doubt(self, reach: Reach) -> Doubt | None:
        if self.analysis.states.is_blurred and (prompt := self._prompt()):
            return Doubt("It has too many flags to tell whether every pass waits.", prompt.note("it waits here"))
        if any(map(self._is_up_to_the_model, self.exits)):
            return None
        if waits := self.whole.having("wait"):
            # The model keeps it going if its answer is what chooses between waiting and going on at once.
            choices = (node for node, _, target in self.runaway.exits() if target in self.whole.members)
            if any(node.kind != "call" and self._is_up_to_the_model(node) for node in choices):
                return None
            return _paced(waits[0], f"It serves {waits[0].label}, and nothing that the model says keeps it going.")
        if any(not gauge.trend.setbacks for gauge in self.limits) or not self.whole.cycles(_succeeds):
            return None
        tests = [node for node in self.exits if node.kind in ("test", "iterate")]
        runs_on = all(named(node.syntax) & vocabulary.STOP_FLAG for node in tests)
        return (self._pace(reach) if runs_on else None) or self._distance(reach)

    def _prompt(self) -> Node | None:
        """A wait in the loop itself whose answer is sent to the model."""
        own = [node for node in self.analysis.graph.nodes if node.frame.depth == 0]
        sent = {key for node in own if node.kind in ("request", "join") for key in node.reads}
        values = [node.value for node in own if node.key in sent and node.value]
        return next((n for n in own if n.kind == "wait" and any(contains(value, n.syntax) for value in values)), None)

    def _is_up_to_the_model(self, node: Node) -> bool:
        if node.kind == "test" and isinstance(node.syntax, ast.Call) and words(node.called) & vocabulary.FETCH:
            return False  # such as `while process_queue():`, which says whether there was work
        taint = self.analysis.taint
        # A helper that is given the model's answer decides by it.
        calls = [
            (frame.call, frame.caller)
            for frame in node.frame.outward()
            if frame.caller and isinstance(frame.call, ast.Call)
        ]
        is_given = any(taint.in_expression(given, caller) for call, caller in calls for given in arguments(call))
        return node.kind == "request" or (node.kind != "wait" and (taint.decides(node) or is_given))

    def _pace(self, reach: Reach) -> Doubt | None:
        region, analysis = self.runaway, self.analysis
        fetches = [node for node in region.having("call", "join") if self._fetches_work(node)]
        if fetches and not region.cycles(lambda node, _: node not in fetches) and not self._feeds_itself():
            return _paced(fetches[0], f"Each pass needs new work from `{source(fetches[0].syntax, 50)}`.")
        sleeps = region.having("sleep")
        if sleeps and not region.cycles(lambda node, label: node.kind != "sleep" and _succeeds(node, label)):
            has_a_cap = any(
                analysis.switched_off(each, by_guard=True) for each in analysis.gauges if each.trend.progress
            )
            if not ((has_a_cap or self._feeds_itself()) and all(map(_is_short, sleeps))):
                return _paced(sleeps[0], "It runs on a schedule, and nothing that the model says keeps it going.")
        yields = [node for node in region.having("yield") if node.frame.depth == 0]
        links = (
            reach.link(n.syntax, n.frame.scope) for n in region.having("request", "join") if type(n.syntax) is ast.Call
        )
        if yields and not self._feeds_itself() and not any(link and keeps_a_transcript(reach, link) for link in links):
            return _paced(yields[0], "It is an endless generator, which makes an item only when its consumer asks.")
        return None

    def _distance(self, reach: Reach) -> Doubt | None:
        """A model so far off that whatever ends or paces the loop may lie on the way."""
        requests = [node for node in self.runaway.having("request") if node.link]
        ways = [(node.frame.depth, reach.way_down(node.link)) for node in requests if node.link]
        is_distant = all(depth + len(way) > _NEAR or any(link.handed for link in way[1:]) for depth, way in ways)
        is_fixed = bool(self.exits) and all(map(self._is_fixed, self.exits))
        if not ways or not is_distant or is_fixed or self._feeds_itself():
            return None
        if any(self.analysis.switched_off(each, by_guard=True) for each in self.analysis.gauges if each.trend.progress):
            return None
        reason = "Nothing shows that the model keeps it going, and it may end or wait on the long way to the model."
        return Doubt(reason, requests[0].note("the way to the model"))

    def _is_fixed(self, test: Node) -> bool:
        """Whether a test reads only local variables that the loop never touches."""
        calls = [part for part in ast.walk(test.syntax) if isinstance(part, ast.Call) and last_name(part) != "len"]
        is_local = all("." not in key and plain(key) in test.frame.scope.contents.bindings for key in test.reads)
        return test.kind == "test" and is_local and not calls and self.analysis.states.written.isdisjoint(test.reads)

    def _fetches_work(self, node: Node) -> bool:
        if node.frame.depth > 1 or not isinstance(node.syntax, ast.Call) or self.analysis.taint.decides(node):
            return False
        called = words(node.called)
        return bool(called & (vocabulary.FETCH | {"get", "wait"}) and called & vocabulary.WORK)

    def _finishing(self) -> set[int]:
        """The states outside the cycle that lead to an ordinary end or to rest, not to an exception."""
        states, inside = self.analysis.states, self.whole.members
        before: dict[int, list[int]] = {}
        for state, edges in enumerate(states.edges):
            for target, _ in edges if state not in inside else ():
                before.setdefault(target, []).append(state)
        ends = (
            state for state, node in enumerate(states.nodes) if node.kind in ("done", "wait") and state not in inside
        )
        return reachable(ends, lambda state: before.get(state, ()))

    def _feeds_itself(self) -> bool:
        """Whether the model is sent what it said before."""
        taint, writes = self.analysis.taint, self.analysis.measures.writes
        return any(
            write.change != "set" or write.frame.depth == 0
            for node in self.runaway.having("request")
            for given in (arguments(node.syntax) if isinstance(node.syntax, ast.Call) else ())
            for key in node.frame.reads(given)
            if taint.holds(key)
            for write in writes.get(key, ())
        )


def _is_short(sleep: Node) -> bool:
    given = getattr(sleep.syntax, "args", None)
    seconds = number(sleep.frame.reader.value(given[0])) if given else None
    return seconds is not None and seconds < _SHORT_SLEEP
