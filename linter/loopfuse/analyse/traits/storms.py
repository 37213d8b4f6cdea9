"""Finds the capped retries that still hammer a provider: at once, in vain, or at several levels."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import prod
from typing import NamedTuple

from loopfuse.analyse.objects import External
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import arguments, contains, keyword, last_name, source, walk, words
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.traits.exits import JUMPS, Exits, ancestry, parts, texts
from loopfuse.analyse.traits.handlers import EVERYTHING, WAITS, Retrying, retrying_handlers
from loopfuse.analyse.traits.sites import Site, call_at, going_round, scope_at
from loopfuse.analyse.values import number
from loopfuse.catalog import failures, models
from loopfuse.catalog.attempts import SDK_ATTEMPTS
from loopfuse.catalog.retries import RETRIERS
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note
from loopfuse.model.traits import Flaw, Handler, Layer, Storm

# Fewer attempts than these do too little harm to be worth a warning.
_HASTY_FROM = 3
_HOPELESS_FROM = 5
_STEADY_FROM = 10  # for a fixed wait of about a second
_STACKED_FROM = 9  # requests in all, where the author wrote two of the layers
_TOO_MANY = 25  # requests in all, with the retries that an SDK makes unasked
_BRIEF = 0.5


class _Policy(NamedTuple):
    """What a retry library is told."""

    call: ast.Call
    scope: Scope
    chosen: ast.expr | None  # the argument that chooses the errors
    caught: frozenset[str]


class Storms:
    def __init__(self, tools: Tools, site: Callable[[Cycle], Site]) -> None:
        self.tools, self.site = tools, site
        self._handlers: dict[Cycle, list[Retrying]] = {}

    def of(self, cycle: Cycle) -> Storm | None:
        if cycle.library:
            storm = self._library(cycle)
        elif cycle.shape == "loop":
            storm = self._loop(cycle) or _on_status(self.site(cycle))
        else:
            storm = self._recursion(cycle) if cycle.shape == "recursion" else None
        return storm if storm and (storm.hasty or storm.hopeless or storm.layers) else None

    def handlers(self, cycle: Cycle) -> list[Retrying]:
        if cycle not in self._handlers:
            site = self.site(cycle)
            may_retry = site.is_counted and any(type(part) is ast.ExceptHandler for part in walk(site.loop))
            self._handlers[cycle] = retrying_handlers(Exits(site)) if may_retry else []
        return self._handlers[cycle]

    def _loop(self, cycle: Cycle) -> Storm | None:
        handlers = [each for each in self.handlers(cycle) if not each.changes_request and not self._shields(each.link)]
        if not handlers:
            return None
        first, site = handlers[0], self.site(cycle)
        below = list(self._layers(first.link, cycle))
        is_outer = any(is_written for _, is_written in below)
        own = Layer(site.scope.note(site.loop, f"it makes up to {first.attempts} attempts"), first.attempts or 1)
        storm = Storm(
            hasty=() if is_outer else tuple(filter(None, map(_hasty, handlers))),
            hopeless=tuple(filter(None, map(_hopeless, handlers))),
            layers=self._stacked(own, first.link, below)
            if first.is_whole_pass and first.caught - failures.PERMANENT
            else (),
            raises=_raises(first.exits),
            is_async=isinstance(site.scope.node, ast.AsyncFunctionDef),
        )
        return _counted(storm, site)

    def _recursion(self, cycle: Cycle) -> Storm | None:
        """A function that calls itself from the handler of a failed request."""
        function = scope_at(self.tools, cycle.place)
        if WAITS.search(function.code) or (cycle.passes or _HASTY_FROM) < _HASTY_FROM:
            return None
        flaws = []
        for link in self.tools.reach.links.get(function, {}).values():
            clauses = [
                each
                for statement, _ in ancestry(function.body, link.call)
                for each in getattr(statement, "handlers", ())
            ]
            clause = next((each for each in clauses if contains(each, link.call)), None)
            if (
                clause
                and function in link.targets
                and self._chosen(clause.type, function) - EVERYTHING - failures.PERMANENT
            ):
                handler = Handler(function.place(clause), "", (function.place(link.call),), False)
                flaws.append(Flaw(function.note(clause, "this tries again at once"), handler))
        return Storm(tuple(flaws), is_async=isinstance(function.node, ast.AsyncFunctionDef))

    def _library(self, cycle: Cycle) -> Storm | None:
        policy = self._policy(cycle)
        if not policy or not policy.caught:
            return None
        call, scope, chosen, caught = policy
        function = self._decorated(cycle)
        links = list(self.tools.reach.links.get(function, {}).values()) if function else []
        if any(self._swallowed(link) or self._shields(link) for link in links):
            return None
        retrier = next(each for each in RETRIERS if each.library == cycle.library)
        attempts, given = cycle.passes or 0, {each.arg for each in call.keywords}
        waits = not retrier.waits or given.intersection(retrier.waits.split()) or len(call.args) > 2
        waits = waits and not _is_no_wait(keyword(call, "wait"), attempts)
        below = list(self._layers(links[0], cycle)) if len(links) == 1 else []
        is_hasty = not waits and attempts >= _HASTY_FROM and not any(is_written for _, is_written in below)
        # The stop that a fix writes is not one to warn of.
        is_broad = caught & failures.MIXED and attempts > max(self.tools.settings.limits.attempts, _HOPELESS_FROM)
        is_hopeless = (is_broad or caught & failures.PERMANENT) and cycle.library != "retry"  # it takes no predicate
        is_hopeless = is_hopeless and failures.ERROR_CHOICES[cycle.library].giveup not in given
        own = Layer(scope.note(call, f"it makes up to {attempts} attempts"), attempts)
        is_looped = function and any(contains(loop, each.call) for loop in function.contents.loops for each in links)
        return Storm(
            hasty=(Flaw(scope.note(call, f"{cycle.library} does not wait unless it is told to")),) if is_hasty else (),
            hopeless=(Flaw(scope.note(chosen or call, _in_vain(caught))),) if is_hopeless else (),
            layers=self._stacked(own, links[0], below) if below and not is_looped else (),
            function=function.place() if function else None,
            call=scope.place(call) if cycle.shape == "loop" else None,
            waits=retrier.wait_fix,
            choice=ast.unparse(chosen) if chosen else "",
        )

    def _decorated(self, cycle: Cycle) -> Scope | None:
        return scope_at(self.tools, cycle.place) if cycle.shape == "decorator" else None

    def _policy(self, cycle: Cycle) -> _Policy | None:
        choice = failures.ERROR_CHOICES.get(cycle.library)
        place = cycle.place
        if choice and cycle.shape == "loop":
            site = self.site(cycle)
            place = site.scope.place(getattr(site.loop, "iter", site.loop))
        found = call_at(self.tools, place) if choice else None
        if not choice or not found:
            return None
        call, scope = found
        function = self._decorated(cycle)
        if function and call in function.decorations:
            call = call.func if isinstance(call.func, ast.Call) else call
        if last_name(call) not in ("retry", "on_exception", "Retrying", "AsyncRetrying"):
            return None
        if not any(path.startswith(f"{cycle.library}.") for path in self.tools.inference.paths(call.func, scope)):
            return None  # the project's own factory, which may set anything
        if any(each.arg in (None, "retry_on_result") for each in call.keywords):
            return None
        chosen = keyword(call, choice.errors, choice.position)
        return _Policy(call, scope, chosen, self._chosen(chosen, scope))

    def _chosen(self, given: ast.expr | None, scope: Scope) -> frozenset[str]:
        """The provider's errors that a library is told to retry; none where a predicate decides."""
        if isinstance(given, ast.Call):
            if last_name(given) != "retry_if_exception_type":
                return frozenset()
            given = given.args[0] if given.args else None
        names = {last_name(each) for each in self.tools.raising.caught(given, scope)}
        if any(
            path.startswith(failures.FLAT_ERRORS)
            for each in walk(given or ast.Pass())
            for path in self.tools.inference.paths(each, scope)
        ):
            names -= failures.MIXED
        return frozenset(names & (failures.MIXED | failures.TRANSIENT | failures.PERMANENT))

    def _shields(self, link: Link) -> bool:
        """Whether a function between a call and the provider keeps the provider's errors to itself."""
        return any(map(self._swallowed, self.tools.reach.way_down(link)[1:]))

    def _swallowed(self, link: Link) -> bool:
        for statement, _ in ancestry(link.scope.body, link.call):
            for clause in getattr(statement, "handlers", ()):
                is_broad = clause.type is None or last_name(clause.type) in failures.MIXED
                if is_broad and not contains(clause, link.call) and not link.scope.contents.raises:
                    return True
        return False

    def _layers(self, link: Link, outer: Cycle) -> Iterator[tuple[Layer, bool]]:
        """The retries below a call, each with whether the author wrote it."""
        way = self.tools.reach.way_down(link)
        rounds = [cycle for step in way[1:] for cycle in self._retries_round(step)]
        for cycle in rounds:
            if any(note.place == outer.place for note in cycle.evidence[:1]):
                continue  # the outer loop again, as the decorator that it is part of
            attempts = self.handlers(cycle)[0].attempts if cycle.shape == "loop" else cycle.passes
            yield Layer(Note(cycle.place, f"each makes up to {attempts} attempts here"), attempts or 1), True
        if found := self._sdk_layer(way[-1]):
            yield found

    def _retries_round(self, link: Link) -> Iterator[Cycle]:
        for cycle in self.tools.cycles_in(link.scope):
            if cycle.shape == "loop":
                if any(each.link is link for each in self.handlers(cycle)):
                    yield cycle
            elif cycle.shape == "decorator":
                policy = self._policy(cycle)
                if not policy or policy.caught or last_name(policy.chosen or policy.call) == "retry_if_exception":
                    yield cycle

    def _sdk_layer(self, link: Link) -> tuple[Layer, bool] | None:
        path = link.request.path if link.request else ""
        sdk = next((each for each in SDK_ATTEMPTS if re.match(each.path, path)), None)
        if not sdk or not sdk.default or not sdk.retries:
            return None
        clients = self.tools.inference.infer(link.call.func, link.scope)
        made = [client.made for client in clients if isinstance(client, External) and client.made]
        chain = [Expr(part, link.scope) for part in (link.call, *walk(link.call.func)) if isinstance(part, ast.Call)]
        for call, scope in (*chain, *made[:1]):
            for given in getattr(call, "keywords", ()):
                if re.fullmatch(sdk.retries, given.arg or ""):
                    attempts = int(number(self.tools.defaults.of(given.value, scope)) or 0) + 1
                    note = scope.note(given.value, f"each makes up to {attempts} attempts in the SDK")
                    return Layer(note, attempts), attempts > sdk.default
        if (
            not made
            or "with_options" in path
            or any(each.arg is None for each in getattr(made[0].node, "keywords", ()))
        ):
            return None
        note = made[0].scope.note(made[0].node, f"each makes up to {sdk.default} attempts in the SDK, unasked")
        return Layer(note, sdk.default), False

    def _stacked(self, own: Layer, link: Link, below: list[tuple[Layer, bool]]) -> tuple[Layer, ...]:
        layers = (own, *(layer for layer, _ in below if layer.attempts > 1))
        is_written = any(written and layer.attempts > 1 for layer, written in below)
        total = prod(layer.attempts for layer in layers)
        if own.attempts < 2 or len(layers) < 2 or not (total > _TOO_MANY or (is_written and total >= _STACKED_FROM)):
            return ()
        guards = self.tools.enclosing.guards(link.call, link.scope)
        is_capped = any(isinstance(guard, ast.Call) and keyword(guard, "requests") for guard, _ in guards)
        return layers if self._is_one_request(link) and not is_capped else ()

    def _is_one_request(self, link: Link) -> bool:
        """Whether an attempt that succeeds makes one request. Retrying a whole workflow is another matter."""
        way = self.tools.reach.way_down(link)
        for step in way[1:]:
            retries = {cycle.place.line for cycle in self._retries_round(step)}
            loops = [loop for loop in step.scope.contents.loops if contains(loop, step.call)]
            if len(self.tools.reach.links[step.scope]) > 1 or any(loop.lineno not in retries for loop in loops):
                return False
        request = way[-1].request
        return bool(request and request.kind == "request")


