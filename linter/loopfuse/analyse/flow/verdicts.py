"""Turns the outcome of the search for a limit into a verdict, with its reason."""

import ast
from dataclasses import replace
from functools import cached_property
from typing import Literal

from loopfuse.analyse.flow import diagnosis, doubts
from loopfuse.analyse.flow.buried import buried_limit
from loopfuse.analyse.flow.callees import Callees
from loopfuse.analyse.flow.graph import Graph, Label, Node, plain
from loopfuse.analyse.flow.measures import Gauge
from loopfuse.analyse.flow.memory import keeps_a_transcript
from loopfuse.analyse.flow.passes import most_passes
from loopfuse.analyse.flow.regions import Region
from loopfuse.analyse.flow.services import Service
from loopfuse.analyse.flow.setbacks import puts_back
from loopfuse.analyse.flow.termination import GaveUp, Keep, Termination
from loopfuse.analyse.syntax import arguments, source, words
from loopfuse.catalog import vocabulary
from loopfuse.model.cycles import Cycle, Verdict

_Runaway = tuple[Region, list[Gauge]]  # with the limits that fail to cover it


class Judge:
    """Judges one graph. `blank` is the cycle's place and shape, which the result keeps."""

    def __init__(self, graph: Graph, callees: Callees, blank: Cycle) -> None:
        self.analysis = Termination(graph)
        self.callees = callees
        self.reach = callees.reach
        self._given = blank
        self.runaway: Region | None = None

    @cached_property
    def blank(self) -> Cycle:
        return replace(self._given, repeats=self._repeats())

    def settled(self) -> Cycle | None:
        """The verdict, if it rests on a wait or on local variables alone, which no callee can set back."""
        cycle = self._first_look
        if not isinstance(cycle, Cycle):
            return None
        is_local = not any("." in key for gauge in self.analysis.used for key in gauge.trend.keys)
        return cycle if cycle.verdict == "paced" or (cycle.verdict == "bounded" and is_local) else None

    def verdict(self) -> Cycle:
        cycle = self._first_look
        return cycle if isinstance(cycle, Cycle) else self._diagnosed(*cycle)

    @cached_property
    def _first_look(self) -> Cycle | _Runaway:
        try:
            return self._verdict()
        except GaveUp:
            return replace(self.blank, verdict="unknown", reason="Too many limits interact here to follow them all.")

    def _verdict(self) -> Cycle | _Runaway:
        analysis = self.analysis
        limits = diagnosis.live_limits(analysis)

        def feasible(node: Node, label: Label) -> bool:
            # With no limit in sight, every handler that goes round counts. Against a limit, only solid evidence does.
            return node.kind != "guard" and (not limits or analysis.is_likely(node, label))

        region = analysis.runaway(feasible)
        if region is None:
            return self._swallowed() or self._bounded()
        if waits := analysis.whole.having("wait"):

            def unattended(node: Node, label: Label) -> bool:
                return node.kind != "wait" and feasible(node, label)

            region = analysis.runaway(unattended)
            if region is None:
                cycle = self._paced(waits[0], f"Each pass waits for {waits[0].label}.")
                # A counter may allow several passes between one wait and the next.
                return replace(cycle, waits=(cycle.evidence[0].place,)) if analysis.whole.cycles(unattended) else cycle
            return self._judge_runaway(region, unattended, limits)
        return self._judge_runaway(region, feasible, limits)

    def _judge_runaway(self, region: Region, keep: Keep, limits: list[Gauge]) -> Cycle | _Runaway:
        analysis, is_loop = self.analysis, self._given.shape == "loop"
        self.runaway = region
        doubt = (
            doubts.unfollowed_exit(analysis, keep, is_loop)
            or doubts.withdrawn_tools(analysis)
            or doubts.unsure_leak(
                [gauge for gauge in limits if gauge.test in region.nodes or gauge.test.frame.is_one_of_several]
            )
            or (Service(analysis, region, limits).doubt(self.reach) if is_loop else None)
        )
        return self._doubted(doubt) if doubt else (region, limits)

    def _doubted(self, doubt: doubts.Doubt) -> Cycle:
        verdict: Verdict = "paced" if doubt.is_pacing else "unknown"
        return replace(self.blank, verdict=verdict, reason=doubt.reason, evidence=(doubt.evidence,))

    def _diagnosed(self, region: Region, limits: list[Gauge]) -> Cycle:
        analysis, defaults = self.analysis, self.analysis.graph.head.frame.reader.defaults
        if self.blank.repeats == "agent" and (doubt := buried_limit(analysis, self.callees, defaults)):
            return self._doubted(doubt)
        cycle = diagnosis.unbounded(analysis, region, limits, self.blank)
        return replace(
            cycle,
            waits=diagnosis.new_requests(self.analysis),
            remaining=diagnosis.work_left(self.analysis, limits),
            requeues=any(puts_back(node, analysis.measures.writes, analysis.taint) for node in region.having("write")),
            other_limits=diagnosis.other_limits(self.analysis, limits, cycle.limit),
        )

    def _paced(self, node: Node, reason: str) -> Cycle:
        return replace(self.blank, verdict="paced", reason=reason, evidence=(node.note("it waits here"),))

    def _bounded(self) -> Cycle:
        analysis = self.analysis
        if guards := analysis.whole.having("guard"):
            reason = f"Every pass calls the guard `{source(guards[0].syntax, 50)}`."
            return replace(self.blank, verdict="bounded", reason=reason, evidence=(guards[0].note("the guard"),))
        if not analysis.used and not analysis.whole.having("request"):
            return replace(
                self.blank, verdict="unknown", reason="No way to its model call was found with the defaults."
            )
        passes = most_passes(analysis)
        if not analysis.used:
            once = (passes or 0) <= 1
            reason = "With the defaults, no pass that calls a model is followed by another." if once else _FLAGS
            return replace(self.blank, verdict="bounded", reason=reason, passes=passes)
        gauges = list({gauge.test: gauge for gauge in analysis.used}.values())
        gauges = [gauge for gauge in gauges if diagnosis.can_stop(analysis, gauge)] or gauges
        proofs = [diagnosis.movement(analysis, gauge) for gauge in gauges[:3]]
        evidence = [note for gauge in gauges[:3] for note in diagnosis.proof_notes(analysis, gauge)]
        return replace(
            self.blank,
            verdict="bounded",
            reason=f"On every way round, {', or '.join(dict.fromkeys(proofs))}.",
            evidence=tuple(dict.fromkeys(evidence)),
            limit=diagnosis.describe(analysis, gauges[0]),
            passes=passes,
        )

    def _swallowed(self) -> Cycle | None:
        """A limit whose exception is caught stops the calls, but leaves the loop spinning with no way out."""
        return next(filter(None, map(self._spins_past, dict.fromkeys(self.analysis.used))), None)

    def _spins_past(self, gauge: Gauge) -> Cycle | None:
        def is_open(node: Node, label: Label) -> bool:
            return (node, label) != (gauge.test, gauge.within) and label != "unlikely"

        for region in self.analysis.whole.cycles(is_open, "jump"):
            is_caught = any(isinstance(node.syntax, ast.ExceptHandler) for node in region.having("jump"))
            is_stuck = not any(is_open(node, label) for node, label, _ in region.exits())
            if is_caught and is_stuck and gauge.test in region.nodes and not region.having("wait"):
                return diagnosis.swallowed(self.analysis, region, gauge, self.blank)
        return None

    def _is_request(self, call: ast.Call) -> bool:
        link = self.reach.link(call, self.analysis.graph.head.frame.scope)
        return bool(link and link.request)

    def _repeats(self) -> Literal["agent", "retry", "poll"]:
        analysis = self.analysis
        regions = analysis.whole.cycles()
        requests = [node for region in regions for node in region.having("request")]
        polls = {node for node in requests if node.link and self.reach.only_polls(node.link)}
        is_watching = polls == set(requests) or any(node.frame.depth == 0 for node in polls)
        if polls and is_watching and analysis.whole.cycles(lambda node, _: node.kind != "request" or node in polls):
            return "poll"
        succeeding = analysis.whole.cycles(
            lambda node, label: label not in ("raise", "unlikely") and not isinstance(node.syntax, ast.Raise)
        )
        if regions and not succeeding:
            jumps = (node.syntax for region in regions for node in region.having("jump"))
            return "agent" if any(map(_catches_a_next_step, jumps)) else "retry"
        # The same request, sent again because its answer would not do.
        own = [node for node in analysis.graph.nodes if node.frame.depth == 0]
        asked = [
            node.syntax
            for node in own
            if isinstance(node.syntax, ast.Call) and self.reach.link(node.syntax, node.frame.scope)
        ]
        frame = analysis.graph.head.frame
        inputs = {key for call in asked for given in arguments(call) for key in frame.reads(given)}
        named = words(
            " ".join(
                source(node.syntax, 200)
                for node in own
                if node.kind in ("test", "call", "join") and isinstance(node.syntax, ast.expr)
            )
        )
        # A helper that is handed the transcript may well add to it.
        is_handed = bool(
            words(" ".join(map(plain, inputs))) & vocabulary.TRANSCRIPT and not all(map(self._is_request, asked))
        ) or any(keeps_a_transcript(self.reach, link) for call in asked if (link := self.reach.link(call, frame.scope)))
        same = (
            bool(inputs)
            and not inputs & analysis.states.written
            and not (is_handed and not named & {"json", "parse", "valid", "validate"})
        )
        return "retry" if same and named & vocabulary.CHECKING and not named & vocabulary.ACTING else "agent"


def _catches_a_next_step(node: ast.AST) -> bool:
    """Whether a handler is for an exception that is no failure, such as `ToolCallRequested`."""
    caught = words(source(node.type, 200)) if isinstance(node, ast.ExceptHandler) and node.type else frozenset()
    return bool(caught & (vocabulary.ACTING | {"continue", "handoff"})) and not caught & vocabulary.FAILURE


_FLAGS = "Each way round sets a flag that closes it."
