"""Verdicts on functions that call themselves, directly or through each other, and a model on the way."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from loopfuse.analyse.arguments import Caller, deferred
from loopfuse.analyse.flow.builder import Context
from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.graph import Frame, Graph, Node, plain, prefixes
from loopfuse.analyse.flow.passes import LEVEL
from loopfuse.analyse.flow.regions import strong_components
from loopfuse.analyse.flow.verdicts import Judge
from loopfuse.analyse.jobs import job_of
from loopfuse.analyse.objects import Instance, Super
from loopfuse.analyse.reach import Link
from loopfuse.analyse.reader import Assumed, Reader
from loopfuse.analyse.scopes import Address, Scope
from loopfuse.analyse.study import Study
from loopfuse.analyse.syntax import arguments, last_name, source, spelling, walk, words
from loopfuse.analyse.tools import Tools
from loopfuse.catalog import vocabulary
from loopfuse.index.ledger import Errand
from loopfuse.model.cycles import Cycle

_LONGEST_CYCLE = 6
Calls = dict[Scope, dict[ast.Call, Scope]]


def recursion_errands(study: Study) -> Iterator[Errand[list[Cycle]]]:
    in_groups = {scope for group in strong_components(study.routes.callees()) for scope in group}
    suspects = [scope for scope in study.routes.callees() if scope in in_groups]
    found = study.ledger.run_all([study.of_scope(_sure_calls, scope) for scope in suspects])
    calls = dict(zip(suspects, found, strict=True))
    for group in strong_components({scope: list(targets.values()) for scope, targets in calls.items()}):
        parts = [group] if len(group) <= _LONGEST_CYCLE else [[each] for each in group if each in calls[each].values()]
        for members in parts:
            inside = tuple((m, at, target) for m in members for at, target in calls[m].items() if target in members)
            yield study.errand(("recursion", inside), partial(_verdict, inside), members[0][0])


def _sure_calls(tools: Tools, scope: Scope) -> dict[int, Address]:
    """By each call's position among the scope's."""
    positions = {call: position for position, call in enumerate(scope.contents.calls)}
    targets = ((call, _sure_target(tools, link)) for call, link in tools.reach.links[scope].items())
    return {positions[call]: target.address for call, target in targets if target}


def _verdict(inside: tuple[tuple[Address, int, Address], ...], tools: Tools) -> list[Cycle]:
    calls: Calls = {}
    for address, position, target in inside:
        member = tools.codebase.scope(address)
        calls.setdefault(member, {})[member.contents.calls[position]] = tools.codebase.scope(target)
    return [cycle] if (cycle := _Recursion(tools, calls).verdict()) else []


def deepest_request(tools: Tools, calls: Calls, reader: Reader, starts: Assumed) -> int | None:
    """How many calls of the reader's function can be open when a request is made, at the leaves or on the way."""

    def draw(builder: CallBuilder, root: Frame) -> Graph:
        graph = _Recursion(tools, calls)._draw(builder, root)
        graph.starts.update({root.name_key(name): values for name, values in starts.items()})
        return graph

    blank = Cycle(reader.scope.place(), "recursion", reader.scope.qualified_name, "unknown", "")
    return tools.judge(reader.scope, draw, blank, _Levels, reader)[0].passes


def _sure_target(tools: Tools, link: Link) -> Scope | None:
    """The function that a call certainly runs. A method of another object may be any override, or a wrapped one's."""
    if not link.targets or link.by_parameter:
        return None
    function = link.call.func
    if link.handed:
        return link.targets[0] if tools.effects.runs_argument(link.call) or link.targets[0].in_function else None
    if not link.traced:
        return None
    if isinstance(function, ast.Attribute) and last_name(function.value) not in ("self", "cls"):
        owners = tools.inference.infer(function.value, link.scope)
        held = any(
            isinstance(owner, Instance) and not (owner.made and owner.made.scope is link.scope) for owner in owners
        )
        if any(isinstance(owner, Super) for owner in owners):
            return link.targets[0] if len(link.targets) == 1 else None
        may_be_wrapped = link.targets[0].name == link.scope.name and not _is_a_peer(function.value, link.scope)
        if held and (len(link.targets) > 1 or may_be_wrapped or len(owners) > 1):
            return None
    nearest = tools.inference.callees(link.call, link.scope).functions
    return next(
        (
            each.scope
            for each in nearest[: None if not isinstance(function, ast.Attribute) else 1]
            if each.scope in link.targets
        ),
        None,
    )


