"""Draws a graph's steps as one control-flow graph, so that a counter in its state is judged like any other."""

import ast
from dataclasses import replace

from loopfuse.analyse.flow.builder import Context
from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.graph import Change, Frame, Kind, Node
from loopfuse.analyse.frameworks.charts import END, Chart, Label, Labels, Step
from loopfuse.analyse.objects import Function
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import ORDERED, element, keyword, last_name, spelling, unwrapped, variable, walk, words
from loopfuse.catalog.python import DICTS

STATE = "0:state"
# What a function returns goes to one of these, which `store` reads as an update of the state or as the next step.
_UPDATE, _ROUTE = "0:<update>", "0:<route>"
_COPIES = frozenset({*DICTS, "copy", "deepcopy", "model_copy", "replace"})
_RUNS = frozenset({"invoke", "ainvoke", "stream", "astream"})
_NO_MODELS = words("tool tools retriever search tavily prompt template parser loader wrapper db executor")
_DEEPEST_DELEGATE = 3


class Drawing(CallBuilder):
    chart: Chart
    labels: Labels

    def steps(self, chart: Chart, labels: Labels, names: list[str]) -> dict[str, Node]:
        """Draw some steps, and return the node at which each starts. Every other step is a way out."""
        self.chart, self.labels = chart, labels
        self.successors: dict[str, list[str]] = {name: [] for name in names}
        self.drawn: dict[str, list[Node]] = {}
        self.fanned: set[str] = set()  # the steps of which any number may run at once
        self.forks = False  # whether a step may start several others at once
        self.lost: list[Node] = []  # changes to the state that the framework does not keep
        self._kept: set[str] | None = None
        self.entries = {name: self.node("join", *self._at(chart.steps[name].written)) for name in names}
        for name in names:
            self._step, first = chart.steps[name], len(self.nodes)
            self.entries[name].edges = [(self._whole(self._step), "")]
            self.drawn[name] = self.nodes[first:]
        return self.entries

    def asking(self, name: str) -> list[Node]:
        return [node for node in self.drawn[name] if node.kind == "request"]

    def _at(self, written: Expr) -> tuple[ast.expr, Frame]:
        return written.node, Frame(self.defaults.reader(written.scope))

    def _either(self, syntax: ast.AST, frame: Frame, ways: list[Node]) -> Node:
        made = self.node("join", syntax, frame)
        made.edges = [(way, "") for way in dict.fromkeys(ways or [self.done])]
        return made

    def _whole(self, step: Step) -> Node:
        syntax, frame = self._at(step.written)
        ways = [self._goto(name) for name in step.following]
        for router in step.routers:
            self._router = router
            ways += [self._function(each, self.done, _ROUTE) for each in router.functions]
            ways += [self._target(label) for label in self._possible(frame.scope)] if not router.functions else []
        following = self._either(syntax, frame, ways)
        if self.chart.is_list:
            following = self.write(STATE, syntax, None, following, self.leaving(frame), "grow")
        self._router = step.own
        if step.own.functions:
            following = self._either(syntax, frame, [self._function(f, following, _UPDATE) for f in step.own.functions])
        else:
            self._kept = None
            following = self._either(syntax, frame, [following, *map(self._target, step.own.declared)])
            following = self.write(f"{STATE}.messages", syntax, syntax, following, self.leaving(frame), "grow")
        if step.asks:
            following = self.node("request", syntax, frame, following)
        if step.waits:
            following = self.node("wait", syntax, frame, following)
            following.label = "a person"
        return following

    def _function(self, function: Function, following: Node, result: str) -> Node:
        scope = function.scope
        frame = Frame(self.defaults.reader(scope))
        frame.aliases = {outer.receiver: "0:self" for outer in scope.outward() if outer.receiver}
        parameters = scope.positional[bool(scope.receiver) :]
        if self.chart.by_class:
            frame.aliases.update({name: "0:ctx" if name in ("ctx", "context") else STATE for name in parameters})
            if STATE not in frame.aliases.values() and scope.receiver:
                frame.aliases[scope.receiver] = STATE
        elif parameters:
            frame.aliases["state" if "state" in parameters else parameters[0]] = STATE
        self._kept = set() if result == _ROUTE else self._returned_keys(frame)
        return self.body(frame, following, self.leaving(frame), result)

    def _returned_keys(self, frame: Frame) -> set[str] | None:
        """The keys of the state that a step hands back. None if it may be all of them."""
        updates = [_update_of(value) for value in frame.scope.contents.returns]
        tables = [update for update in updates if isinstance(update, ast.Dict) and all(update.keys)]
        keys = {str(getattr(key, "value", "")) for table in tables for key in table.keys}
        return keys if len(tables) == len(updates) and not self.chart.by_class else None

    def body(self, frame: Frame, following: Node, outer: Context, result: str | None) -> Node:
        """A dict that is built up and then returned is drawn as the state itself."""
        for value in map(_update_of, frame.scope.contents.returns) if result == _UPDATE else ():
            for name in value.values if isinstance(value, ast.Dict) and not all(value.keys) else [value]:
                bindings = frame.scope.contents.bindings.get(name.id, ()) if isinstance(name, ast.Name) else ()
                if any(b.how == "assign" and b.value and _is_table(b.value, frame) for b in bindings):
                    frame.aliases[last_name(name)] = STATE
        return super().body(frame, following, outer, result)

    def store(self, key: str, syntax: ast.AST, value: ast.expr, following: Node, context: Context) -> Node:
        if key == _ROUTE:
            return self._route(value, context)
        if key == _UPDATE and self.chart.by_class:
            return self._update(value, self._route(value, context), context, is_final=False)
        if key in (_UPDATE, STATE):
            return self._update(value, following, context, is_final=key == _UPDATE)
        return super().store(key, syntax, self._spelt_out(_bare(value), context.frame), following, context)

    def node(self, kind: Kind, syntax: ast.AST, frame: Frame, following: Node | None = None) -> Node:
        if kind == "test" and isinstance(syntax, ast.Compare) and not isinstance(syntax.ops[0], ORDERED):
            compared = [self._spelt_out(each, frame) for each in syntax.comparators]
            syntax = ast.copy_location(ast.Compare(syntax.left, syntax.ops, compared), syntax)
        return super().node(kind, syntax, frame, following)

    def _spelt_out(self, value: ast.expr, frame: Frame) -> ast.expr:
        """The text for which a constant such as `END` stands, so that every spelling of a label is one flag."""
        if isinstance(value, (ast.List, ast.Tuple, ast.Set)) and len(value.elts) < 12:
            return ast.copy_location(type(value)([self._spelt_out(each, frame) for each in value.elts]), value)
        name = last_name(value) if isinstance(value, (ast.Name, ast.Attribute)) else ""
        labels = self.labels.constant(Expr(value, frame.scope)) if name.isupper() or name == "value" else []
        return ast.copy_location(ast.Constant(labels[0]), value) if labels and isinstance(labels[0], str) else value

    def write(
        self,
        key: str | None,
        syntax: ast.AST,
        value: ast.expr | None,
        following: Node,
        context: Context,
        change: Change = "set",
    ) -> Node:
        made = super().write(key, syntax, value, following, context, change)
        owner, _, name = (key or "").rpartition(".")
        if owner == STATE and self._kept is not None and name not in self._kept and change in ("set", "add"):
            self.lost.append(made)
        return made

    def call(self, call: ast.Call, following: Node, context: Context, used: bool) -> Node:
        frame, function = context.frame, call.func
        if isinstance(function, ast.Attribute) and function.attr == "update" and frame.key(function.value) == STATE:
            table = ast.copy_location(ast.Call(ast.Name("dict"), call.args, call.keywords), call)
            return self._update(table, following, context, is_final=False)
        if isinstance(function, ast.Attribute) and function.attr in _RUNS and not self.reach.link(call, frame.scope):
            # In a graph's node, a runnable that cannot be traced is a model unless its name says otherwise.
            callees = self.inference.callees(call, frame.scope)
            paths = " ".join(each.path for each in callees.externals)
            is_other = (callees.traced and callees.functions) or words(spelling(function.value)) & _NO_MODELS
            if not is_other and (not paths or "Chat" in paths or "Runnable" in paths):
                made = self.node("request", call, frame, following)
                made.edges += context.on_raise(None) if context.is_handled else []
                return made
        return super().call(call, following, context, used)

    def branch(self, test: ast.expr, true: Node, false: Node, context: Context) -> Node:
        # These count toward the recursion limit, which is judged by itself.
        is_below = isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Lt, ast.LtE))
        name = variable(getattr(test, "left", test) if is_below else test) or ""
        if name.endswith("remaining_steps" if is_below else ".is_last_step"):
            return false
        return super().branch(test, true, false, context)

    def _delegated(self, value: ast.expr, following: Node, context: Context, result: str) -> Node | None:
        """A project's function whose result is handed on as it is."""
        frame = context.frame
        callees = self.inference.callees(value, frame.scope) if isinstance(value, ast.Call) else None
        if not isinstance(value, ast.Call) or not callees or not callees.traced or frame.depth >= _DEEPEST_DELEGATE:
            return None
        functions = [f for f in callees.functions if f.scope.name != "__init__" and not f.scope.is_abstract]
        if not 0 < len(functions) < 4 or any(self._is_open(each.scope, frame) for each in functions):
            return None
        entry = self._either(value, frame, [self.function(f, value, following, context, result) for f in functions])
        for given in reversed(value.args):
            entry = self.effects(given, entry, context)
        return entry

    def _update(self, value: ast.expr, following: Node, context: Context, is_final: bool) -> Node:
        value, frame = unwrapped(value), context.frame
        if isinstance(value, ast.IfExp):
            ways = [self._update(each, following, context, is_final) for each in (value.body, value.orelse)]
            return self.branch(value.test, ways[0], ways[1], context)
        if isinstance(value, ast.Call) and last_name(value) == "Command":
            goto, update = keyword(value, "goto"), keyword(value, "update")
            if goto and is_final and not keyword(value, "graph"):
                self.forks |= bool(self._step.following or self._step.routers)
                following = self._either(value, frame, [self._route(goto, context), following])
            return self._update(update, following, context, False) if update else following
        if not self.chart.by_class and (entry := self._delegated(value, following, context, _UPDATE)):
            return entry
        if not _is_table(value, frame):
            if is_final and not isinstance(value, ast.Constant):
                following = self._either(value, frame, [following, *self._commands(Expr(value, frame.scope))])
            return self.effects(value, following, context)
        for name, part in reversed(_entries(value)):
            key = f"{STATE}.{name}"
            if name is None:
                following = self._update(part, following, context, False) if part is not value else following
            elif name not in self.chart.reducers:
                following = self.store(key, part, part, following, context)
            elif not isinstance(part, ast.List) or part.elts:
                is_number = isinstance(getattr(part, "value", None), int)
                written = self.write(key, part, part, following, context, "add" if is_number else "grow")
                following = self.effects(part, written, context)
        return following

    def _commands(self, returned: Expr) -> list[Node]:
        """Where a value that is not written in the `return` may send the run."""
        found = []
        for node, scope in (
            o for each in self.labels.origins.elements(returned) for o in self.labels.origins.of(*each)
        ):
            if isinstance(node, ast.Call) and last_name(node) == "Command" and (goto := keyword(node, "goto")):
                found += self._named(Expr(goto, scope)) if not keyword(node, "graph") else []
        return [self._target(label) for label in found]

    def _route(self, value: ast.expr, context: Context) -> Node:
        value, frame = unwrapped(value), context.frame
        match value:
            case ast.IfExp():
                ways = self._route(value.body, context), self._route(value.orelse, context)
                return self.branch(value.test, *ways, context)
            case ast.List(elts=parts) | ast.Tuple(elts=parts):
                self.forks |= len(parts) > 1
                return self._either(value, frame, [self._route(part, context) for part in parts])
            case ast.Call() if self.chart.by_class and last_name(value)[:1].isupper():
                return self._target(last_name(value))
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp() if True in (self._router.table or ()):
                return self.branch(value, self._target(True), self._target(False), context)
        if labels := self.labels.constant(Expr(value, frame.scope)):
            return self._target(labels[0])
        if entry := self._delegated(value, self.done, replace(context, result=_ROUTE), _ROUTE):
            return entry
        table = self._router.table
        possible = list(table) if table and not self.chart.by_class else self._named(Expr(value, frame.scope))
        if isinstance(value, ast.Attribute) and value.attr == "value":
            value = value.value
        if not frame.key(value) or self.chart.by_class:
            return self.effects(value, self._either(value, frame, list(map(self._target, [*possible, END]))), context)
        following = self.done
        for label in dict.fromkeys(possible):
            test = ast.copy_location(ast.Compare(value, [ast.Eq()], [ast.Constant(label)]), value)
            otherwise, following = following, self.node("test", ast.fix_missing_locations(test), frame)
            following.edges = [(self._target(label), "true"), (otherwise, "false")]
        return following

    def _named(self, written: Expr, hops: int = 3) -> list[Label]:
        """The labels that an expression can be."""
        found: list[Label] = []
        origins = self.labels.origins
        if (variable(written.node) or "").startswith("state.") or not hops:
            return self._possible(written.scope)
        self.forks |= any(isinstance(node, (ast.List, ast.ListComp)) for node, _ in origins.of(*written))
        for origin in (o for each in origins.elements(written) for o in origins.of(*each)):
            node, scope = origin
            if isinstance(node, (ast.ListComp, ast.GeneratorExp)):
                found += self._named(Expr(element(node)[0], scope), hops - 1)
            elif isinstance(node, ast.Call) and last_name(node) == "Send" and (name := keyword(node, "node", 0)):
                sent = self._named(Expr(name, scope), hops - 1)
                self.fanned.update(map(str, sent))
                found += sent
            elif isinstance(node, ast.Call) and last_name(node) == "tools_condition":
                found += ["tools", END]
            elif isinstance(node, ast.JoinedStr) and ast.unparse(node) in self.chart.steps:
                found.append(ast.unparse(node))
            elif self.chart.by_class:
                found += [last_name(node)] if last_name(node)[:1].isupper() else self._router.declared
            else:
                labels = self.labels.constant(origin)
                is_own = labels and (scope is written.scope or not scope.is_function)
                found += labels if is_own else [*labels, *self._possible(written.scope)]
        return found

    def _possible(self, scope: Scope) -> list[Label]:
        """Where a router may lead when its value cannot be followed. A step that no edge enters must be one."""
        router, steps = self._router, self.chart.steps
        if router.table or (router.declared and all(label in (*steps, END) for label in router.declared)):
            return list(router.table or router.declared)
        listed = (
            part for each in scope.body for part in walk(each) if isinstance(part, (ast.List, ast.Tuple, ast.Set))
        )
        named = [getattr(item, "value", None) for part in listed for item in part.elts] if scope.is_function else []
        named += router.declared
        return [name for name in steps if name in named or (name not in self.chart.entered and name != self._step.name)]

    def _target(self, label: Label) -> Node:
        table = self._router.table
        if table and isinstance(label, str) and label not in table and not self.chart.by_class:
            # Where the names are computed, a label may be spelt differently from its key.
            computed = [name for key, name in table.items() if isinstance(key, str) and key.startswith("f'")]
            if computed:
                return self._either(*self._at(self._router.written), list(map(self._goto, computed)))
        return self._goto(table.get(label, str(label)) if table else str(label))

    def _goto(self, name: str) -> Node:
        if name not in self.entries:
            return self.done
        self.successors[self._step.name].append(name)
        return self.entries[name]


