"""Which calls lead to a model.

The search runs backward from the requests: when a function turns out to reach one, only the lines that use its name
are read. So the work grows with the code that matters, not with the project.
"""

import ast
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.effects import Effects, Request
from loopfuse.analyse.objects import Function, Instance, Objects
from loopfuse.analyse.scopes import Binding, Module, Scope
from loopfuse.analyse.syntax import arguments, contains, last_name, source, spelling, start
from loopfuse.catalog.models import REQUEST_WORDS
from loopfuse.catalog.python import COMMON_METHODS
from loopfuse.index import questions, seeds
from loopfuse.index.questions import Kind
from loopfuse.model.places import Note

# Calls that keep or inspect a function without running it.
_KEEPS = re.compile(
    r"^_*(isinstance|callable|print|signature|getattr|hasattr|setattr|wraps|partial|append|Depends|bind\w*|cast|"
    r"(add|register|set|remove)(?!_task)(_\w+)?|on(_\w+)?|connect|subscribe|from_\w+|debug|info|id|type)$"
)
_STARTS = ("Thread", "Process", "Timer")


@dataclass(eq=False)
class Link:
    """A call that makes a request itself, or runs functions that lead to one."""

    call: ast.Call
    scope: Scope
    request: Request | None = None
    targets: list[Scope] = field(default_factory=list)  # the project's functions that it runs and that reach a model
    handed: set[Scope] = field(default_factory=set)  # those of them that it is given as arguments
    traced: bool = True
    by_parameter: bool = False  # it calls a parameter, so only some callers of this scope reach a model through it