def _on_status(site: Site) -> Storm | None:
    """A loop that posts again at once when the response's status is not the one that it wants."""
    is_short = (site.cycle.passes or _HASTY_FROM) < _HASTY_FROM
    statuses = (part for part in walk(site.loop) if getattr(part, "attr", "") in ("status_code", "status", "ok"))
    if is_short or not site.is_counted or not any(statuses) or WAITS.search(site.code):
        return None
    link, exits = site.links[0], Exits(site)
    if len(site.links) > 1 or not link.request or last_name(link.call) not in models.HTTP_SENDS or site.cycle.job:
        return None
    frame, repeating = site.graph.head.frame, going_round(site.graph)
    written = {node.key for node in repeating if node.kind == "write"}
    tests = [node for node in repeating if node.kind == "test" and words(source(node.syntax)) & {"status", "ok"}]
    if not tests or not exits.answered or any(written.intersection(frame.reads(each)) for each in arguments(link.call)):
        return None
    continues = tuple(site.scope.place(way.jump) for way in exits.jumps if isinstance(way.jump, ast.Continue))
    handler = Handler(site.cycle.place, "", continues, not isinstance(site.loop.body[-1], JUMPS))
    flaw = Flaw(tests[0].note("after a bad status, it tries again at once"), handler)
    return _counted(Storm((flaw,), is_async=isinstance(site.scope.node, ast.AsyncFunctionDef)), site)