def _is_a_peer(receiver: ast.expr, scope: Scope) -> bool:
    """Whether an object is picked by name from a table of others, as an agent is that is handed a task."""
    bindings = scope.contents.bindings.get(receiver.id, ()) if isinstance(receiver, ast.Name) else ()
    for node in (receiver, *(each.value for each in bindings if each.how == "assign")):
        match node:
            case ast.Subscript(value=table, slice=key) | ast.Call(func=ast.Attribute(table, "get"), args=[key]):
                return not isinstance(key, ast.Constant) and not words(last_name(table)) & vocabulary.LINKS
    return False


class _Drawing(CallBuilder):
    """Draws a recursive call as a jump to the start of its function."""

    calls: Calls
    starts: dict[Scope, tuple[Frame, Node]]

    def call(self, call: ast.Call, following: Node, context: Context, used: bool) -> Node:
        frame = context.frame
        target = self.calls.get(frame.scope, {}).get(call) if frame.depth == 0 else None
        if target is None:
            return super().call(call, following, context, used)
        inner, entry = self.starts[target]
        link = self.reach.link(call, frame.scope)
        caller = _caller(self, link, target) if link else Caller(call, frame.scope, False)
        bound = []
        for name, bindings in target.contents.bindings.items():
            key = inner.name_key(name)
            if bindings[0].how != "parameter":
                entry = (
                    self.write(key, call, None, entry, context, "other")
                    if name not in target.contents.outer_names and len(bindings) > 1
                    else entry
                )
            elif name != target.receiver:
                given = caller.argument(target, name)
                spread = not given and any(each.arg is None for each in caller.call.keywords)
                given = given or (None if spread else bindings[0].value)
                if not given or frame.key(given) != key:
                    bound.append((key, given))
        for key, given in bound:
            entry = self.write(key, call, given, entry, context, "set" if given else "other")
            entry.copied = frame.key(given) if given else None
        return self.jump(call, f"it calls `{target.name}`", context, [(entry, ""), (following, "")])


class _Levels(_Drawing):
    """Has every way round need a proof, and not only those that make a request."""

    def call(self, call: ast.Call, following: Node, context: Context, used: bool) -> Node:
        entry, frame = super().call(call, following, context, used), context.frame
        if frame.depth == 0 and call in self.calls.get(frame.scope, {}):
            entry = self.node("request", call, frame, entry)
            entry.link, entry.label = self.reach.link(call, frame.scope), LEVEL
        return entry


def _caller(drawing: CallBuilder, link: Link, target: Scope) -> Caller:
    call = (link.handed and deferred(link.call)) or link.call
    callees = drawing.inference.callees(call, link.scope).functions
    return Caller(call, link.scope, any(each.bound for each in callees if each.scope is target))


def _asks_the_kind(test: Node) -> bool:
    """Whether a test sorts its input by type or mode, as code does that converts it and starts again."""
    named = words(source(test.syntax, 200))
    return bool(named & {"type", "kind", "mode", "isinstance"}) and not named & vocabulary.ACTING


def _looks_in(test: Node, records: set[str]) -> bool:
    """Whether a test looks something up in a record that grows on the way round, such as who has been asked."""
    match test.syntax:
        case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[record]):
            return not isinstance(left, ast.Constant) and test.frame.key(record) in records
    return False


def _is_window(index: ast.expr) -> bool:
    """Whether a slice keeps the last so many items, and so takes nothing off the second time."""
    match index:
        case ast.Slice(lower=ast.UnaryOp(op=ast.USub(), operand=ast.Constant()), upper=None):
            return True
    return False


def _is_item_of_reply(node: ast.AST, frame: Frame, judge: Judge) -> bool:
    """Whether a name goes through what the model said. The graph does not draw a comprehension's own loop."""
    bindings = frame.scope.contents.bindings.get(node.id, ()) if isinstance(node, ast.Name) else ()
    return any(each.how == "iterate" and judge.analysis.taint.in_expression(each.value, frame) for each in bindings)


def _is_models(node: ast.expr, frame: Frame, judge: Judge) -> bool:
    return judge.analysis.taint.in_expression(node, frame) or any(
        _is_item_of_reply(part, frame, judge) for part in walk(node)
    )


