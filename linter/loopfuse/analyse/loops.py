"""Verdicts on the `while` and `for` loops that reach a model."""

import ast
import math
from dataclasses import replace

from loopfuse.analyse.consumers import capped_by_consumers
from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.graph import Frame, Graph
from loopfuse.analyse.iterables import For, Iterated, counter, fixed_size, iterated
from loopfuse.analyse.jobs import job_of
from loopfuse.analyse.limits import can_be_read_before, switched_off
from loopfuse.analyse.reach import Link
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import Loop, end, source, spelling, start, variables, words
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.values import UNKNOWN, Value, is_endless, number
from loopfuse.catalog import vocabulary
from loopfuse.model.cycles import Cycle, Limit


def repeated_links(tools: Tools, loop: Loop, scope: Scope) -> list[Link]:
    """The calls that reach a model on each pass, a model's before a poll."""
    first, last = start(loop.test if isinstance(loop, ast.While) else loop.body[0]), end(loop.body[-1])
    links = [link for link in tools.reach.within(loop, scope) if first <= start(link.call) < last]
    return sorted(links, key=lambda link: (tools.reach.only_polls(link), not link.request))


def loop_cycles(tools: Tools, scope: Scope) -> list[Cycle]:
    repeating = ((loop, repeated_links(tools, loop, scope)) for loop in scope.contents.loops)
    return [cycle for loop, links in repeating if links and (cycle := _Loop(tools, loop, scope, links).verdict())]


def judge_loop(tools: Tools, loop: Loop, reader: Reader) -> Cycle | None:
    """The verdict with the values that one caller gives."""
    links = repeated_links(tools, loop, reader.scope)
    return _Loop(tools, loop, reader.scope, links, reader).verdict() if links else None