def _is_no_wait(wait: ast.expr | None, attempts: int) -> bool:
    """Whether tenacity's `wait` is none at all, or next to none for many attempts."""
    fixed = arguments(wait)[:1] if isinstance(wait, ast.Call) and last_name(wait) == "wait_fixed" else []
    seconds = next((each.value for each in fixed if isinstance(each, ast.Constant)), None)
    is_brief = isinstance(seconds, (int, float)) and (not seconds or (seconds < _BRIEF and attempts >= _STEADY_FROM))
    return is_brief or (wait is not None and last_name(wait) == "wait_none")


def _hasty(retrying: Retrying) -> Flaw | None:
    pause, attempts, caught = retrying.pause, retrying.attempts, retrying.caught
    if pause is None or caught <= failures.PERMANENT or (attempts is not None and attempts < _HASTY_FROM):
        return None
    if retrying.is_for_replies and (attempts or 0) < _HOPELESS_FROM:
        return None
    for_throttling = caught & failures.TRANSIENT or "429" in " ".join(map(source, retrying.error_tests))
    if (
        retrying.sorts_errors
        and not (for_throttling or texts(retrying.error_tests) & {"rate"})
        and retrying.error_tests
    ):
        return None
    if pause >= _BRIEF and (pause > 1 or (attempts or 0) < _STEADY_FROM):
        return None
    how = f"waits the same {pause:g} s every time" if pause else "tries again at once"
    return Flaw(retrying.scope.note(retrying.clause, f"this {how}"), retrying.handler)


