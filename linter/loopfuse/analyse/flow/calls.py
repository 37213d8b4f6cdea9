"""Draws what calls do. A helper that may count, check, wait or raise is drawn in full, in place of its call."""

import ast
from dataclasses import replace
from typing import cast

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.flow.builder import Builder, Context, Edges
from loopfuse.analyse.flow.callees import MOST_OVERRIDES, Callees, is_small
from loopfuse.analyse.flow.graph import Change, Frame, Kind, Node
from loopfuse.analyse.flow.raising import Raising
from loopfuse.analyse.iterables import fixed_size
from loopfuse.analyse.objects import Class, Function, Instance
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import FUNCTIONS, Comprehension, children, last_name, unwrapped, walk
from loopfuse.catalog import python

_CHANGES: dict[str, Change] = {
    **dict.fromkeys(python.GROWS, "grow"),
    **dict.fromkeys(python.MAY_GROW, "extend"),
    **dict.fromkeys(python.SHRINKS, "shrink"),
    "clear": "clear",
}
_PAST_THE_END = frozenset(base.__name__ for base in IndexError.__mro__)
_INERT = {*FUNCTIONS, ast.Name, ast.Constant}
_ACTIVE = {ast.Call, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Attribute, ast.Subscript}


class CallBuilder(Builder):
    def __init__(
        self, callees: Callees, raising: Raising, root: Frame, wanted: set[Scope], depth: int, most_nodes: int
    ) -> None:
        super().__init__(callees.reach, raising, root, most_nodes)
        self.callees = callees
        self.defaults = root.reader.defaults
        self.inference = callees.inference
        self.wanted = wanted
        self.depth = depth
        self.met: list[tuple[ast.Call, Scope]] = []  # the calls of the project's own functions that were not drawn
        self.has_properties = False

    def effects(self, expression: ast.expr, following: Node, context: Context, used: bool = True) -> Node:
        choice = unwrapped(expression)
        if isinstance(choice, ast.IfExp):
            ways = [self.effects(way, following, context, used) for way in (choice.body, choice.orelse)]
            return self.branch(choice.test, ways[0], ways[1], context)
        if isinstance(choice, ast.BoolOp) and not used:
            return self.branch(choice, following, following, context)
        in_test = following.kind == "test"
        for part, optional in reversed(_evaluated(expression, False, [])):
            if isinstance(part, ast.Call):
                entry = self.call(part, following, context, used or part is not unwrapped(expression))
            elif isinstance(part, ast.NamedExpr):
                entry = self.write(context.frame.key(part), part, part.value, following, context)
            elif isinstance(part, (ast.Yield, ast.YieldFrom)):
                entry = self.node("yield", part, context.frame, following)
            elif isinstance(part, ast.Attribute):
                is_used_whole = in_test or following.value is part
                entry = self._property(part, following, context) if is_used_whole or context.result else following
            elif size := self._size_of_table(part, context.frame):
                entry = self._indexed(cast(ast.Subscript, part), size, following, context)
            elif context.is_handled and not isinstance(getattr(getattr(part, "slice", None), "value", None), int):
                entry = self.node("call", part, context.frame, following)  # a lookup in the model's output may fail
                entry.edges += _unlikely(context.on_raise(None))
            else:
                continue
            if optional and entry is not following and entry.kind in ("write", "wait"):
                entry, skipped = self.node("join", part, context.frame, entry), following
                entry.edges.append((skipped, ""))
            following = entry
        return following

    def branch(self, test: ast.expr, true: Node, false: Node, context: Context) -> Node:
        match test:
            case ast.Call(func=ast.Name(id="any" | "all" as name), args=[ast.GeneratorExp(ast.Call() as each, [over])]):
                if self.wanted and not self.wanted.isdisjoint(self.callees.of(each, context.frame.scope)):
                    first = self.node("iterate", over.iter, context.frame)
                    asked = self.bind(over.target, over.iter, self.branch(each, true, false, context), context)
                    first.edges = [(asked, "true"), (false if name == "any" else true, "false")]
                    return self.effects(over.iter, first, context)
        return super().branch(test, true, false, context)

    def call(self, call: ast.Call, following: Node, context: Context, used: bool) -> Node:
        frame, scope, effects = context.frame, context.frame.scope, self.reach.effects
        name = last_name(call.func)
        link = self.reach.link(call, scope)
        owner = frame.key(call.func.value) if isinstance(call.func, ast.Attribute) else None
        is_plain = not link and name in python.PLAIN_CALLS
        callees = None if is_plain else self.inference.callees(call, scope)
        functions = callees.functions if callees else ()
        if callees and not link and (waited := effects.waits_for(call, scope)):
            made = self.node("wait", call, frame, following)
            made.label = waited
            return made
        if owner and name in _CHANGES and not functions:
            return self.write(owner, call, call.args[-1] if call.args else None, following, context, _CHANGES[name])
        if owner and name == "set" and not call.args and not call.keywords and not functions:  # an event
            return self.write(owner, call, ast.copy_location(ast.Constant(True), call), following, context)
        if callees and not link:
            if effects.sleeps(call, scope):
                return self.node("sleep", call, frame, following)
            if effects.is_guard_step(call, scope):
                return self.node("guard", call, frame, following)
            if any(external.path in python.EXITS for external in callees.externals):
                return self.done if frame.depth == 0 else self.failed
        if chosen := self._worth_drawing(call, functions, frame):
            return self._draw(call, chosen, following, context, used)
        if is_plain and not (context.is_handled and name in python.PARSERS):
            return following
        kind: Kind = "request" if link else "call"
        made = self.node(kind, call, frame, following)
        made.link, made.key = link, (owner or "") if link or functions else ""
        if made.key and not link:
            made.assigns = self.callees.assigned_by(tuple(function.scope for function in functions))
        if context.is_handled and name != "submit":
            below = (
                self.callees.closure(link.targets) if link and context.catches_own else [f.scope for f in functions[:4]]
            )
            raised = self.raising.raised_in(below) if context.catches_own else []
            edges = list(dict.fromkeys(edge for lineage in (None, *raised) for edge in context.on_raise(lineage)))
            made.edges += edges if link else _unlikely(edges)
        return made

    @staticmethod
    def _size_of_table(node: ast.AST, frame: Frame) -> int | None:
        match node:
            case ast.Subscript(value=table, slice=ast.Name() | ast.Attribute()) if last_name(table).isupper():
                return fixed_size(table, frame.reader)
        return None

    def _indexed(self, node: ast.Subscript, size: int, following: Node, context: Context) -> Node:
        """A constant table, such as one of delays, limits the counter that indexes it."""
        test = ast.copy_location(
            ast.Compare(node.slice, [ast.Lt()], [ast.copy_location(ast.Constant(size), node)]), node
        )
        edges: Edges = [(target, "") for target, _ in context.on_raise(_PAST_THE_END)]
        past_the_end = self.jump(node, "the index is past the end", context, edges)
        made = self.node("test", test, context.frame)
        made.edges, made.is_implicit = [(following, "true"), (past_the_end, "false")], True
        return made

    def _worth_drawing(self, call: ast.Call, functions: tuple[Function, ...], frame: Frame) -> list[Function]:
        if frame.depth >= self.depth or self.wanted.isdisjoint(function.scope for function in functions):
            self.met += [(call, frame.scope)] * bool(functions)
            return []
        bodies = self.callees.of(call, frame.scope)
        if self.wanted.isdisjoint(bodies) or any(self._is_open(body, frame) or body.is_abstract for body in bodies):
            return []
        return [function for function in functions if function.scope in bodies]

    @staticmethod
    def _is_open(function: Scope, frame: Frame) -> bool:
        return any(each.scope is function for each in frame.outward())

    def _property(self, node: ast.Attribute, following: Node, context: Context) -> Node:
        if not self.inference.codebase.is_function(node.attr):
            return following
        getters = [
            Function(binding.defined, True)
            for owner in self.inference.infer(node.value, context.frame.scope)
            if isinstance(owner, (Instance, Class))
            for binding in self.inference.member_bindings(self.inference.ancestors(owner.scope), node.attr)[:1]
            if binding.defined and binding.defined.decorator_names & python.PROPERTIES
        ]
        chosen = [
            each
            for each in dict.fromkeys(getters)
            if is_small(each.scope) and not self._is_open(each.scope, context.frame)
        ]
        self.has_properties |= bool(chosen)
        chosen = chosen[:MOST_OVERRIDES] if context.frame.depth < self.depth else []
        call = ast.copy_location(ast.Call(node, [], []), node)
        return self._draw(call, chosen, following, context, True, node) if chosen else following

    def _draw(
        self,
        call: ast.Call,
        functions: list[Function],
        following: Node,
        context: Context,
        used: bool,
        stands_for: ast.AST | None = None,
    ) -> Node:
        frame = context.frame
        result = f"{len(self.nodes)}:{last_name(call)}()" if used else None
        if result:
            result = frame.results.setdefault(stands_for or call, result)
        entry = self.node("join", call, frame)
        several = len(functions) > 1
        entry.edges = [(self.function(each, call, following, context, result, several), "") for each in functions]
        return entry

    def function(
        self,
        function: Function,
        call: ast.Call,
        following: Node,
        context: Context,
        result: str | None,
        several: bool = False,
    ) -> Node:
        """A callee's body, with its parameters bound to the call's arguments."""
        scope, frame = function.scope, context.frame
        caller = Caller(call, frame.scope, function.bound)
        inner = Frame(Reader(self.defaults, scope, (caller, frame.reader)), frame, call)
        inner.is_one_of_several |= several
        if function.bound and scope.receiver:
            receiver = (
                call.func.value if isinstance(call.func, ast.Attribute) and scope.name != "__call__" else call.func
            )
            is_super = last_name(receiver) == "super" and frame.scope.receiver
            if owner := frame.name_key(frame.scope.receiver or "") if is_super else frame.key(receiver):
                inner.aliases[scope.receiver] = owner
        copies = []
        for name, bindings in scope.contents.bindings.items():
            if bindings[0].how == "parameter" and name != scope.receiver:
                given = caller.argument(scope, name)
                if given and len(bindings) == 1 and (key := frame.key(given)):
                    inner.aliases[name] = key
                elif given or len(bindings) > 1:
                    copies.append((name, given or _constant(bindings[0].value)))
        entry = self.body(inner, following, context, result)
        for name, given in copies:
            if type(given) is ast.Compare and _only_reads(given):
                entry = self.store(inner.name_key(name), call, given, entry, context)
                continue
            entry = self.write(inner.name_key(name), call, given, entry, context, "set" if given else "other")
            entry.copied = frame.key(given) if given else None
        return entry

    def body(self, frame: Frame, following: Node, outer: Context, result: str | None) -> Node:
        """A function's statements. What it returns goes to the key `result`."""
        scope = frame.scope
        if result and scope.contents.yields:
            following, result = self._yielded(frame, following, outer, result), None
        context = replace(outer, frame=frame, on_return=lambda: following, result=result, handling=None)
        nothing = ast.copy_location(ast.Constant(None), scope.node)
        return self.block(scope.body, self.write(result, scope.node, nothing, following, context), context)

    def _yielded(self, frame: Frame, following: Node, outer: Context, result: str) -> Node:
        values = [given.value for given in frame.scope.contents.yields if given.value]
        everything = ast.copy_location(ast.List(values), frame.scope.node)
        return self.write(result, frame.scope.node, everything, following, replace(outer, frame=frame), "other")


def _only_reads(node: ast.expr) -> bool:
    return all(last_name(part) in python.PLAIN_CALLS for part in walk(node) if type(part) is ast.Call)


def _constant(node: ast.expr | None) -> ast.expr | None:
    return node if isinstance(node, ast.Constant) else None


def _unlikely(edges: Edges) -> Edges:
    return [(target, "unlikely") for target, label in edges if label]


def _evaluated(node: ast.AST, optional: bool, found: list[tuple[ast.AST, bool]]) -> list[tuple[ast.AST, bool]]:
    """Add the parts of an expression that do something, in order, and whether each may be skipped."""
    kind = type(node)
    if kind in _INERT:
        return found
    parts, is_optional = children(node), optional
    if type(node) is ast.Call and type(node.func) is ast.Attribute:
        parts[0] = node.func.value
    elif isinstance(node, Comprehension):
        parts.sort(key=lambda part: not isinstance(part, ast.comprehension))  # what it goes through comes first
    for part in parts:
        if type(part) not in _INERT:
            _evaluated(part, optional, found)
        optional = optional or kind is ast.BoolOp or kind is ast.IfExp
    if kind in _ACTIVE:
        found.append((node, is_optional))
    return found
