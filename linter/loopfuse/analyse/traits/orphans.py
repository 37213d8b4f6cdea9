"""Finds the exits from a wait that leave the provider's job running."""

import ast
import re
from collections.abc import Iterable, Iterator

from loopfuse.analyse.arguments import deferred
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import contains, last_name, spelling, start, unwrapped, variable, variables, walk, words
from loopfuse.analyse.traits.exits import Exit, Exits, parts, texts
from loopfuse.analyse.traits.sites import Site, links_below
from loopfuse.catalog import failures
from loopfuse.model.places import Note
from loopfuse.model.traits import Abandonment, WayOut

_CALLER_HOPS = 2
_CANCELS = re.compile(r"cancel\w*\s*[(,)]|/cancel", re.IGNORECASE)


def abandonment(site: Site) -> Abandonment | None:
    tools = site.tools
    polls = [link for link in site.links if tools.reach.only_polls(link)]
    request = tools.reach.way_down(polls[0])[-1].request if polls else None
    job = request and request.job
    if not job or not job.cancel or job.kind in failures.FREE_JOBS:
        return None
    started = _started(site, site.scope, _CALLER_HOPS)
    ways = _Waiting(Exits(site), polls[0], started).unguarded_ways() if started else []
    if not started or not ways:
        return None
    cancel = site.cycle.job.cancel if site.cycle.job else None
    poll = tools.reach.way_down(polls[0])[-1]
    is_awaited = not deferred(poll.call) and any(
        isinstance(part, ast.Await) and part.value is poll.call for part in parts(poll.scope.body)
    )
    return Abandonment(tuple(ways), started, cancel, is_awaited)


def _started(site: Site, scope: Scope, hops: int) -> Note | None:
    """Where this program starts the job. One that only watches a job has no business cancelling it."""
    for call in scope.contents.calls:
        link = site.tools.reach.link(call, scope)
        if scope is site.scope and start(call) > start(site.loop):
            break
        below = links_below(site.tools, [link]) if link and site.scope not in link.targets else []
        asked = [each.request.path for each in below if each.request and each.request.kind != "poll"]
        if any(re.search(failures.STARTS_JOB, path) for path in (*asked, spelling(call.func))):
            return scope.note(call, "the job starts here")
    callers = site.tools.inference.callers(scope) if hops and scope.is_function else []
    return next(filter(None, (_started(site, caller.scope, hops - 1) for caller in callers)), None)


def _is_left_on_purpose(said: frozenset[str]) -> bool:
    return bool(said & failures.LEFT_RUNNING) and not said >= {"try", "again"}