def _update_of(returned: ast.expr) -> ast.expr:
    is_command = isinstance(returned, ast.Call) and last_name(returned) == "Command"
    return (keyword(returned, "update") or ast.Dict([], [])) if is_command else returned  # type: ignore[arg-type]


def _bare(value: ast.expr) -> ast.expr:
    """`state.get("n")` for `int(state.get("n") or 0)`."""
    match value:
        case ast.Call(func=ast.Name(id="int"), args=[inner]) | ast.BoolOp(ast.Or(), [inner, ast.Constant(value=0)]):
            return _bare(inner) if variable(_bare(inner)) else value
        case ast.BinOp(op=ast.Add() | ast.Sub()) if _bare(value.left) is not value.left:
            return ast.copy_location(ast.BinOp(_bare(value.left), value.op, value.right), value)
    return value


def _is_table(value: ast.expr, frame: Frame) -> bool:
    """Whether an expression is the state, a copy of it, or a dict or record that is written out."""
    if isinstance(value, ast.Call):
        name = last_name(value)
        return name in _COPIES or (name[:1].isupper() and name != "Command" and not name.endswith("Message"))
    if isinstance(value, ast.BinOp):
        return isinstance(value.op, ast.BitOr)
    return isinstance(value, ast.Dict) or frame.key(value) == STATE


def _entries(table: ast.expr) -> list[tuple[object, ast.expr]]:
    """Each key and value. A part that is merged in has no key."""
    match table:
        case ast.Dict():
            return [
                (key and getattr(key, "value", "?"), part) for key, part in zip(table.keys, table.values, strict=True)
            ]
        case ast.BinOp():
            return [(None, table.left), (None, table.right)]
        case ast.Call():
            named = [(None if given.arg == "update" else given.arg, given.value) for given in table.keywords]
            return [*((None, given) for given in table.args), *named]
    return []
