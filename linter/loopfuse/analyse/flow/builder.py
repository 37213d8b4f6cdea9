"""Draws statements as a control-flow graph with exception edges.

It works backward: each method is given the node that comes next, and returns the node at which its part starts.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace

from loopfuse.analyse.flow.graph import Change, Frame, Kind, Label, Node
from loopfuse.analyse.flow.raising import Lineage, Raising
from loopfuse.analyse.objects import Class
from loopfuse.analyse.reach import Reach
from loopfuse.analyse.syntax import LOOPS, Loop, keyword, last_name, source, unwrapped
from loopfuse.catalog.python import COPIES_WITH

Edges = list[tuple[Node, Label]]
_CHANGES: dict[type[ast.operator], Change] = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "scale"}


class TooLarge(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Context:
    """Where each kind of jump goes from here."""

    frame: Frame
    on_break: Callable[[], Node]
    on_continue: Callable[[], Node]
    on_return: Callable[[], Node]
    on_raise: Callable[[Lineage], Edges]
    result: str | None = None  # the key that receives a returned value
    is_handled: bool = False  # whether any handler in the graph is listening
    handling: tuple[str | None, Lineage] | None = None  # in a handler: its variable, and what it caught
    catches_own: bool = False  # whether a handler waits for one of the project's own exceptions


def _remembered(make: Callable[[], Node]) -> Callable[[], Node]:
    made: list[Node] = []

    def get() -> Node:
        if not made:
            made.append(make())
        return made[0]

    return get


class Builder:
    """Draws control flow. What calls do is left to a subclass."""

    def __init__(self, reach: Reach, raising: Raising, root: Frame, most_nodes: int) -> None:
        self.reach = reach
        self.raising = raising
        self.most_nodes = most_nodes
        self.nodes: list[Node] = []
        self.done = self.node("done", root.scope.node, root)
        self.failed = self.node("failed", root.scope.node, root)

    def leaving(self, frame: Frame) -> Context:
        """A context in which every jump leaves the cycle."""
        return Context(frame, lambda: self.done, lambda: self.done, lambda: self.done, lambda _: [(self.failed, "")])

    def node(self, kind: Kind, syntax: ast.AST, frame: Frame, following: Node | None = None) -> Node:
        if len(self.nodes) > self.most_nodes:
            raise TooLarge
        made = Node(kind, syntax, frame, [(following, "")] if following else [])
        self.nodes.append(made)
        return made

    def effects(self, expression: ast.expr, following: Node, context: Context, used: bool = True) -> Node:
        """The calls and assignments inside an expression, in the order in which they run."""
        raise NotImplementedError

    def block(self, statements: list[ast.stmt], following: Node, context: Context) -> Node:
        for statement in reversed(statements):
            following = self.statement(statement, following, context)
        return following

    def statement(self, node: ast.stmt, following: Node, context: Context) -> Node:
        frame = context.frame
        match node:
            case ast.Expr():
                return self.effects(node.value, following, context, used=False)
            case (
                ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                for other in getattr(node, "targets", [])[1:]:
                    following = self.write(frame.key(other), other, value, following, context)
                return self.assign(target, value, following, context)
            case ast.If():
                taken, skipped = self.block(node.body, following, context), self.block(node.orelse, following, context)
                return self.branch(node.test, taken, skipped, context)
            case ast.AugAssign():
                change = _CHANGES.get(type(node.op), "other")
                written = self.write(frame.key(node.target), node, node.value, following, context, change)
                return self.effects(node.value, written, context)
            case ast.Return():
                value = node.value or ast.copy_location(ast.Constant(None), node)
                if context.result:
                    return self.store(context.result, node, value, context.on_return(), context)
                return self.effects(value, context.on_return(), context, used=False)
            case ast.Break():
                return context.on_break()
            case ast.Continue():
                return self.jump(node, "`continue` starts the next pass", context, [(context.on_continue(), "")])
            case ast.Raise():
                edges: Edges = [(target, "") for target, _ in context.on_raise(self._raised(node, context))]
                return self.jump(node, f"`{source(node, 50)}`", context, edges)
            case ast.Assert():
                failing = self.jump(node, "the assertion fails", context, context.on_raise(_ASSERTION))
                return self.branch(node.test, following, failing, context)
            case ast.With() | ast.AsyncWith():
                return self._with(node, following, context)
            case ast.Match():
                return self._match(node, following, context)
            case ast.Delete(targets=[ast.Subscript(value=owner)]):
                return self.write(frame.key(owner), node, None, following, context, "shrink")
        if isinstance(node, LOOPS):
            return self._inner_loop(node, following, context)
        return self._try(node, following, context) if hasattr(node, "handlers") else following  # type: ignore[arg-type]

    def jump(self, node: ast.AST, description: str, context: Context, edges: Edges) -> Node:
        made = self.node("jump", node, context.frame)
        made.label, made.edges = description, list(edges)
        return made

    def branch(self, test: ast.expr, true: Node, false: Node, context: Context) -> Node:
        match unwrapped(test):
            case ast.Constant(value=value):
                return true if value else false
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self.branch(operand, false, true, context)
            case ast.Call(func=ast.Name(id="bool"), args=[operand]):
                return self.branch(operand, true, false, context)
            case ast.BoolOp(op=operator, values=operands):
                following = self.branch(operands[-1], true, false, context)
                for operand in reversed(operands[:-1]):
                    ways = (following, false) if isinstance(operator, ast.And) else (true, following)
                    following = self.branch(operand, *ways, context)
                return following
            case ast.IfExp(test=condition, body=body, orelse=orelse):
                ways = self.branch(body, true, false, context), self.branch(orelse, true, false, context)
                return self.branch(condition, *ways, context)
            case ast.Compare(left=left, ops=[_, _, *_] as operators, comparators=operands):
                for each in reversed(list(zip([left, *operands], operators, operands, strict=False))):
                    pair = ast.copy_location(ast.Compare(each[0], [each[1]], [each[2]]), test)
                    true = self.branch(pair, true, false, context)
                return true
        made = self.node("test", unwrapped(test), context.frame)
        made.edges = [(true, "true"), (false, "false")]
        return self.effects(test, made, context)

    def assign(self, target: ast.expr, value: ast.expr, following: Node, context: Context) -> Node:
        frame = context.frame
        if not isinstance(target, (ast.Tuple, ast.List)):
            if key := frame.key(target):
                return self.store(key, target, value, following, context)
            owner = frame.key(target.value) if isinstance(target, ast.Subscript) else None
            change: Change = "other" if isinstance(getattr(target, "slice", None), ast.Slice) else "extend"
            return self.effects(value, self.write(owner, target, value, following, context, change), context)
        if isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts):
            for part, given in reversed(list(zip(target.elts, value.elts, strict=True))):
                following = self.assign(part, given, following, context)
            return following
        parts = []
        for part in reversed(target.elts):
            following = self.write(frame.key(part), part, value, following, context, "other")
            parts.append(following if frame.key(part) else None)
        first = self.effects(value, following, context)
        for index, written in enumerate(reversed(parts)):
            if written and (whole := frame.key(value)):
                written.change, written.copied = "set", f"{whole}.{index}"
        return first

    def store(self, key: str, syntax: ast.AST, value: ast.expr, following: Node, context: Context) -> Node:
        """Evaluate an expression into a variable, keeping what can be known of flags in it."""
        value = unwrapped(value)
        if _is_condition(value):
            true, false = (ast.copy_location(ast.Constant(answer), value) for answer in (True, False))
            ways = [self.write(key, syntax, answer, following, context) for answer in (true, false)]
            return self.branch(value, ways[0], ways[1], context)
        if isinstance(value, ast.IfExp):
            ways = [self.store(key, syntax, each, following, context) for each in (value.body, value.orelse)]
            return self.branch(value.test, ways[0], ways[1], context)
        for name, part in reversed(self._fields(value, context.frame)):
            if _is_condition(part) or isinstance(part, (ast.Constant, ast.Name, ast.Attribute, ast.BinOp)):
                following = self.store(f"{key}.{name}", syntax, part, following, context)
        written = self.write(key, syntax, value, following, context)
        first = self.effects(value, written, context)
        written.copied = context.frame.key(value)
        return first

    def _fields(self, value: ast.expr, frame: Frame) -> list[tuple[object, ast.expr]]:
        """The named parts of a tuple, dict or record that is built on the spot, or that a copy changes."""
        if isinstance(value, ast.Tuple):
            return list(enumerate(value.elts[:6]))
        if isinstance(value, ast.Dict):
            named = zip(value.keys[:12], value.values, strict=False)
            return [(key.value, part) for key, part in named if isinstance(key, ast.Constant)]
        if not isinstance(value, ast.Call):
            return []
        name, inference = last_name(value.func), self.reach.inference
        if name in COPIES_WITH and (changes := keyword(value, "update")):
            return self._fields(changes, frame)
        if not name[:1].isupper() and name not in COPIES_WITH:
            return []
        classes = (
            [each for each in inference.infer(value.func, frame.scope) if type(each) is Class] if value.args else []
        )
        names = inference.fields(classes[0].scope) if len(classes) == 1 else []
        return [
            *zip(names, value.args, strict=False),
            *((each.arg, each.value) for each in value.keywords[:12] if each.arg),
        ]

    def write(
        self,
        key: str | None,
        syntax: ast.AST,
        value: ast.expr | None,
        following: Node,
        context: Context,
        change: Change = "set",
    ) -> Node:
        if key is None:
            return following
        made = self.node("write", syntax, context.frame, following)
        made.key, made.value, made.change, made.in_handler = key, value, change, context.handling is not None
        return made

    def loop_body(self, loop: Loop, head: Node, after: Node, context: Context) -> Node:
        inside = replace(context, on_break=lambda: after, on_continue=lambda: head)
        return self.block(loop.body, head, inside)

    def bind(self, target: ast.expr, value: ast.expr, following: Node, context: Context) -> Node:
        """Give the names in a `for` or `with` target values that come from an expression."""
        for part in ast.walk(target):
            if isinstance(part, ast.Name):
                following = self.write(context.frame.key(part), part, value, following, context, "other")
        return following

    def _inner_loop(self, loop: Loop, following: Node, context: Context) -> Node:
        head = self.node("join", loop, context.frame)
        body, otherwise = self.loop_body(loop, head, following, context), self.block(loop.orelse, following, context)
        if isinstance(loop, ast.While):
            head.edges = [(self.branch(loop.test, body, otherwise, context), "")]
            return head
        body = self.bind(loop.target, loop.iter, body, context)
        head.edges = [(body, ""), (otherwise, "")]
        first = self.node("iterate", loop.iter, context.frame)
        first.edges = [(body, "true"), (otherwise, "false")]
        return self.effects(loop.iter, first, context)

    def _with(self, node: ast.With | ast.AsyncWith, following: Node, context: Context) -> Node:
        inside = context
        for item in node.items:
            if isinstance(item.context_expr, ast.Call) and last_name(item.context_expr) == "suppress":
                entry = self.jump(node, "the exception is suppressed", context, [(following, "")])
                inside = self._catching([(item.context_expr.args, entry)], inside)
        following = self.block(node.body, following, inside)
        for item in reversed(node.items):
            if item.optional_vars:
                following = self.bind(item.optional_vars, item.context_expr, following, context)
            following = self.effects(item.context_expr, following, context)
        return following

    def _match(self, node: ast.Match, following: Node, context: Context) -> Node:
        otherwise = following
        for case in reversed(node.cases):
            taken = self.block(case.body, following, context)
            if case.guard:
                taken = self.branch(case.guard, taken, otherwise, context)
            for name in (getattr(part, "name", None) for part in ast.walk(case.pattern)):
                key = name and context.frame.name_key(name)
                taken = self.write(key, case.pattern, node.subject, taken, context, "other")
            if not (isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None):
                wanted = case.pattern.value if isinstance(case.pattern, ast.MatchValue) else ast.Starred(node.subject)
                compared = ast.copy_location(ast.Compare(node.subject, [ast.Eq()], [wanted]), case.pattern)
                test = self.node("test", ast.fix_missing_locations(compared), context.frame)
                test.edges, taken = [(taken, "true"), (otherwise, "false")], test
            otherwise = taken
        return self.effects(node.subject, otherwise, context)

    def _try(self, node: ast.Try, following: Node, context: Context) -> Node:
        scope = context.frame.scope
        if node.finalbody:
            following, context = self.block(node.finalbody, following, context), self._finally(node, context)
        handlers = []
        for handler in node.handlers:
            types = self.raising.caught(handler.type, scope)
            caught = self.raising.lineage(types[0], scope) if len(types) == 1 else None
            body = self.block(handler.body, following, replace(context, handling=(handler.name, caught)))
            if handler.name:
                body = self.write(context.frame.name_key(handler.name), handler, None, body, context, "other")
            spelt = f"except {source(handler.type, 50)}" if handler.type else "except"
            handlers.append((types, self.jump(handler, f"`{spelt}` catches it", context, [(body, "")])))
        return self.block(node.body, self.block(node.orelse, following, context), self._catching(handlers, context))

    def _catching(self, handlers: list[tuple[list[ast.expr], Node]], context: Context) -> Context:
        known: dict[Lineage, Edges] = {}

        def route(raised: Lineage) -> Edges:
            if raised not in known:
                edges = known[raised] = []
                for types, entry in handlers:
                    sees = self.raising.sees(types, context.frame.scope, raised)
                    if sees not in ("never", "if raised"):
                        edges.append((entry, "unlikely" if sees == "rarely" else "raise"))
                    if sees == "always":
                        break
                else:
                    edges += context.on_raise(raised)
            return known[raised]

        own = any(
            self.raising.sees(types, context.frame.scope, None) in ("rarely", "if raised") for types, _ in handlers
        )
        listens = context.is_handled or bool(handlers)
        return replace(context, on_raise=route, is_handled=listens, catches_own=context.catches_own or own)

    def _finally(self, node: ast.Try, context: Context) -> Context:
        """A context whose jumps each pass through their own copy of the `finally` block."""

        def through(target: Callable[[], Node]) -> Callable[[], Node]:
            return _remembered(lambda: self.block(node.finalbody, target(), context))

        copies: dict[Node, Node] = {}

        def route(raised: Lineage) -> Edges:
            for target, _ in context.on_raise(raised):
                if target not in copies:
                    copies[target] = self.block(node.finalbody, target, context)
            return [(copies[target], label) for target, label in context.on_raise(raised)]

        jumps = through(context.on_break), through(context.on_continue), through(context.on_return)
        swallows = any(isinstance(statement, ast.Continue) for statement in node.finalbody)
        context_inside = replace(context, on_raise=route, is_handled=context.is_handled or swallows)
        return replace(context_inside, on_break=jumps[0], on_continue=jumps[1], on_return=jumps[2])

    def _raised(self, node: ast.Raise, context: Context) -> Lineage:
        if context.handling and (node.exc is None or last_name(node.exc) == context.handling[0]):
            return context.handling[1]
        return self.raising.lineage(node.exc, context.frame.scope) if node.exc and context.is_handled else None


_ASSERTION = frozenset({"AssertionError", "Exception", "BaseException"})


def _is_condition(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return any(map(_is_condition, node.values))
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))