class Reach:
    def __init__(self, effects: Effects) -> None:
        self.effects = effects
        self.inference = effects.inference
        self.codebase = effects.inference.codebase
        self.links: dict[Scope, dict[ast.Call, Link]] = {}
        self._nearest: dict[Scope, Link] = {}  # the first step of a short way to a request, a model's before a poll
        self._asks_model: set[Scope] = set()
        self._examined: set[ast.Call] = set()
        self._read: set[tuple[Scope, str]] = set()
        self._makers = {"pipeline"}  # the functions that return something callable which reaches a model
        self._watchers: dict[Scope, list[Link]] = {}
        self._names: set[tuple[str, Scope | None, Kind]] = set()
        self._lines: deque[tuple[Module, int, str]] = deque(self._seeds())
        self._run()
        for module in self.codebase.modules.values():
            for hit in module.ask(questions.whiles):
                self._examine_loops(module.scope.at_line(hit.line)[0])
        self._run()

    def link(self, call: ast.Call, scope: Scope) -> Link | None:
        return self.links.get(scope, {}).get(call)

    def include(self, link: Link) -> None:
        """Take in a request that was found some other way, and find the calls that lead to it."""
        self._add(link)
        self._run()

    def within(self, node: ast.AST, scope: Scope) -> list[Link]:
        found = [link for call, link in self.links.get(scope, {}).items() if contains(node, call)]
        return sorted(found, key=lambda link: start(link.call))

    def reaches(self, function: Scope) -> bool:
        return function in self._nearest

    def only_polls(self, link: Link) -> bool:
        if link.request:
            return link.request.kind == "poll"
        return not any(target in self._asks_model for target in link.targets)

    def way_down(self, link: Link) -> list[Link]:
        """The calls from this one down to a request."""
        way = [link]
        while not way[-1].request:
            steps = [self._nearest[target] for target in way[-1].targets]
            steps = [step for step in steps if step not in way] or [
                s for t in way[-1].targets for s in self._others(t, way)
            ]
            if not steps:
                break
            way.append(min(steps, key=lambda step: (self.only_polls(step), not step.request)))
        return way

    def _others(self, function: Scope, way: list[Link]) -> Iterator[Link]:
        return (link for link in self.links[function].values() if link not in way)

    def notes(self, link: Link) -> tuple[Note, ...]:
        return tuple(step.scope.note(step.call, _describe(step)) for step in self.way_down(link))

    def _seeds(self) -> Iterator[tuple[Module, int, str]]:
        modules = self.codebase.modules.values()
        names = REQUEST_WORDS.union(*{module.ask(seeds.library_methods) for module in modules})
        for module in modules:
            for line, _, name in module.ask(seeds.seeds, names, self.effects.settings.model_calls):
                yield module, line, name

    def _examine_loops(self, scope: Scope) -> None:
        """Read every call in a `while` loop, since a callback there may have no name that the search knows."""
        loops = [loop for loop in scope.contents.loops if isinstance(loop, ast.While)]
        for call in scope.contents.calls:
            if last_name(call.func) not in COMMON_METHODS and any(contains(loop, call) for loop in loops):
                self._examine(call, scope)

    def _run(self) -> None:
        while self._lines:
            module, line, name = self._lines.popleft()
            is_called = f"{name}(" in module.line(line) and bool(name)
            for scope in module.scope.at_line(line):
                if (scope, name) not in self._read:
                    self._read.add((scope, name))
                    for call in scope.contents.calls:
                        if last_name(call.func) == name or name in map(last_name, _references(call)):
                            self._examine(call, scope)
                if not is_called or name[:1].isupper() or name in self._makers:
                    self._follow_aliases(scope, line, name)

    def _follow_aliases(self, scope: Scope, line: int, name: str) -> None:
        """Where a name that is bound on this line can now be called to reach a model, search for that name too."""
        contents = scope.contents
        stored = [(alias, each) for alias, found in contents.attributes.items() for each in found if each.spans(line)]
        for alias, binding in (*scope.bound_on(line), *stored):
            if alias != name and self._carries(self.inference.bound_to(binding)):
                if isinstance(binding.target, ast.Attribute) or scope.is_class:
                    self._search(alias, scope.module.scope, "attribute")
                else:
                    self._search(alias, scope if scope.parent else None, "any" if scope.parent else "global")
        for value in contents.returns:
            if value.lineno <= line <= (value.end_lineno or 0) and self._carries(self.inference.infer(value, scope)):
                self._makers.add(scope.name)
                self._search(scope.name, *self.codebase.visibility(scope))

    def _carries(self, found: Objects) -> bool:
        for _ in range(2):
            found = (*found, *self.inference.elements(found))
        for each in found:
            for callee in self.inference.invoked(each) if isinstance(each, Instance | Function) else ():
                if isinstance(callee, Function) and callee.scope in self._nearest:
                    return True
        return self.effects.is_callable_model(found)

    def _search(self, name: str, within: Scope | None = None, kind: Kind = "any") -> None:
        """Queue the lines that use a name, in one scope or everywhere."""
        if (name, within, kind) not in self._names and (name, None, "any") not in self._names:
            self._names.add((name, within, kind))
            self._lines += self.codebase.mentions(name, within, kind)

    def _examine(self, call: ast.Call, scope: Scope) -> None:
        if call in self._examined:
            return
        self._examined.add(call)
        callees = self.inference.callees(call, scope)
        link = Link(call, scope, self.effects.request(call.func, call, scope), traced=callees.traced)
        functions = [function.scope for function in callees.functions]
        if isinstance(call.func, ast.Name):
            is_parameter = any(b.how == "parameter" for b in self.codebase.lookup(call.func.id, scope))
            link.by_parameter = is_parameter and bool(functions) and all(f.name != "__call__" for f in functions)
        name = last_name(call.func)
        keeps = _KEEPS.match(name) or (name.lstrip("_")[:1].isupper() and name not in _STARTS)
        for inner in _references(call):
            if self._may_be_function(inner, scope):
                handed = [f.scope for f in self.inference.infer(inner, scope) if isinstance(f, Function)]
                if (
                    isinstance(inner, ast.Attribute)
                    and not keeps
                    and not link.request
                    and (self.effects.runs_argument(call) or (functions and self.effects.is_verb(inner.attr)))
                ):
                    link.request = self.effects.request(inner, call, scope)
                    if link.request:
                        self._follow_callback(call, scope)
                    handed = [f.scope for f in self.inference.called(inner, scope).functions if f.bound] or handed
                for function in handed:
                    self._when_reached(function, Link(call, scope, handed={function}, by_parameter=bool(keeps)))
        if link.request:
            self._add(link)
        for function in functions if not link.request else ():
            self._when_reached(function, link)

    def _may_be_function(self, node: ast.expr, scope: Scope) -> bool:
        """A cheap test that spares inference on the many arguments that are plain data."""
        if isinstance(node, ast.Name):
            bindings = self.codebase.lookup(node.id, scope)
            return any(
                b.how in ("define", "import")
                or isinstance(b.value, ast.Lambda | ast.Attribute)
                or last_name(b.value or node) == "partial"
                for b in bindings
            )
        return (
            not isinstance(node, ast.Attribute)
            or self.codebase.is_function(node.attr)
            or self.effects.is_verb(node.attr)
        )

    def _when_reached(self, function: Scope, link: Link) -> None:
        self._watchers.setdefault(function, []).append(link)
        if function in self._nearest:
            self._spread(deque([(function, link)]))

    def _add(self, link: Link) -> None:
        pending: deque[tuple[Scope, Link]] = deque()
        self._record(link, pending)
        self._spread(pending)

    def _spread(self, pending: deque[tuple[Scope, Link]]) -> None:
        while pending:
            function, link = pending.popleft()
            if link.handed:
                self._follow_callback(link.call, link.scope)
                if link.by_parameter:
                    continue
            known = self.links.get(link.scope, {}).get(link.call, link)
            known.handed |= link.handed
            if function not in known.targets:
                known.targets.append(function)
            self._record(known, pending)

    def _record(self, link: Link, pending: deque[tuple[Scope, Link]]) -> None:
        scope = link.scope
        self.links.setdefault(scope, {}).setdefault(link.call, link)
        asks_model = not self.only_polls(link)
        is_news = scope not in self._nearest or (asks_model and scope not in self._asks_model)
        if link.by_parameter or not scope.is_function or not is_news:
            return
        first = scope not in self._nearest
        self._nearest[scope] = link
        if asks_model:
            self._asks_model.add(scope)
        pending += [(scope, watcher) for watcher in self._watchers.get(scope, ())]
        if first:
            self._find_users(scope)

    def _find_users(self, function: Scope) -> None:
        assert function.parent
        owner = function.owner
        for decoration in function.decorations:
            self._follow_callback(decoration, function.parent)
        if isinstance(function.node, ast.Lambda):
            self._lines.append((function.module, function.first_line, ""))
        elif owner and function.name in ("__call__", "forward"):
            for relative in (*self.inference.ancestors(owner), *self.inference.descendants(owner)):
                self._search(relative.name, None, "type")
            self._search("self", owner, "called")
        elif owner and function.name == "__init__":
            self._search(owner.name)
        else:
            self._search(function.name, *self.codebase.visibility(function))

    def _follow_callback(self, call: ast.Call, scope: Scope) -> None:
        """A function that reaches a model is given to one of the project's: read where that calls its parameters."""
        for receiver in self.inference.callees(call, scope).functions[:4]:
            for inner in receiver.scope.inward():
                for used in inner.contents.calls:
                    bindings = self.codebase.lookup(used.func.id, inner) if isinstance(used.func, ast.Name) else ()
                    if any(binding.how == "parameter" for binding in bindings):
                        self._lines.append((inner.module, used.lineno, last_name(used)))
                for bindings in inner.contents.attributes.values():
                    for binding in bindings:
                        if isinstance(binding.value, ast.Name) and self._is_callback(binding, call, scope):
                            self._search(last_name(binding.target), inner.module.scope, "attribute")

    def _is_callback(self, stored: Binding, call: ast.Call, scope: Scope) -> bool:
        given = Caller(call, scope, True).argument(stored.scope, last_name(stored.value or stored.target))
        found = self.inference.infer(given, scope) if given else ()
        return any(isinstance(each, Function) and each.scope in self._nearest for each in found)


def _references(call: ast.Call) -> Iterator[ast.expr]:
    """The arguments that are written as a function may be."""
    for given in arguments(call):
        if type(given) is ast.Call and given.args and last_name(given) == "partial":
            given = given.args[0]
        if isinstance(given, ast.Name | ast.Attribute | ast.Lambda):
            yield given


def _describe(link: Link) -> str:
    if not link.request:
        return f"calls `{spelling(link.call.func) or source(link.call.func)}`"
    return {"request": "the model call", "run": "the run of an agent or chain", "poll": "asks for the job's status"}[
        link.request.kind
    ]
