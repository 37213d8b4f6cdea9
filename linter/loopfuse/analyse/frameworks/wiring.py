"""Recovers a graph from the calls that build it, or from the types that link its steps."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from loopfuse.analyse.frameworks.charts import END, START, Chart, Label, Labels, Router, Step
from loopfuse.analyse.frameworks.sites import Site, Sites
from loopfuse.analyse.objects import Class, Function
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import contains, keyword, last_name, walk

Row = dict[str, Expr]  # the values of a `for` loop's variables on one pass
_UNREAD = "?"  # stands for the steps of a table that is filled in later


class Wiring:
    def __init__(self, sites: Sites, site: Site, outer: tuple[Site, ...] = ()) -> None:
        self.sites, self.site = sites, site
        self.origins, self.inference = sites.origins, sites.tools.inference
        self.labels = Labels(sites.tools, sites.origins)
        self.chart = Chart()
        self.outer = outer  # the graphs of which this one is a node
        self._gathering: list[str] = []  # the ends of edges that a loop adds from steps that it does not name

    def langgraph(self) -> Chart:
        for first, second, destinations in self._calls("add_node", "node key", "action", "destinations"):
            if first:
                step = self._add(self._name_of(first) if not second else self.labels.name(first), second or first)
                step.own.declared += self._names(destinations)
        for (sequence,) in self._calls("add_sequence", "nodes"):
            steps = [self._listed(item) for item in (self.origins.elements(sequence) if sequence else ())]
            for before, after in pairwise(steps):
                self._connect(before.name, after.name)
        for sources, target in self._calls("add_edge", "start_key", "end_key"):
            for name in self._names(sources) if target else ():
                self._connect(str(name), self.labels.name(target or self.site.call))
            if sources and target and self._is_unnamed(sources):
                self._gathering.append(self.labels.name(target))
        for (entry,) in self._calls("set_entry_point", "key"):
            for name in self._names(entry):
                self._connect(START, str(name))
        mapping = "path_map conditional_edge_mapping"
        routes = list(self._calls("add_conditional_edges", "source start_key", "path condition", mapping))
        routes += [[None, *given] for given in self._calls("set_conditional_entry_point", "path condition", mapping)]
        for source, path, table in routes:
            router = path and self._router(path, table)
            if router and (not source or self.labels.name(source) == START):
                self.chart.entered.update(self._returned(router))
            if router and source and (routed := self.chart.steps.get(self.labels.name(source))):
                routed.routers.append(router)
                routed.asks |= last_name(router.written.node) == "tools_condition" and not routed.own.functions
        for use in self.sites.calls_on(self.site, "compile"):
            for option in ("interrupt_before", "interrupt_after"):
                paused = [n for value in self.sites.options.given(use.call, option).values for n in self._names(value)]
                for step in self.chart.steps.values():
                    step.waits |= step.name in paused or "*" in paused
        self._connect_unnamed()
        self.chart.reducers = self._reducers()
        self.chart.is_list = last_name(self.site.call.node) == "MessageGraph"
        return self.chart

    def edges(self) -> list[tuple[str, str, Expr]]:
        """The edges of a graph whose steps are all the library's."""
        joined = [*self._calls("add_edge", "from_node source", "to_node target"), *self._calls("connect", "", "")]
        return [(self._owner(source), self._owner(target), target) for source, target in joined if source and target]

    def _owner(self, end: Expr) -> str:
        """The step at one end of an edge, given by its name, `name.socket`, or what `add_node` returned."""
        for node, scope in self.origins.of(*end):
            if isinstance(node, ast.Call) and last_name(node) == "add_node" and (name := keyword(node, "node_id", 1)):
                return self.labels.name(Expr(name, scope))
        constant = self.labels.constant(end)
        return str(constant[0]).partition(".")[0] if constant else ast.unparse(end.node)

    def events(self) -> Chart:
        """The `@step` methods of a workflow, each of which takes events of some classes."""
        table: dict[Label, str] = {}
        for owner in self.inference.ancestors(self.site.heir) if self.site.heir else ():
            for method in owner.contents.nested.values():
                if "step" in method.decorator_names and method.name not in self.chart.steps:
                    taken = getattr(method.node, "args").args  # noqa: B009
                    for annotation in filter(None, (parameter.annotation for parameter in taken)):
                        table.update(dict.fromkeys(map(last_name, walk(annotation)), method.name))
                    self._typed(method.name, method, table)
        table.pop("", None)
        return self.chart

    def nodes(self) -> Chart:
        """The classes of a pydantic graph, each of whose `run` returns the next."""
        table: dict[Label, str] = {}
        for listed in self.sites.options.given(self.site.call, "nodes").values:
            for found in (c for item in self.origins.elements(listed) for c in self.inference.infer(*item)):
                for method in self.inference.attribute(found, "run") if isinstance(found, Class) else ():
                    if isinstance(found, Class) and isinstance(method, Function):
                        table[found.scope.name] = found.scope.name
                        self._typed(found.scope.name, method.scope, table)
        return self.chart

    def _typed(self, name: str, method: Scope, table: dict[Label, str]) -> None:
        written = Expr(ast.copy_location(ast.Name(name), method.node), method)
        annotation = getattr(method.node, "returns", None)
        declared: list[Label] = [last_name(part) for part in walk(annotation)] if annotation else []
        self.chart.by_class = True
        self.chart.steps[name] = Step(name, written, Router(written, [Function(method, True)], table, declared))

    def _calls(self, method: str, *parameters: str) -> Iterator[list[Expr | None]]:
        """The arguments of each call of a method of the builder, with loops over written-out lists unrolled."""
        for node, scope in dict.fromkeys(use.call for use in self.sites.calls_on(self.site, method)):
            assert isinstance(node, ast.Call)
            given = [
                next(filter(None, (keyword(node, name, position) for name in names.split() or [""])), None)
                for position, names in enumerate(parameters)
            ]
            for row in self._rows(node, scope):
                yield [row.get(getattr(each, "id", ""), Expr(each, scope)) if each else None for each in given]

    def _rows(self, call: ast.Call, scope: Scope) -> list[Row]:
        loops = [loop for loop in scope.contents.loops if isinstance(loop, ast.For) and contains(loop, call)]
        if not loops:
            return [{}]
        target, iterated = loops[-1].target, loops[-1].iter
        names = [getattr(part, "id", "") for part in getattr(target, "elts", [target])]
        is_items = isinstance(iterated, ast.Call) and last_name(iterated) == "items"
        if isinstance(iterated, ast.Call) and last_name(iterated) in ("items", "keys"):
            iterated = getattr(iterated.func, "value", iterated)
        rows = []
        for node, at in self.origins.of(iterated, scope):
            if isinstance(node, ast.Dict):
                items = [[k, v] if is_items else [k] for k, v in zip(node.keys, node.values, strict=True) if k]
                rows += [{name: Expr(part, at) for name, part in zip(names, item, strict=False)} for item in items]
            elif isinstance(node, (ast.List, ast.Tuple, ast.Set)):
                for item, where in self.origins.elements(Expr(node, at)):
                    parts = getattr(item, "elts", []) if len(names) > 1 else [item]
                    rows.append({name: Expr(part, where) for name, part in zip(names, parts, strict=False)})
        return rows or [{}]

    def _names(self, written: Expr | None) -> list[Label]:
        """One name, or a collection of them."""
        if written is None:
            return []
        origins = self.origins.of(*written)
        if isinstance(origins[0].node, ast.Dict):
            return [self.labels.name(Expr(key, origins[0].scope)) for key in origins[0].node.keys if key]
        is_collection = any(isinstance(node, (ast.List, ast.Tuple, ast.Set)) for node, _ in origins)
        return [self.labels.name(each) for each in (self.origins.elements(written) if is_collection else [written])]

    def _name_of(self, action: Expr) -> str:
        """The name that a node gets when it is given none."""
        return "tools" if self._is_tool_node(action) else last_name(action.node)

    def _is_tool_node(self, action: Expr) -> bool:
        return any(last_name(node) == "ToolNode" for node, _ in self.origins.of(*action))

    def _listed(self, item: Expr) -> Step:
        if isinstance(item.node, ast.Tuple) and len(item.node.elts) == 2:
            name, action = (Expr(part, item.scope) for part in item.node.elts)
            return self._add(self.labels.name(name), action)
        return self._add(self._name_of(item), item)

    def _add(self, name: str, action: Expr) -> Step:
        agents = self.sites.sites_of([action])
        functions = [] if agents or self._is_tool_node(action) else self.origins.project_functions(*action)
        step = self.chart.steps.setdefault(name, Step(name, action, Router(action)))
        step.own.functions += [function for function in functions if function not in step.own.functions]
        step.own.declared += self.labels.declared(functions)
        is_chain = any(isinstance(node, ast.BinOp) for node, _ in self.origins.of(*action))
        is_model = self.sites.tools.effects.is_callable_model(self.inference.infer(*action))
        step.asks |= bool(agents) or (not functions and (is_chain or is_model))
        step.waits |= any(map(self._pauses, agents))
        for made in (origin for origin in self.origins.of(*action) if last_name(origin.node) == "ToolNode"):
            step.runs_tools = True
            tools = self.sites.options.items(made, "tools", 0)
            step.tools += [function for tool in tools for function in self.origins.project_functions(*tool)]
        return step

    def _connect(self, source: str, target: str) -> None:
        self.chart.entered.add(target)
        if source == START:
            self.chart.forks |= self.chart.start not in ("", target)
            self.chart.start = target
        elif source in self.chart.steps:
            self.chart.steps[source].following.append(target)

    def _is_unnamed(self, source: Expr) -> bool:
        bindings = source.scope.contents.bindings.get(getattr(source.node, "id", ""), ())
        return any(binding.how == "iterate" for binding in bindings) and last_name(source.node) not in self.chart.steps

    def _connect_unnamed(self) -> None:
        """The steps in a list that cannot be read are those that would otherwise lead nowhere."""
        for step in self.chart.steps.values():
            if not (step.following or step.routers or step.own.declared):
                step.following += [target for target in self._gathering if target != step.name]

    def _pauses(self, inner: Site) -> bool:
        if inner.framework.structure != "graph" or inner is self.site or inner in self.outer:
            return False
        steps = Wiring(self.sites, inner, (*self.outer, self.site)).langgraph().steps.values()
        functions = (function.scope for step in steps for function in step.own.functions)
        waits_for = self.sites.tools.effects.waits_for
        return any(step.waits for step in steps) or any(waits_for(c, f) for f in functions for c in f.contents.calls)

    def _router(self, path: Expr, written: Expr | None) -> Router:
        functions = self.origins.project_functions(*path)
        router = Router(path, functions, None, self.labels.declared(functions))
        if last_name(path.node) == "tools_condition":
            router.declared = ["tools", END]
        for node, scope in self._merged(written) if written else ():
            is_all = written and Expr(node, scope) in self.origins.of(*written)
            if isinstance(node, ast.Dict) and node.keys and all(node.keys) and is_all:
                keys = [Expr(key, scope) for key in node.keys if key]
                labels = [(self.labels.constant(key) or [self.labels.name(key)])[0] for key in keys]
                targets = [self.labels.name(Expr(value, scope)) for value in node.values]
                router.table = {**(router.table or {}), **dict(zip(labels, targets, strict=True))}
            elif isinstance(node, ast.Dict):
                router.declared += [self.labels.name(Expr(value, scope)) for value in node.values] or [_UNREAD]
            elif isinstance(node, ast.DictComp) and node.value:
                router.declared += self._names(Expr(node.generators[0].iter, scope))
            elif isinstance(node, (ast.List, ast.Tuple, ast.BinOp)):
                router.declared += map(self.labels.name, self.origins.elements(Expr(node, scope)))
        self.chart.entered.update(map(str, router.table.values() if router.table else router.declared))
        return router

    def _returned(self, router: Router) -> Iterator[str]:
        values = (Expr(value, each.scope) for each in router.functions for value in each.scope.contents.returns)
        labels = (label for value in values for o in self.origins.of(*value) for label in self.labels.constant(o))
        return map(str, labels if not router.table else ())

    def _merged(self, table: Expr) -> list[Expr]:
        found = []
        for node, scope in self.origins.of(*table):
            is_merge = isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr)
            sides = [node.left, node.right] if isinstance(node, ast.BinOp) and is_merge else []
            found += [origin for side in sides for origin in self.origins.of(side, scope)] or [Expr(node, scope)]
        return found

    def _reducers(self) -> set[str]:
        found = set()
        for schema in self.sites.options.given(self.site.call, "state_schema", 0).values:
            classes = [each.scope for each in self.inference.infer(*schema) if isinstance(each, Class)]
            if not classes or any("State" in base for each in classes for base in self.inference.library_bases(each)):
                found.add("messages")
            for owner in (ancestor for each in classes for ancestor in self.inference.ancestors(each)):
                for name, bindings in owner.contents.bindings.items():
                    match bindings[-1].annotation:
                        case ast.Subscript(value=wrapper, slice=ast.Tuple(elts=[_, reducer])):
                            if last_name(wrapper) == "Annotated" and last_name(reducer).startswith("add"):
                                found.add(name)
        return found
