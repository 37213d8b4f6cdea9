"""From a cycle back to its code, and from its code down to the requests that it makes."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from loopfuse.analyse.flow.builder import TooLarge
from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.graph import Frame, Graph, Node
from loopfuse.analyse.flow.regions import strong_components
from loopfuse.analyse.flow.taint import Taint
from loopfuse.analyse.loops import repeated_links
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import Loop, contains
from loopfuse.analyse.tools import Tools
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place

_CALLEE_DEPTHS = (3, 1)
_MOST_NODES = 500
_MOST_LINKS = 60


def scope_at(tools: Tools, place: Place) -> Scope:
    return tools.codebase.modules[place.path].scope.at_line(place.line)[0]


def call_at(tools: Tools, place: Place) -> tuple[ast.Call, Scope] | None:
    """The outermost call that starts at a place."""
    calls = tools.codebase.calls_on_line(tools.codebase.modules[place.path], place.line)
    return next(((call, scope) for call, scope in calls if scope.place(call) == place), None)


def links_below(tools: Tools, links: Iterable[Link]) -> list[Link]:
    """These calls, and the nearest of those that they lead to on the way to a model."""
    found = list(links)
    seen: set[Scope] = set()
    for link in found:
        for target in link.targets if len(found) < _MOST_LINKS else ():
            if target not in seen:
                seen.add(target)
                found += tools.reach.links[target].values()
    return found


def reached(start: Iterable[Node], stops: Iterable[str] = ()) -> Iterator[Node]:
    """The nodes that a run can come to from some, without going past one of certain kinds."""
    pending = list(start)
    seen = set(pending)
    for node in pending:
        yield node
        for target, _ in node.edges if node.kind not in stops else ():
            if target not in seen:
                seen.add(target)
                pending.append(target)


def going_round(graph: Graph, without: str = "") -> list[Node]:
    """The nodes from which another pass can follow, in the order of the code."""
    edges = {node: [target for target, _ in node.edges] for node in graph.nodes if node.kind != without}
    inside = set(next((part for part in strong_components(edges) if graph.head in part), ()))
    return [node for node in reversed(graph.nodes) if node in inside]


class Site:
    """A loop that reaches a model."""

    def __init__(self, tools: Tools, cycle: Cycle) -> None:
        self.tools, self.cycle = tools, cycle
        self.scope = scope_at(tools, cycle.place)
        loops = (loop for loop in self.scope.contents.loops if loop.lineno == cycle.place.line)
        self.loop: Loop = next(loops)

    @cached_property
    def links(self) -> list[Link]:
        return repeated_links(self.tools, self.loop, self.scope)

    @cached_property
    def code(self) -> str:
        """As `Scope.code`."""
        return ast.unparse(self.loop)

    @cached_property
    def is_counted(self) -> bool:
        """Whether it runs on a test or a count, as against through a collection."""
        limit = self.cycle.limit
        return isinstance(self.loop, ast.While) or limit is None or limit.measure != "the position"

    @cached_property
    def own_guards(self) -> list[ast.expr]:
        """The guards round this loop, and not round an outer one."""
        outer = [loop for loop in self.scope.contents.loops if loop is not self.loop and contains(loop, self.loop)]
        guards = self.tools.enclosing.guards(self.loop, self.scope)
        return [guard for guard, _ in guards if all(loop.lineno < guard.lineno for loop in outer)]

    @cached_property
    def graph(self) -> Graph:
        """Its own statements."""
        return self._draw(set(), 0, sys.maxsize)

    def graph_with(self, callees: set[Scope]) -> Graph:
        """The same, with some functions drawn in place of their calls, as deep as will fit."""
        for depth in _CALLEE_DEPTHS if callees else ():
            with suppress(TooLarge):
                return self._draw(callees, depth, _MOST_NODES)
        return self.graph

    @cached_property
    def taint(self) -> Taint:
        return Taint(self.graph)

    def _draw(self, callees: set[Scope], depth: int, most_nodes: int) -> Graph:
        tools, loop = self.tools, self.loop
        root = Frame(tools.defaults.reader(self.scope))
        builder = CallBuilder(tools.callees, tools.raising, root, callees, depth, most_nodes)
        context, head = builder.leaving(root), builder.node("head", loop, root)
        body = builder.loop_body(loop, head, builder.done, context)
        if isinstance(loop, ast.While):
            head.edges = [(builder.branch(loop.test, body, builder.done, context), "")]
        else:
            head.edges = [(builder.bind(loop.target, loop.iter, body, context), "")]
        return Graph(head, builder.nodes, loop)