class _Recursion:
    def __init__(self, tools: Tools, calls: Calls) -> None:
        self.tools, self.calls = tools, calls
        self.members = sorted(calls, key=lambda member: (member.module.path, member.first_line))
        self.asking = [
            link
            for member in self.members
            for call, link in tools.reach.links[member].items()
            if call not in calls[member] and (link.request or set(link.targets) - set(calls))
        ]

    def verdict(self) -> Cycle | None:
        named = [member for member in self.members if member.name != "<lambda>"]
        if not self.asking or not named:
            return None
        self.asking.sort(key=lambda link: (link.scope not in named, not link.request))
        # Every way round must pass the function that stands for the cycle, or the verdict would miss some.
        heads = sorted(named, key=lambda member: member is not self.asking[0].scope)
        central = [head for head in heads if not any(strong_components(self._without(head)))]
        verdicts = [cycle for head in central[:1] or heads if (cycle := self._judge(head, named))]
        return min(
            verdicts, key=lambda cycle: ("unbounded", "unknown", "paced", "bounded").index(cycle.verdict), default=None
        )

    def _without(self, head: Scope) -> dict[Scope, list[Scope]]:
        return {member: list(targets.values()) for member, targets in self.calls.items() if member is not head}

    def _judge(self, head: Scope, named: list[Scope]) -> Cycle | None:
        tools = self.tools
        members = tuple(member.place() for member in (head, *(each for each in named if each is not head)))
        blank = Cycle(members[0], "recursion", head.qualified_name, "unknown", "", members=members)
        blank = replace(blank, calls=tools.reach.notes(self.asking[0]))
        cycle, judge = tools.judge(head, self._draw, blank, _Drawing)
        if cycle.verdict == "bounded" and not judge.analysis.used and not self._repeats_request(judge):
            return None
        if cycle.verdict not in ("unbounded", "unknown"):
            return cycle
        for member in named:
            if guarded := tools.enclosing.guarded(member.node, member, cycle):
                return guarded
        cycle = self._qualified(cycle, judge)
        if cycle.verdict != "unbounded":
            return cycle
        if cycle.repeats == "poll" and named == [head]:
            own = [link for link in self.asking if link.scope is head]
            cycle = replace(cycle, job=job_of(tools, own, head.body[0]))
        others = tuple(member.note(member.node, "also in the cycle") for member in named if member is not head)
        return tools.enclosing.timed(head.node, head, cycle) or replace(cycle, evidence=cycle.evidence + others)

    @staticmethod
    def _repeats_request(judge: Judge) -> bool:
        """Whether a request can come before a recursive call, as against only at the leaves."""
        graph = judge.analysis.graph
        edges = {node: [target for target, _ in node.edges] for node in graph.nodes}
        return any(graph.head in part and any(n.kind == "request" for n in part) for part in strong_components(edges))

    def _draw(self, builder: CallBuilder, root: Frame) -> Graph:
        assert isinstance(builder, _Drawing)
        builder.calls, builder.starts = self.calls, {}
        for member in self.members:
            frame = root if member is root.scope else Frame(self.tools.defaults.reader(member))
            for outer in member.outward():
                if outer.receiver:
                    frame.aliases[outer.receiver] = "0:self"
            builder.starts[member] = frame, builder.node("head" if frame is root else "join", member.node, frame)
        for frame, entry in builder.starts.values():
            entry.edges = [(builder.block(frame.scope.body, builder.done, builder.leaving(frame)), "")]
        return Graph(builder.starts[root.scope][1], builder.nodes)

    def _qualified(self, cycle: Cycle, judge: Judge) -> Cycle:
        """Recursion is mostly over data. It is a runaway only where the model, or a failure, sends it round."""
        analysis = judge.analysis
        jumps = [n for n in analysis.graph.nodes if n.kind == "jump" and n.syntax in self.calls.get(n.frame.scope, {})]
        shrinking = {node for node in jumps if self._descends(node, judge)}
        region = analysis.runaway(lambda node, label: node not in shrinking and node.kind != "wait")
        if shrinking and not region:
            call = next(node for node in jumps if node in shrinking)
            reason = f"Each call of itself, such as `{source(call.syntax, 50)}`, takes a smaller part of its input."
            return replace(
                cycle,
                verdict="bounded",
                fault=None,
                reason=reason,
                limit=None,
                evidence=(call.note("the input shrinks"),),
            )
        if cycle.verdict != "unbounded" or not region:
            return cycle
        tests = region.having("test", "iterate")
        rebound = {
            node.key
            for node in region.having("write")
            if (any(node.syntax is jump.syntax for jump in jumps) or plain(node.key) in node.frame.scope.positional)
            and not isinstance(node.value, ast.Constant)
        }
        leaving = {node for node, _, _ in region.exits() if node in tests}
        obscure = [
            node
            for node in leaving
            if (not analysis.taint.decides(node) or _asks_the_kind(node))
            and node.frame.depth == 0
            and rebound.intersection(prefix for key in node.reads for prefix in prefixes(key))
            if not any(gauge.test is node and gauge.trend.direction for gauge in analysis.gauges)
        ]
        grown = {node.key for node in region.having("write") if node.change in ("grow", "add", "other")}
        obscure += [node for node in leaving if _looks_in(node, rebound | grown)]
        # A mode on the object that is switched on the way round may close the branch through code that is not drawn.
        switched = [node for node in region.having("write") if node.key.startswith("0:self.") and node.frame.depth == 0]
        if any(isinstance(getattr(node.value, "value", None), bool) for node in switched):
            obscure += [node for node in leaving if isinstance(node.syntax, ast.Attribute)]
        fails = any(label in ("raise", "unlikely") for labels in region.labels().values() for label in labels)
        ways = [node for node in jumps if node in region.nodes]
        driven = fails or any(map(analysis.taint.decides, tests)) or not leaving
        driven = driven or any(_is_item_of_reply(part, way.frame, judge) for way in ways for part in walk(way.syntax))
        if len(ways) > 1 and len(self.members) == 1 and not any(self._runs_away_by(judge, way, jumps) for way in ways):
            obscure += ways  # each call has its own limit, and only taking them in turn undoes that
        if obscure or not driven:
            reason = "What ends the recursion could not be followed, and nothing shows that the model decides it."
            return replace(cycle, verdict="unknown", fault=None, reason=reason, limit=None, evidence=())
        return cycle

    @staticmethod
    def _runs_away_by(judge: Judge, way: Node, jumps: list[Node]) -> bool:
        others = {(jump, jump.edges[0][0]) for jump in jumps if jump is not way}
        closed = {entry for _, entry in others if entry.kind == "write"} | {
            jump for jump, entry in others if entry.kind != "write"
        }
        return judge.analysis.runaway(lambda node, _: node not in closed and node.kind != "wait") is not None

    def _descends(self, jump: Node, judge: Judge) -> bool:
        call, frame = jump.syntax, jump.frame
        assert isinstance(call, ast.Call)
        parts = arguments(call)
        if isinstance(call.func, ast.Attribute) and last_name(call.func.value) not in ("self", "cls"):
            parts.append(call.func.value)
        own = self.calls[frame.scope][call] is frame.scope
        return any(self._is_part(part, frame.scope, own, 3) and not _is_models(part, frame, judge) for part in parts)

    def _is_part(self, node: ast.expr, scope: Scope, own: bool, hops: int) -> bool:
        """Whether an expression is an element, a slice or a linked node of a parameter."""
        if isinstance(node, ast.List) and len(node.elts) == 1:
            return self._is_part(node.elts[0], scope, own, hops)
        if isinstance(node, ast.Call) and last_name(node) == "get":
            return self._is_part(node.func, scope, own, hops)
        if isinstance(node, ast.Subscript) and _is_window(node.slice):
            return False
        if isinstance(node, (ast.Subscript, ast.Attribute)):
            is_link = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
            root = spelling(node).partition(".")[0]
            return (is_link or (own and root != scope.receiver)) and self._from_parameter(node, scope, hops)
        bindings = scope.contents.bindings.get(node.id, ()) if isinstance(node, ast.Name) and hops else ()
        return any(
            binding.value
            and binding.how != "parameter"
            and (
                self._from_parameter(binding.value, scope, hops - 1)
                if binding.how == "iterate" or (binding.part and "split" in last_name(binding.value))
                else self._is_part(binding.value, scope, own, hops - 1)
            )
            for binding in bindings
        )

    def _from_parameter(self, node: ast.expr, scope: Scope, hops: int) -> bool:
        names = [part.id for part in walk(node) if isinstance(part, ast.Name)]
        return any(
            binding.how == "parameter"
            or (hops > 0 and binding.value and self._from_parameter(binding.value, scope, hops - 1))
            for name in names
            for binding in scope.contents.bindings.get(name, ())
        )