def _hopeless(retrying: Retrying) -> Flaw | None:
    caught, attempts = retrying.caught, retrying.attempts
    futile = [test for test in retrying.error_tests if retrying.is_futile(test)]
    is_broad = caught & failures.MIXED and (futile or (attempts or 0) >= _HOPELESS_FROM)
    # A wait on just this error shows that the author expects it to pass, as a full batch queue's 400 does.
    is_expected = caught <= failures.SOMETIMES_PASSES and retrying.pause != 0
    if not (is_broad or caught & failures.PERMANENT) or is_expected or retrying.sorts_errors:
        return None
    if futile:
        note = retrying.scope.note(futile[0], "this never matches: the error's message does not hold its class's name")
        return Flaw(note, retrying.handler)
    return Flaw(retrying.scope.note(retrying.clause, _in_vain(caught)), retrying.handler)


def _in_vain(caught: frozenset[str]) -> str:
    if named := sorted(caught & failures.PERMANENT):
        return f"the same request will raise `{named[0]}` again"
    return "this also retries a bad key, an unknown model and a prompt that is too long"


def _raises(exits: Exits) -> bool:
    at_limit = [way.jump for way in exits.all if exits.at_limit(way) or way.handler]
    return any(isinstance(part, ast.Raise) for part in parts([*at_limit, *exits.loop.orelse, *exits.following]))


def _counted(storm: Storm, site: Site) -> Storm:
    """The storm with code for the attempt's number, where the loop counts up."""
    loop, limit = site.loop, site.cycle.limit
    if isinstance(loop, ast.While):
        rises = limit and any(
            n.change == "add" and source(getattr(n.syntax, "target", loop)) == limit.measure
            for n in site.graph.nodes
            if isinstance(n.syntax, ast.AugAssign)
        )
        return replace(storm, counter=limit.measure) if limit and rises and limit.unit == "steps" else storm
    if not isinstance(loop.target, ast.Name) or len(getattr(loop.iter, "args", ())) > 2:
        return storm
    if loop.target.id != "_":
        return replace(storm, counter=loop.target.id)
    if "attempt" in words(site.scope.code) or "attempt" in site.scope.module.scope.contents.bindings:
        return storm
    is_read = any(isinstance(part, ast.Name) and part.id == "_" for part in parts(loop.body))
    return storm if is_read else replace(storm, counter="attempt", unnamed=site.scope.place(loop.target))
