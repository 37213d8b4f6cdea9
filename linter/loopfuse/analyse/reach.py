"""The calls that lead to a model, in the code. A function is parsed, and relied on, only if its links are asked for."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from loopfuse.analyse.effects import Effects, Request
from loopfuse.analyse.routes import Route, Routes
from loopfuse.analyse.scopes import Address, Scope
from loopfuse.analyse.syntax import contains, source, spelling, start
from loopfuse.model.places import Note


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


class _Links(Mapping[Scope, dict[ast.Call, Link]]):
    def __init__(self, reach: Reach) -> None:
        self._reach = reach

    def __getitem__(self, scope: Scope) -> dict[ast.Call, Link]:
        if found := self._reach.links_in(scope):
            return found
        raise KeyError(scope)

    def __iter__(self) -> Iterator[Scope]:
        return map(self._reach.codebase.scope, self._reach.look_up(("scopes", None)))

    def __len__(self) -> int:
        return len(self._reach.look_up(("scopes", None)))


class Reach:
    def __init__(self, effects: Effects) -> None:
        self.effects = effects
        self.inference = effects.inference
        self.codebase = effects.inference.codebase
        self._own_routes: Routes | None = None
        self._known: dict[Scope, dict[ast.Call, Link]] = {}

    @property
    def links(self) -> Mapping[Scope, dict[ast.Call, Link]]:
        return _Links(self)

    def look_up(self, key: tuple[str, Address | None]) -> Any:
        return self._own_routes.get(key) if self._own_routes else self.codebase.ledger.look_up("routes", key)

    def links_in(self, scope: Scope) -> dict[ast.Call, Link]:
        if scope not in self._known:
            links = (self._link(route, scope) for route in self._routes(scope.address))
            self._known[scope] = {link.call: link for link in links}
        return self._known[scope]

    def _routes(self, scope: Address) -> Iterator[Route]:
        return map(Route._make, self.look_up(("routes", scope)))

    def _nearest(self, function: Scope) -> Route:
        return Route._make(self.look_up(("nearest", function.address)))

    def _link(self, route: Route, scope: Scope) -> Link:
        targets = list(map(self.codebase.scope, route.targets))
        handed = {target for target in targets if target.address in route.handed}
        request = Request.of(route.request) if route.request else None
        call = scope.contents.calls[route.position]
        return Link(call, scope, request, targets, handed, route.traced, route.by_parameter)

    def link(self, call: ast.Call, scope: Scope) -> Link | None:
        return self.links_in(scope).get(call)

    def include(self, call: ast.Call, scope: Scope, request: Request) -> None:
        """Take in a request that was found some other way. It changes only this object's view."""
        self._own_routes = self._own_routes or Routes(self.codebase, self.effects.settings)
        self._own_routes.include(scope.address, scope.contents.calls.index(call), request.plain())
        self._known.clear()

    def within(self, node: ast.AST, scope: Scope) -> list[Link]:
        found = [link for call, link in self.links_in(scope).items() if contains(node, call)]
        return sorted(found, key=lambda link: start(link.call))

    def reaches(self, function: Scope) -> bool:
        return bool(self.look_up(("nearest", function.address)))

    def only_polls(self, link: Link) -> bool:
        if link.request:
            return link.request.kind == "poll"
        return all(self._nearest(target).only_polls for target in link.targets)

    def way_down(self, link: Link) -> list[Link]:
        """The calls from this one down to a request."""
        way = [link]
        while not way[-1].request:
            targets = way[-1].targets
            steps = self._untaken([(self._nearest(target), target) for target in targets], way) or self._untaken(
                [(route, target) for target in targets for route in self._routes(target.address)], way
            )
            if not steps:
                break
            route, scope = min(steps, key=lambda step: (step[0].only_polls, not step[0].request))
            way.append(self.links_in(scope)[scope.contents.calls[route.position]])
        return way

    @staticmethod
    def _untaken(steps: list[tuple[Route, Scope]], way: list[Link]) -> list[tuple[Route, Scope]]:
        return [
            (route, scope)
            for route, scope in steps
            if not any(link.scope is scope and link.call is scope.contents.calls[route.position] for link in way)
        ]

    def notes(self, link: Link) -> tuple[Note, ...]:
        return tuple(step.scope.note(step.call, _describe(step)) for step in self.way_down(link))


def _describe(link: Link) -> str:
    if not link.request:
        return f"calls `{spelling(link.call.func) or source(link.call.func)}`"
    return {"request": "the model call", "run": "the run of an agent or chain", "poll": "asks for the job's status"}[
        link.request.kind
    ]
