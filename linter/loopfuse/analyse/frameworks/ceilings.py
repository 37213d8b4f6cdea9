"""The limit that is in force for one run of a framework's object."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.graph import Frame, Graph
from loopfuse.analyse.frameworks.options import Reading
from loopfuse.analyse.frameworks.sites import Site, Sites, Use
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import contains, last_name, source, walk
from loopfuse.analyse.values import Value
from loopfuse.catalog.frameworks import PIPED_LIMIT, USELESS, Knob
from loopfuse.model.cycles import Cycle, Limit
from loopfuse.model.places import Note


class Ceiling(NamedTuple):
    cycle: Cycle
    run: Use | None  # None stands for the runs of an object that the project only exports
    reading: Reading | None = None  # the option that decides; None where the framework's default does
    intended: float = 0  # a limit that the author wrote where it has no effect


class Ceilings:
    def __init__(self, sites: Sites, site: Site, blank: Cycle) -> None:
        self.sites, self.site, self.framework, self.blank = sites, site, site.framework, blank
        self.tools = sites.tools

    def readings(self, knobs: tuple[Knob, ...], run: Use | None) -> Iterator[Reading]:
        for knob in knobs:
            for call in self._calls(knob, run):
                if (reading := self.sites.options.read(call, knob)).state != "absent":
                    yield reading

    def _calls(self, knob: Knob, run: Use | None) -> list[Expr]:
        if knob.on in ("build", "run"):
            return [self.site.call] if knob.on == "build" else [run.call] if run else []
        if run and run.chain and knob.on.startswith("with_"):  # it returns a changed copy
            return [call for call in run.chain if isinstance(call.node, ast.Call) and last_name(call.node) == knob.on]
        return [use.call for use in self.sites.calls_on(self.site, knob.on)]

    def of(self, run: Use | None) -> Ceiling:
        main = list(self.readings(self.framework.limit, run))
        caps = list(self.readings(self.framework.caps, run))
        # What a caller might pass counts only where the project sets nothing itself.
        decisive = next((reading for reading in main if reading.state != "hidden"), None)
        default = self.framework.default
        if run and any(isinstance(link.node, ast.BinOp) for link in run.chain) and self.framework.fix == "chain":
            decisive = decisive if decisive and decisive.knob.on == "run" else None
            default = PIPED_LIMIT
        live = [reading for reading in (decisive, *caps) if reading and reading.state == "on"]
        cap = next((reading.limit() for reading in live if reading.knob.unit in ("tokens", "usd")), None)
        blank = replace(self.blank, spend_cap=cap)
        by_default = decisive is None and default is not None and default < USELESS
        counts = [reading for reading in live if reading.knob.unit == "steps"]
        if counts or (live and not by_default):
            best = min(counts or live, key=lambda reading: reading.amount or USELESS)
            passes = max(0, int(best.amount)) if counts and best.amount is not None else None
            cycle = replace(blank, verdict="bounded", reason=best.sentence(), evidence=best.notes())
            return Ceiling(replace(cycle, limit=best.limit(), passes=passes), run, best)
        if by_default and default is not None:
            return Ceiling(self._by_default(blank, default), run)
        if run and (cut := self.cut_short(run)):
            return Ceiling(cut, run)
        if hidden := next((r for r in (*(main if not decisive else ()), *caps) if r.state == "hidden"), None):
            return Ceiling(replace(blank, reason=hidden.sentence(), evidence=hidden.notes()), run, hidden)
        if decisive:
            cycle = replace(blank, verdict="unbounded", reason=decisive.sentence(), evidence=decisive.notes())
            return Ceiling(replace(cycle, limit=decisive.limit()), run, decisive)
        return self._unlimited(run)

    def _name(self) -> str:
        return Reading("absent", self.framework.limit[-1]).name

    def _by_default(self, blank: Cycle, default: int) -> Cycle:
        unit = self.framework.limit[-1].unit
        limit = Limit(self._name(), str(default), unit, default, blank.place)
        reason = f"`{self._name()}` is {default} by default."
        return replace(
            blank, verdict="bounded", reason=reason, limit=limit, passes=default if unit == "steps" else None
        )

    def _unlimited(self, run: Use | None) -> Ceiling:
        framework = self.framework
        for knob, effect in framework.decoys:
            for reading in self.readings((knob,), run):
                if reading.state == "on" and reading.written:
                    note = reading.written.scope.note(reading.written.node, "this is no limit")
                    cycle = replace(self.blank, verdict="unbounded", reason=f"`{reading.name}` {effect}.")
                    return Ceiling(replace(cycle, evidence=(note,)), run, None, reading.amount or 0)
        if not framework.limit:
            reason = f"{framework.library} has no limit on the model calls of a run."
        elif framework.default is None:
            reason = f"`{self._name()}` is not set, and there is no limit by default."
        else:
            reason = f"`{self._name()}` is not set, and is {framework.default:,} by default."
        return Ceiling(replace(self.blank, verdict="unbounded", reason=reason), run)

    def cut_short(self, run: Use) -> Cycle | None:
        """A guard or timeout round the run, or a count in the loop that consumes it."""
        node, scope = run.call
        enclosing = self.tools.enclosing
        loops = [
            loop
            for loop in scope.contents.loops
            if not isinstance(loop, ast.While) and (contains(loop.iter, node) or self._consumes(loop.iter, run.call))
        ]
        for around in (node, *loops):
            if found := enclosing.guarded(around, scope, self.blank) or enclosing.timed(around, scope, self.blank):
                return replace(found, requests=found.passes)
        return next(filter(None, (self._counted(loop, run.call) for loop in loops)), None)

    def _consumes(self, iterated: ast.expr, run: Expr) -> bool:
        inner = iterated.args[0] if isinstance(iterated, ast.Call) and last_name(iterated) == "enumerate" else iterated
        return isinstance(inner, ast.Name) and run in self.sites.origins.of(inner, run.scope)

    def _counted(self, loop: ast.For | ast.AsyncFor, run: Expr) -> Cycle | None:
        if not any(isinstance(part, (ast.Break, ast.Return, ast.Raise)) for part in walk(loop)):
            return None

        def draw(builder: CallBuilder, root: Frame) -> Graph:
            context, head = builder.leaving(root), builder.node("head", loop, root)
            graph = Graph(head, builder.nodes, loop)
            body = builder.loop_body(loop, head, builder.done, context)
            target: ast.expr = loop.target
            if last_name(loop.iter) == "enumerate" and isinstance(target, ast.Tuple):
                counter, target = target.elts[0], target.elts[-1]
                one = ast.copy_location(ast.Constant(1), counter)
                body = builder.write(root.key(counter), counter, one, body, context, "add")
                graph.starts[root.key(counter) or ""] = (Value(-1),)
            body = builder.bind(target, loop.iter, body, context)
            head.edges = [(builder.node("request", loop.iter, root, body), "")]
            return graph

        cycle = self.tools.judge(run.scope, draw, self.blank)[0]
        # A count of only some kinds of event may still cover every lap.
        if cycle.fault == "leaky" or (cycle.verdict == "unbounded" and "limits only some" in cycle.reason):
            reason = f"The loop over `{source(loop.iter, 50)}` counts some of its events, which may end it."
            return replace(self.blank, reason=reason, evidence=(run.scope.note(loop, "may be a limit"),))
        return replace(cycle, repeats="agent") if cycle.verdict in ("bounded", "unknown") and cycle.evidence else None

    def stray(self) -> Note | None:
        """A limit on a run whose object could not be traced, and so may be this one."""
        for knob in (*self.framework.limit, *self.framework.caps):
            steps = knob.path.split(".")
            if knob.on == "build" or not self.sites.options.mention(steps[-1], self.site.call):
                continue
            for method in self.framework.runs.split() if knob.on == "run" else [knob.on]:
                for call, receiver in self.sites.receivers(method):
                    is_stray = not call.scope.module.is_test and not self.sites.sites_of([receiver])
                    if is_stray and (reading := self.sites.options.read(call, knob)).state in ("on", "hidden"):
                        return reading.notes()[0]
        return None