class _Loop:
    def __init__(self, tools: Tools, loop: Loop, scope: Scope, links: list[Link], reader: Reader | None = None) -> None:
        self.tools, self.loop, self.scope, self.links = tools, loop, scope, links
        self.reader = reader or tools.defaults.reader(scope)
        calls = tools.reach.notes(links[0])
        self.blank = Cycle(scope.place(loop), "loop", scope.qualified_name, "unknown", "", calls=calls)

    def verdict(self) -> Cycle | None:
        loop, tools = self.loop, self.tools
        if tools.reach.only_polls(self.links[0]):
            if not self._watches_status():
                return None
            self.blank = replace(self.blank, repeats="poll")
        cycle = self._judged() if isinstance(loop, ast.While) else self._for(loop)
        if cycle is None:
            return None
        if cycle.repeats == "poll":
            cycle = replace(cycle, job=job_of(tools, self.links, loop))
        if cycle.verdict in ("unbounded", "unknown"):
            enclosing = tools.enclosing
            cycle = enclosing.guarded(loop, self.scope, cycle) or enclosing.timed(loop, self.scope, cycle) or cycle
        if cycle.verdict == "unbounded":
            return capped_by_consumers(tools.inference, loop, self.scope, cycle) or cycle
        return cycle

    def _watches_status(self) -> bool:
        """Whether a loop waits for a job, as against paging through a listing."""
        named = words(ast.unparse(self.loop))
        return "sleep" in named or (bool(named & vocabulary.STATUS) and not named & {"more", "page", "cursor", "after"})

    def _judged(self) -> Cycle:
        return self.tools.judge(self.scope, self._draw, self.blank, reader=self.reader)[0]

    def _draw(self, builder: CallBuilder, root: Frame) -> Graph:
        loop, context = self.loop, builder.leaving(root)
        head = builder.node("head", loop, root)
        graph = Graph(head, builder.nodes, loop)
        body = builder.loop_body(loop, head, builder.done, context)
        if isinstance(loop, ast.While):
            head.edges = [(builder.branch(loop.test, body, builder.done, context), "")]
            return graph
        over = iterated(loop, self.reader)
        counted, first = counter(loop, over, self.reader) or (None, None)
        if counted and (key := root.key(counted)):
            body = builder.write(key, counted, ast.copy_location(ast.Constant(1), counted), body, context, "add")
            graph.starts[key] = UNKNOWN if first is None else (Value(first - 1),)
        else:
            body = builder.bind(loop.target, loop.iter, body, context)
        if over.kind == "refilled":
            body = builder.write(root.key(over.node), loop.iter, None, body, context, "shrink")
            body = builder.branch(over.node, body, builder.done, context)
        head.edges = [(body, "")]
        return graph

    def _for(self, loop: For) -> Cycle | None:
        over = iterated(loop, self.reader)
        shown = source(over.node, 50)
        if over.stop and isinstance(over.node, ast.Call):
            return (
                self._range(over.node, over.stop) if over.kind == "range" else self._limited(over.stop, over.node, True)
            )
        if over.kind in ("endless", "refilled"):
            return self._endless(over)
        if over.kind == "outside":
            return replace(self.blank, verdict="paced", reason=f"Each pass waits for the next item of `{shown}`.")
        if over.kind == "retrier":
            return None  # judged with the retry libraries
        size = fixed_size(over.node, self.reader)
        limit = Limit("the position", f"len({shown})", "steps", size, self.scope.place(over.node))
        reason = f"It makes one pass for each item of `{shown}`."
        return replace(self.blank, verdict="bounded", reason=reason, limit=limit, passes=size)

    def _endless(self, over: Iterated) -> Cycle:
        cycle = self._judged()
        for _, read in variables(over.choice) if over.choice and cycle.verdict == "unbounded" else ():
            for value in self.reader.value(read):
                if value.origin and (not value.constant or (value.is_number and value.constant < 0)):
                    return self._off(cycle, read, value, over.node)
        return cycle

    def _range(self, call: ast.Call, stop: ast.expr) -> Cycle:
        cycle = self._limited(stop, call, blank_is_endless=False)
        if cycle.verdict != "bounded" or len(call.args) == 1 or not cycle.limit:
            return cycle
        first, last, step = (number(self.reader.value(given)) for given in [*call.args, ast.Constant(1)][:3])
        passes = None if first is None or last is None or not step else max(0, math.ceil((last - first) / step))
        limit = replace(cycle.limit, expression=f"len({ast.unparse(call)})", value=passes)
        return replace(cycle, limit=limit, passes=passes)

    def _limited(self, stop: ast.expr, call: ast.expr, blank_is_endless: bool) -> Cycle:
        values = self.reader.value(stop)
        for value in values:
            if is_endless(value) or (blank_is_endless and value.constant is None):
                cycle = self._judged()
                settings = [read for _, read in variables(stop) if not spelling(read).startswith(("sys.", "math."))]
                if cycle.verdict != "unbounded" or not settings:
                    return cycle
                blank = [each for each in self.reader.value(settings[0]) if each.origin and not each.constant]
                return self._off(cycle, settings[0], blank[0] if blank else value, call)
        most = number(tuple(value for value in values if value.constant is not None))
        origin = next(
            (value.origin for value in values if value.origin and value.constant == most), Expr(stop, self.scope)
        )
        in_scope = can_be_read_before(stop, self.loop, self.scope)
        limit = Limit(
            source(getattr(self.loop, "target", call)),
            ast.unparse(stop),
            "steps",
            most,
            origin.scope.place(origin.node),
            in_scope,
        )
        passes = None if most is None else max(0, int(most))
        reason = f"`{source(call, 60)}` counts the passes."
        return replace(self.blank, verdict="bounded", reason=reason, limit=limit, passes=passes)

    def _off(self, cycle: Cycle, setting: ast.expr, value: Value, iterated: ast.expr) -> Cycle:
        in_scope = can_be_read_before(setting, self.loop, self.scope)
        limit = Limit("the pass", ast.unparse(setting), "steps", None, self.scope.place(setting), in_scope)
        return switched_off(
            cycle, limit, value, self.scope.note(iterated, f"so `{source(iterated, 50)}` never runs out")
        )
