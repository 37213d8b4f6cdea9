"""Which calls lead to a model, as plain data.

The search runs backward from the requests: when a function turns out to reach one, only the lines that use its name
are read. So the work grows with the code that matters, not with the project. It reads code only through `Sightings`,
so after an edit it runs again on conclusions that are nearly all kept.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Concatenate, NamedTuple

from loopfuse.analyse.codebase import Codebase
from loopfuse.analyse.effects import Effects
from loopfuse.analyse.inference import Inference
from loopfuse.analyse.scopes import Address
from loopfuse.analyse.sightings import Addresses, Lead, Mention, Search, Sighting, Sightings
from loopfuse.index.ledger import Errand
from loopfuse.model.settings import Settings


class Route(NamedTuple):
    """A `Link`, as `Routes.get` gives its fields."""

    scope: Address
    position: int  # of the call among the scope's
    request: tuple[Any, ...] | None
    targets: Addresses
    handed: Addresses
    traced: bool
    by_parameter: bool
    only_polls: bool


@dataclass(eq=False, slots=True)
class _Call:
    scope: Address
    position: int
    request: tuple[Any, ...] | None = None
    traced: bool = True
    by_parameter: bool = False
    handed: set[Address] = field(default_factory=set)
    targets: dict[Address, None] = field(default_factory=dict)


class Routes:
    def __init__(self, codebase: Codebase, settings: Settings) -> None:
        self._codebase, self._settings = codebase, settings
        self._calls: dict[Address, dict[int, _Call]] = {}
        self._nearest: dict[Address, _Call] = {}  # the first step of a short way to a request, a model's before a poll
        self._asks_model: set[Address] = set()
        self._examined: set[tuple[Address, int]] = set()
        self._makers = {"pipeline"}  # the functions that return something callable which reaches a model
        self._watchers: dict[Address, list[_Call]] = {}
        self._searched: set[Search] = set()
        self._answers: dict[tuple[str, Address | None], Any] = {}
        names = codebase.imported("requests")
        self._mentions: list[Mention] = []
        self._searches: list[Search] = []
        self._find(Sightings.seeds, [(path, names) for path in codebase.modules])
        self._run()
        self._find(Sightings.callbacks_in_loops, [(path,) for path in codebase.modules])
        self._run()

    def get(self, key: tuple[str, Address | None], /) -> Any:
        """All the `scopes` that have routes; or of one, its `routes`, or its `nearest` if it reaches a request."""
        if key not in self._answers:
            what, scope = key
            if not scope:
                self._answers[key] = tuple(self._calls)
            elif what == "routes":
                self._answers[key] = tuple(map(self._fields, self._calls.get(scope, {}).values()))
            else:
                self._answers[key] = self._fields(self._nearest[scope]) if scope in self._nearest else None
        return self._answers[key]

    def callees(self) -> dict[Address, list[Address]]:
        """For each scope that has routes, the functions that they go through."""
        return {
            scope: [each for call in calls.values() for each in call.targets] for scope, calls in self._calls.items()
        }

    def include(self, scope: Address, position: int, request: tuple[Any, ...]) -> None:
        """Take in a request that was found some other way, and find the calls that lead to it."""
        self._answers.clear()
        self._add(_Call(scope, position, request))
        self._run()

    def _fields(self, call: _Call) -> tuple[Any, ...]:
        targets, handed = tuple(call.targets), tuple(each for each in call.targets if each in call.handed)
        flags = call.traced, call.by_parameter, self._only_polls(call)
        return call.scope, call.position, call.request, targets, handed, *flags

    def _only_polls(self, call: _Call) -> bool:
        return call.request[0] == "poll" if call.request else self._asks_model.isdisjoint(call.targets)

    def _look[**P, T](self, method: Callable[Concatenate[Sightings, P], T], *args: P.args, **_: P.kwargs) -> T:
        def afresh() -> T:
            return method(Sightings(Effects(Inference(self._codebase), self._settings)), *args, **_)

        return self._codebase.ledger.conclude((method.__name__, *args), afresh)

    def _errand[T](self, method: Callable[..., T], arguments: tuple[Any, ...]) -> Errand[T]:
        return arguments[0], partial(self._look, method, *arguments)

    def _find(self, method: Callable[..., list[Mention]], each_with: Iterable[tuple[Any, ...]]) -> None:
        for found in self._codebase.ledger.run_all([self._errand(method, each) for each in each_with]):
            self._mentions += found

    def _run(self) -> None:
        """It goes in waves, each of which can be divided."""
        while self._mentions or self._searches:
            self._find(Sightings.mentions, self._searches)
            wave, self._mentions, self._searches = self._mentions, [], []
            self._codebase.ledger.divide(
                [self._errand(Sightings.uses, (*each, each[1] in self._makers)) for each in wave]
            )
            for path, name, lines in wave:
                sightings, leads = self._look(Sightings.uses, path, name, lines, name in self._makers)
                self._take(sightings)
                self._follow([], leads)

    def _follow(self, mentions: list[Mention], leads: list[Lead]) -> None:
        self._mentions += mentions
        for search, functions, is_maker in leads:
            if functions is None or not self._nearest.keys().isdisjoint(functions):
                if is_maker:
                    self._makers.add(search[0])
                if search not in self._searched and (search[0], None, "any") not in self._searched:
                    self._searched.add(search)
                    self._searches.append(search)

    def _take(self, sightings: list[Sighting]) -> None:
        for scope, position, request, functions, traced, by_parameter, usual, handed, keeps, is_passed_on in sightings:
            if (scope, position) in self._examined:
                continue
            self._examined.add((scope, position))
            if is_passed_on:
                self._follow(*self._look(Sightings.callback, scope, position))
            for function in handed:
                self._when_reached(function, _Call(scope, position, by_parameter=keeps, handed={function}))
            call = _Call(scope, position, request, traced, by_parameter)
            if request:
                self._add(call)
            for function in functions:
                self._when_reached(function, _Call(scope, position, None, traced) if function in usual else call)

    def _when_reached(self, function: Address, call: _Call) -> None:
        self._watchers.setdefault(function, []).append(call)
        if function in self._nearest:
            self._spread(deque([(function, call)]))

    def _add(self, call: _Call) -> None:
        pending: deque[tuple[Address, _Call]] = deque()
        self._record(call, pending)
        self._spread(pending)

    def _spread(self, pending: deque[tuple[Address, _Call]]) -> None:
        while pending:
            function, call = pending.popleft()
            if call.handed:
                self._follow(*self._look(Sightings.callback, call.scope, call.position))
                if call.by_parameter:
                    continue
            known = self._calls.get(call.scope, {}).get(call.position, call)
            if not call.handed and not call.by_parameter:
                known.by_parameter = False  # its default leads there, whoever the caller is
            known.handed |= call.handed
            known.targets[function] = None
            self._record(known, pending)

    def _record(self, call: _Call, pending: deque[tuple[Address, _Call]]) -> None:
        scope = *_, is_function = call.scope
        self._calls.setdefault(scope, {}).setdefault(call.position, call)
        if call.by_parameter or not is_function or scope in self._asks_model:
            return
        is_first, asks_model = scope not in self._nearest, not self._only_polls(call)
        if is_first or asks_model:
            self._nearest[scope] = call
            pending += [(scope, watcher) for watcher in self._watchers.get(scope, ())]
        if asks_model:
            self._asks_model.add(scope)
        if is_first:
            self._follow(*self._look(Sightings.users, scope))
