"""Verdicts on the `while` and `for` loops that reach a model."""

import ast
import math
from collections.abc import Iterator
from dataclasses import replace

from loopfuse.analyse.defaults import Reader
from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.graph import Frame, Graph
from loopfuse.analyse.jobs import job_of
from loopfuse.analyse.limits import can_be_read_before, switched_off
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import Loop, contains, last_name, source, spelling, variable, variables, words
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.tracing import assigned
from loopfuse.analyse.values import Value, is_endless, number, truth
from loopfuse.catalog import python, vocabulary, waiting
from loopfuse.model.cycles import Cycle, Limit

_WRAPPERS = frozenset({"enumerate", "tqdm", "list", "reversed", "sorted", "track"})


def repeated_links(tools: Tools, loop: Loop, scope: Scope) -> list[Link]:
    """The calls that reach a model on each pass, a model's before a poll."""
    parts: list[ast.AST] = [loop.test, *loop.body] if isinstance(loop, ast.While) else [*loop.body]
    links = [link for link in tools.reach.within(loop, scope) if any(contains(part, link.call) for part in parts)]
    return sorted(links, key=lambda link: (tools.reach.only_polls(link), not link.request))


def loop_cycles(tools: Tools) -> Iterator[Cycle]:
    for scope in list(tools.reach.links):
        for loop in scope.contents.loops:
            links = repeated_links(tools, loop, scope)
            if links and (cycle := _Loop(tools, loop, scope, links).verdict()):
                yield cycle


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
            return enclosing.guarded(loop, self.scope, cycle) or enclosing.timed(loop, self.scope, cycle) or cycle
        return cycle

    def _watches_status(self) -> bool:
        """Whether a loop waits for a job, as against paging through a listing."""
        lines = self.scope.module.lines[self.loop.lineno - 1 : self.loop.end_lineno]
        named = words(" ".join(lines))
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
        counter = (
            loop.target.elts[0] if isinstance(loop.target, ast.Tuple) and last_name(loop.iter) == "enumerate" else None
        )
        counted = self._iterated(loop.iter).node
        counter = counter or (loop.target if last_name(counted) in ("count", "range") else None)
        if counter and (key := root.key(counter)):
            one = ast.copy_location(ast.Constant(1), counter)
            body = builder.write(key, counter, one, body, context, "add")
            given = getattr(loop.iter, "args", [])[last_name(loop.iter) == "enumerate" :] + [
                k.value for k in getattr(loop.iter, "keywords", [])
            ]
            first = number(self.reader.value(given[0])) if given and last_name(loop.iter) != "range" else 0
            graph.starts[key] = (Value(first - 1),) if first is not None else ()
        elif (key := root.key(counted)) and self._is_refilled(loop):
            body = builder.write(
                key, loop.iter, None, builder.bind(loop.target, loop.iter, body, context), context, "shrink"
            )
            body = builder.branch(counted, body, builder.done, context)
        else:
            body = builder.bind(loop.target, loop.iter, body, context)
        head.edges = [(body, "")]
        return graph

    def _iterated(self, node: ast.expr) -> Expr:
        """What a `for` really runs over, past wrappers, a variable and a choice that the defaults settle."""
        for _ in range(6):
            if isinstance(node, ast.Call) and last_name(node.func) in _WRAPPERS and node.args:
                if last_name(node.func) in ("list", "sorted"):
                    break
                node = node.args[0]
            elif isinstance(node, ast.IfExp):
                answers = [
                    truth(self.reader.value(node.test, {name: (value,)}))
                    for name, read in list(variables(node.test))[:1]
                    for value in self.reader.value(read)
                ]
                ways = [way for way, when in ((node.body, True), (node.orelse, False)) if when in answers]
                endless = [way for way in (node.body, node.orelse) if last_name(way) in ("count", "cycle", "repeat")]
                self.choice = node.test
                node = next(
                    (way for way in ways if way in endless),
                    next(
                        w for w in (*ways, node.body, node.orelse, node.body) if w not in endless or len(endless) == 2
                    ),
                )
            elif isinstance(node, ast.Name) and len(found := self.scope.contents.bindings.get(node.id, ())) == 1:
                value = found[0].value
                if found[0].how != "assign" or found[0].part or not isinstance(value, ast.IfExp | ast.Call):
                    break
                if isinstance(value, ast.Call) and last_name(value) not in (
                    "count",
                    "cycle",
                    "repeat",
                    "range",
                    "tqdm",
                ):
                    break
                node = value
            else:
                break
        return Expr(node, self.scope)

    choice: ast.expr | None = None

    def _is_refilled(self, loop: ast.For | ast.AsyncFor) -> bool:
        name = variable(self._iterated(loop.iter).node)
        return name is not None and any(
            last_name(call.func) in ("append", "extend", "insert")
            and variable(getattr(call.func, "value", call)) == name
            for call in self.scope.contents.calls
            if contains(loop, call)
        )

    def _for(self, loop: ast.For | ast.AsyncFor) -> Cycle | None:
        node = self._iterated(loop.iter).node
        name = last_name(node)
        if isinstance(node, ast.Call) and name in ("range", "trange") and node.args:
            return self._range(node)
        is_call = isinstance(node, ast.Call)
        paths = self.tools.inference.paths(node.func, self.scope) if isinstance(node, ast.Call) else []
        if (
            "itertools.islice" in paths
            and len(node.args) == 2
            and last_name(node.args[0]) in ("count", "cycle", "repeat")
        ):  # type: ignore[attr-defined]
            return self._limited(node.args[1], node, blank_is_endless=True)  # type: ignore[attr-defined]
        if waiting.ENDLESS_ITERATORS.intersection(paths) and not (name == "repeat" and len(node.args) > 1):  # type: ignore[attr-defined]
            cycle = self._judged()
            for _, read in variables(self.choice) if self.choice and cycle.verdict == "unbounded" else ():
                for value in self.reader.value(read):
                    if value.origin and (not value.constant or (value.is_number and value.constant < 0)):
                        return self._off(cycle, read, value, node)
            return cycle
        if words(name) & waiting.ENDLESS_SOURCES or (
            is_call and name == "iter" and len(node.args) == 2 and "input" in source(node)
        ):  # type: ignore[attr-defined]
            return replace(
                self.blank, verdict="paced", reason=f"Each pass waits for the next item of `{source(node, 50)}`."
            )
        if (is_call and name == "iter" and len(node.args) == 2) or self._is_refilled(loop):  # type: ignore[attr-defined]
            return self._judged()
        if name in ("Retrying", "AsyncRetrying", "retry_context") or (
            isinstance(loop.body[0], ast.With) and variable(loop.body[0].items[0].context_expr) == variable(loop.target)
        ):
            return None  # a retry library's loop
        size = self._size(node)
        limit = Limit("the position", f"len({source(node, 50)})", "steps", size, self.scope.place(node))
        reason = f"It makes one pass for each item of `{source(node, 50)}`."
        return replace(self.blank, verdict="bounded", reason=reason, limit=limit, passes=size)

    def _size(self, node: ast.expr) -> int | None:
        written = (
            [node] if not variable(node) else [each.node for each in assigned(self.tools.inference, node, self.scope)]
        )
        parts = getattr(written[0], "elts", None) if len(written) == 1 and not isinstance(node, ast.Subscript) else None
        changed = variable(node) and any(
            f"{last_name(node)}.{method}(" in self.scope.module.summary.text
            for method in python.GROWS | python.MAY_GROW
        )
        return (
            len(parts) if parts and not changed and not any(isinstance(part, ast.Starred) for part in parts) else None
        )

    def _range(self, call: ast.Call) -> Cycle:
        stop = call.args[min(1, len(call.args) - 1)]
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
