"""Verdicts on the retry libraries, wherever one repeats a model call or a poll."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from loopfuse.analyse.frameworks.fixes import corrected, set_keyword
from loopfuse.analyse.frameworks.options import Reading
from loopfuse.analyse.frameworks.outcomes import best, worst
from loopfuse.analyse.frameworks.sites import Site, Sites
from loopfuse.analyse.jobs import job_of
from loopfuse.analyse.objects import Function
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Address, Expr, Scope
from loopfuse.analyse.syntax import arguments, contains, keyword, last_name, source, walk, words
from loopfuse.catalog import vocabulary
from loopfuse.catalog.frameworks import FRAMEWORKS
from loopfuse.catalog.models import DAY
from loopfuse.catalog.retries import ENDLESS_STOPS, RETRIERS, TENACITY_STOPS, WITH_RETRY, Retrier
from loopfuse.model.cycles import Cycle, Fault, Limit, Shape
from loopfuse.model.edits import Edit, imported

_APPLIES = ("wraps", "call", "__call__")


class Policy(NamedTuple):
    retrier: Retrier
    written: Expr  # the library's call, or its bare decorator


class Retries:
    def __init__(self, sites: Sites) -> None:
        self.sites, self.tools, self.options = sites, sites.tools, sites.options
        self.retriers = [retrier for retrier in RETRIERS if sites.imports(retrier.library)]

    def homes(self) -> list[Address] | None:
        """The scopes that make a policy. None if the project has no retry library."""
        makers = [(retrier.library, name) for retrier in self.retriers for name in retrier.makers.split()]
        calls = (call for library, name in makers for call in self.sites.library_calls(library, name))
        return [call.scope.address for call in calls] if makers else None

    def cycles(self, scope: Scope) -> Iterator[Cycle]:
        yield from self._decorated(scope)
        yield from self._iterated(scope)
        for call in scope.contents.calls:
            yield from self._applied(call, scope)

    def _policies(self, node: ast.expr, scope: Scope) -> Iterator[Policy]:
        for origin in dict.fromkeys(chain[-1] for chain in self.sites.origins.chains(node, scope)):
            for path in self.tools.inference.paths(getattr(origin.node, "func", origin.node), origin.scope):
                package, name = path.partition(".")[0], path.rpartition(".")[2]
                yield from (
                    Policy(r, origin) for r in self.retriers if r.library == package and name in r.makers.split()
                )

    def _decorated(self, function: Scope) -> Iterator[Cycle]:
        links = self.tools.reach.within(function.node, function) if function.decorator_names else []
        # A decorator sees no failure of a generator, whose body runs later.
        if links and function.parent and not function.contents.yields:
            for decorator in function.decorators:
                for policy in self._policies(decorator, function.parent):
                    blank = self._blank(Expr(decorator, function.parent), "decorator", links, policy)
                    cycle = replace(blank, scope=function.qualified_name)
                    yield self._judged(policy, cycle, links, function.node, Expr(decorator, function))

    def _iterated(self, scope: Scope) -> Iterator[Cycle]:
        for loop in scope.contents.loops:
            if not isinstance(loop, ast.While) and (links := self.tools.reach.within(loop, scope)):
                for policy in self._policies(loop.iter, scope):
                    blank = replace(self._blank(Expr(loop.iter, scope), "loop", links, policy), place=scope.place(loop))
                    yield self._judged(policy, blank, links, loop, Expr(loop.iter, scope))

    def _applied(self, call: ast.Call, scope: Scope) -> Iterator[Cycle]:
        """A policy that is called with a function, or is passed to instructor."""
        here, link = Expr(call, scope), self.tools.reach.link(call, scope)
        if link and link.request and (given := keyword(call, "max_retries")):
            for policy in self._policies(given, scope):
                yield self._judged(policy, self._blank(here, "call", [link], policy), [link], None, here)
        if not call.args or not isinstance(call.args[0], (ast.Name, ast.Attribute, ast.Lambda)):
            return
        named = call.func.value if isinstance(call.func, ast.Attribute) and call.func.attr in _APPLIES else call.func
        policies = list(self._policies(named, scope))
        if policies and not isinstance(policies[0].written.node, ast.Call):
            policies = [Policy(policies[0].retrier, here)]  # `retry(ask)` or `retry_call(ask, tries=3)`
        links = self._links(call.args[0], call, scope) if policies else []
        for policy in policies if links else ():
            body = links[0].scope.node if links[0].scope is not scope else None
            yield self._judged(policy, self._blank(here, "call", links, policy), links, body, here)

    def _links(self, function: ast.expr, call: ast.Call, scope: Scope) -> list[Link]:
        if request := self.tools.effects.request(function, call, scope):
            return [Link(call, scope, request)]
        found = [each.scope for each in self.tools.inference.infer(function, scope) if isinstance(each, Function)]
        return [link for each in found for link in self.tools.reach.links.get(each, {}).values()]

    def with_retry(self) -> Iterator[Cycle]:
        if not any(package.startswith("lang") for package in self.tools.codebase.imported("packages")):
            return
        for call, receiver in self.sites.receivers(WITH_RETRY.makers):
            site = Site(FRAMEWORKS[0], call, [call])
            uses = [use.call for method in site.framework.runs.split() for use in self.sites.calls_on(site, method)]
            if uses or self.tools.effects.is_callable_model(self.tools.inference.infer(*receiver)):
                links = [link for node, scope in uses if (link := self.tools.reach.link(node, scope))]  # type: ignore[arg-type]
                if links or not uses:
                    policy = Policy(WITH_RETRY, call)
                    blank = self._blank(call, "call", links, policy)
                    runs = tuple(scope.place(node) for node, scope in uses)
                    yield self._judged(policy, replace(blank, runs=runs), links, None, call)

    def _blank(self, at: Expr, shape: Shape, links: list[Link], policy: Policy) -> Cycle:
        node, scope = at
        reach = self.tools.reach
        calls = reach.notes(min(links, key=reach.only_polls)) if links else ()
        cycle = Cycle(scope.place(node), shape, scope.qualified_name, "unknown", "", calls=calls, repeats="retry")
        return replace(cycle, library=policy.retrier.library)

    def _judged(self, policy: Policy, blank: Cycle, links: list[Link], body: ast.AST | None, at: Expr) -> Cycle:
        retrier, (written, home) = policy
        parts = list(walk(body)) if body else []
        on_result = bool(retrier.on_result and re.search(retrier.on_result, ast.unparse(written)))
        raises = any(isinstance(part, (ast.Raise, ast.Assert)) for part in parts)
        if links and all(map(self.tools.reach.only_polls, links)) and (on_result or raises):
            job = job_of(self.tools, links, links[0].scope.body[0])
            blank = replace(blank, repeats="poll", job=job and replace(job, cancel=None))
        if body and not on_result and not raises and all(_is_caught(link.call, parts) for link in links):
            return replace(blank, verdict="bounded", reason="No failure of the call reaches the retry.", passes=1)
        cycle, off = self._stop(policy, blank)
        if cycle.verdict == "bounded":
            return cycle
        enclosing = self.tools.enclosing
        if cut := self._guarded(at, blank) or (
            enclosing.timed(at.node, at.scope, blank) if self._can_cancel(at) else None
        ):
            return cut
        if cycle.verdict == "unknown":
            return cycle
        if doubt := self._own_stop(policy, at):
            reason = f"`{source(doubt.node, 50)}` may end it, but that could not be followed."
            return replace(blank, reason=reason, evidence=(doubt.scope.note(doubt.node, "may be a limit"),))
        made = (home.note(written, "the policy"),) if home.place(written) != blank.place else ()
        fault: Fault = "poll" if blank.repeats == "poll" else "retry"
        return replace(cycle, fault=fault, evidence=made + cycle.evidence, native_fix=self._fix(policy, cycle, off))

    def _guarded(self, at: Expr, blank: Cycle) -> Cycle | None:
        """A guard below the decorator starts afresh with each attempt, so only one above it counts."""
        guards = self.tools.enclosing.guards(at.node, at.scope)
        is_outside = blank.shape != "decorator" or any(guard.node.lineno < at.node.lineno for guard in guards)
        return self.tools.enclosing.guarded(at.node, at.scope, blank) if is_outside else None

    @staticmethod
    def _can_cancel(at: Expr) -> bool:
        return at.node not in at.scope.decorators or at.node is at.scope.decorators[-1]

    def _stop(self, policy: Policy, blank: Cycle) -> tuple[Cycle, Reading | None]:
        retrier, written = policy
        endless = replace(
            blank, verdict="unbounded", reason=f"{retrier.library} has no stop by default, and none is set."
        )
        if retrier.attempts is None:
            given = self.options.given(written, "stop")
            found = [self._condition(value, endless) for value in given.values]
            if given.hidden and not found:
                return self._read(Reading("hidden", TENACITY_STOPS["stop_after_attempt"], given.hidden[0]), blank), None
            return worst(found or [endless]), None
        limits, off = [], None
        for knob, default in ((retrier.attempts, retrier.default), (retrier.seconds, retrier.default_seconds)):
            reading = self.options.read(written, knob) if knob else None
            if reading and reading.state != "absent":
                if reading.knob.unit == "seconds" and reading.amount:
                    reading = reading._replace(amount=reading.amount / retrier.per_second)
                limits.append(self._read(reading, blank))
                off = off or (reading if reading.state == "off" and knob is retrier.attempts else None)
            elif reading and default:
                limit = Limit(reading.name, str(default), reading.knob.unit, default, blank.place)
                reason, passes = f"`{reading.name}` is {default} by default.", retrier.default if not limits else None
                limits.append(replace(blank, verdict="bounded", reason=reason, limit=limit, passes=passes))
        return best(limits or [endless]), off

    def _read(self, reading: Reading, blank: Cycle) -> Cycle:
        cycle = replace(blank, reason=reading.sentence(), evidence=reading.notes(), limit=reading.limit())
        is_count = reading.knob.unit == "steps" and reading.amount is not None
        if reading.state == "on":
            return replace(cycle, verdict="bounded", passes=max(1, int(reading.amount or 0)) if is_count else None)
        return replace(cycle, verdict="unbounded" if reading.state == "off" else "unknown")

    def _condition(self, written: Expr, endless: Cycle) -> Cycle:
        """Tenacity's `stop`: `|` and `stop_any` need one part that must come true, `&` and `stop_all` all."""
        found = []
        for origin in self.sites.origins.of(*written):
            node, scope = origin
            name = last_name(node)
            if isinstance(node, ast.BinOp) or (isinstance(node, ast.Call) and name in ("stop_any", "stop_all")):
                parts = [node.left, node.right] if isinstance(node, ast.BinOp) else node.args
                is_all = name == "stop_all" or isinstance(getattr(node, "op", None), ast.BitAnd)
                inner = [
                    self._condition(Expr(p, scope), endless)
                    for p in parts
                    if origin not in self.sites.origins.of(p, scope)
                ]
                found.append((worst if is_all else best)(inner or [endless]))
            elif name in ENDLESS_STOPS:
                reason, note = f"`{name}` sets no limit.", scope.note(node, "no limit")
                found.append(replace(endless, reason=reason, evidence=(note,)))
            elif name in TENACITY_STOPS and isinstance(node, ast.Call):
                reading = self.options.read(origin, TENACITY_STOPS[name])
                found.append(
                    self._read(reading._replace(state="on") if reading.state == "absent" else reading, endless)
                )
            elif not isinstance(node, ast.Constant):
                reason = f"`{source(node, 50)}` may end it, but that could not be followed."
                found.append(replace(endless, verdict="unknown", reason=reason))
        return worst(found or [replace(endless, verdict="unknown", reason="Its `stop` is no stop condition.")])

    def _own_stop(self, policy: Policy, at: Expr) -> Expr | None:
        """The project's own code that may stop it: a stop rule, a callback that counts, or a later `retry_with`."""
        retrier, written = policy
        for value in (value for name in retrier.custom.split() for value in self.options.given(written, name).values):
            return value
        for given in arguments(written.node) if isinstance(written.node, ast.Call) else ():
            for part in (each for each in walk(given) if isinstance(each, (ast.Name, ast.Attribute, ast.Lambda))):
                for found in self.tools.inference.infer(part, written.scope):
                    if isinstance(found, Function) and _counts(found.scope) and found.scope is not at.scope:
                        return Expr(given, written.scope)
        changes = [
            call for call, receiver in self.sites.receivers("retry_with") if last_name(receiver.node) == at.scope.name
        ]
        changes += [
            store.value for store in self.sites.origins.stores("stop") if last_name(store.owner.node) == "retry"
        ]
        return next((change for change in changes if not change.scope.module.is_test), None)

    def _fix(self, policy: Policy, cycle: Cycle, off: Reading | None) -> tuple[Edit, ...]:
        retrier, written = policy
        attempts = self.tools.settings.limits.attempts
        seconds = int(2 * (cycle.job.window if cycle.job else DAY))
        is_poll = cycle.repeats == "poll"
        if not isinstance(written.node, ast.Call) and cycle.shape != "decorator":
            return ()
        keywords: dict[str, str] = {}
        edits: list[Edit | None] = []
        has_wait = not retrier.waits or any(self.options.given(written, name).values for name in retrier.waits.split())
        if retrier.attempts is None:
            name, amount = ("stop_after_delay", seconds) if is_poll else ("stop_after_attempt", attempts)
            keywords["stop"] = f"{imported('tenacity', name)}({amount})"
            for stop in self.options.given(written, "stop").values:
                # The author's own stop, which some settings make real, stays.
                if not isinstance(stop.node, (ast.Call, ast.Name, ast.Attribute)) or cycle.limit is None:
                    kept = self._kept_stop(stop, keywords["stop"])
                    keywords["stop"] = kept or keywords["stop"]
            if not has_wait:
                keywords["wait"] = f"{imported('tenacity', 'wait_random_exponential')}(max=8)"
            if not is_poll and not self.options.given(written, "reraise").values:
                keywords["reraise"] = "True"
        elif is_poll:
            if not retrier.seconds:
                return ()
            keywords[retrier.seconds.path] = str(seconds * retrier.per_second)
        elif off:
            edits.append(corrected(off, attempts))
        else:
            keywords[retrier.attempts.path] = str(attempts)
        if not has_wait and len(getattr(written.node, "args", ())) < 3:
            keywords.update(retrier.wait_fix)
        edits += [set_keyword(written, name, code) for name, code in keywords.items()]
        return tuple(edit for edit in edits if edit) if all(edits) else ()

    @staticmethod
    def _kept_stop(stop: Expr, fallback: str) -> str | None:
        match stop.node:
            case ast.IfExp(test=test, body=body, orelse=orelse):
                ways = [fallback if last_name(way) in ENDLESS_STOPS else ast.unparse(way) for way in (body, orelse)]
                return f"{ways[0]} if {ast.unparse(test)} else {ways[1]}"
        return f"{ast.unparse(stop.node)} | {fallback}" if last_name(stop.node) == "stop_when_event_set" else None


def _is_caught(call: ast.Call, parts: list[ast.AST]) -> bool:
    return any(
        isinstance(part, ast.Try)
        and any(contains(statement, call) for statement in part.body)
        and any(
            last_name(handler.type) in ("Exception", "BaseException") if handler.type else True
            for handler in part.handlers
        )
        for part in parts
    )


def _counts(function: Scope) -> bool:
    """Whether a callback compares a count or a time."""
    tests = (part for statement in function.body for part in walk(statement) if isinstance(part, ast.Compare))
    return any(words(source(test, 200)) & (vocabulary.COUNTER | vocabulary.SECONDS) for test in tests)