class _Waiting:
    def __init__(self, exits: Exits, poll: Link, started: Note) -> None:
        self.exits, self.site, self.poll, self.started = exits, exits.site, poll, started
        self.tools, self.scope = self.site.tools, self.site.scope

    def unguarded_ways(self) -> list[WayOut]:
        exits, loop = self.exits, self.site.loop
        earlier = [call for call in self.scope.contents.calls if start(call) < start(loop)]
        finals = [each for statement, _ in exits.around for each in getattr(statement, "finalbody", ())]
        registered = [call for call in earlier if last_name(call) in ("callback", "register", "push_async_callback")]
        wrappers = [each.node for each in self.tools.enclosing.around(loop, self.scope)]
        if self._cancels([*finals, *registered, *wrappers]) or self._caller_cancels(self.scope, _CALLER_HOPS):
            return []
        leaving = [way for way in exits.all if self._gives_up(way)]
        ways = [
            exits.way_out(way, "it gives up here")
            for way in leaving
            if not self._is_settled(
                [*way.before, way.jump, *(exits.following if isinstance(way.jump, ast.Break) else ())]
            )
        ]
        if exits.header and not self._is_settled([*loop.orelse, *self._after_header()]):
            ways.append(self._at_end(exits.header))
        if not exits.header and not leaving and (timeout := self._timeout()):
            return [WayOut("timeout", timeout)]
        return [*ways, *self._swallowing_handlers()]

    def _swallowing_handlers(self) -> Iterator[WayOut]:
        """The handlers round the loop that take a failed poll, or Ctrl-C, for the end of the matter."""
        for statement, block in self.exits.around:
            if not isinstance(statement, ast.Try) or not any(contains(each, self.site.loop) for each in statement.body):
                continue
            if self.scope.place(statement) < self.started.place < self.site.cycle.place:
                continue  # it is as likely there for a job that fails to start
            for clause in statement.handlers:
                caught = {last_name(each) for each in self.tools.raising.caught(clause.type, self.scope)}
                goes_on = [] if isinstance(clause.body[-1], ast.Return) else block[block.index(statement) + 1 :]
                raises = any(isinstance(part, ast.Raise) for part in parts(clause.body))
                ends_wait = caught & (failures.MIXED | failures.TRANSIENT | {"KeyboardInterrupt"})
                if ends_wait and not raises and not self._is_settled([*clause.body, *goes_on]):
                    yield WayOut("handler", self.scope.note(clause, "it gives up here"))

    def _after_header(self) -> list[ast.stmt]:
        otherwise = self.site.loop.orelse
        return [] if otherwise and isinstance(otherwise[-1], (ast.Raise, ast.Return)) else self.exits.following

    def _at_end(self, header: WayOut) -> WayOut:
        breaks = any(isinstance(way.jump, ast.Break) for way in self.exits.all)
        return header if breaks or self.site.loop.orelse else header._replace(kind="end")

    def _timeout(self) -> Note | None:
        """A timeout round the wait, in this function or its callers."""
        cycle = self.site.cycle
        timed = self.tools.enclosing.timed(self.site.loop, self.scope, cycle)
        handlers = [handler for statement, _ in self.exits.around for handler in getattr(statement, "handlers", ())]
        if not timed or self._cancels([*handlers, *self.exits.following]):
            return None
        return timed.evidence[0]._replace(message="it is cut short here")

    def _gives_up(self, way: Exit) -> bool:
        """Whether an exit is taken for some reason other than the job's own status."""
        if way.handler:
            gone = {last_name(each) for each in self.tools.raising.caught(way.handler.type, self.scope)}
            tried = next(part for part in walk(self.site.loop) if way.handler in getattr(part, "handlers", ()))
            return not gone <= failures.PERMANENT and contains(tried, self.poll.call)
        if self.exits.at_limit(way):
            return True
        return bool(way.tests) and not any(map(self.exits.is_answer, way.tests))

    def _is_settled(self, statements: list[ast.stmt]) -> bool:
        """Whether the code on a way out cancels the job, or hands it on, or says that it is meant to run on."""
        if self._cancels(statements) or _is_left_on_purpose(texts(statements)):
            return True
        job = {name.partition(".")[0] for name, _ in variables(self.poll.call)} - {"self"}
        job |= {
            name
            for name, found in self.scope.contents.bindings.items()
            if any(b.value and unwrapped(b.value) is self.poll.call for b in found)
        }
        for part in parts(statements):
            if isinstance(part, ast.Raise) and self._handler_cancels(part):
                return True
            handed = variable(part.value) if isinstance(part, ast.Return) and part.value else None
            if handed and handed.removesuffix(".id") in job:
                return True
        return False

    def _handler_cancels(self, raised: ast.Raise) -> bool:
        raising = self.tools.raising
        lineage = raising.lineage(raised.exc, self.scope) if raised.exc else None
        return any(
            raising.sees(raising.caught(handler.type, self.scope), self.scope, lineage) != "never"
            and self._cancels(handler.body)
            for statement, _ in self.exits.around
            for handler in getattr(statement, "handlers", ())
        )

    def _cancels(self, statements: Iterable[ast.AST]) -> bool:
        for part in (part for statement in statements for part in ast.walk(statement)):
            name = part.arg or "" if isinstance(part, ast.keyword) else last_name(part)
            if words(name) & {"cancel", "acancel"} and not words(name) & {"event", "flag", "requested", "should"}:
                return True
            if isinstance(part, ast.Call) and self.tools.codebase.is_function(name):
                helpers = self.tools.inference.callees(part, self.scope).functions
                if any(_CANCELS.search(helper.scope.code) for helper in helpers):
                    return True
        return False

    def _caller_cancels(self, scope: Scope, hops: int) -> bool:
        callers = self.tools.inference.callers(scope) if hops and scope.is_function else []
        return bool(callers) and all(
            any("cancel" in words(last_name(call)) for call in caller.scope.contents.calls)
            or self._caller_cancels(caller.scope, hops - 1)
            for caller in callers
        )
