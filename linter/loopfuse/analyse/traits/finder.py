"""Works out the traits of a cycle."""

import ast
import re

from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import contains, last_name, words
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.traits import loads
from loopfuse.analyse.traits.budgets import Budgets
from loopfuse.analyse.traits.exhaustion import silent_exhaustion
from loopfuse.analyse.traits.exits import Exits
from loopfuse.analyse.traits.history import History, growing_history
from loopfuse.analyse.traits.orphans import abandonment
from loopfuse.analyse.traits.sites import Site, call_at, going_round, links_below, scope_at
from loopfuse.analyse.traits.storms import Storms
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note, Place
from loopfuse.model.traits import Abandonment, Exhaustion, Exposure, Storm


class Finder:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._budgets = Budgets(tools)
        self._sites: dict[Place, Site] = {}
        self._histories: dict[Place, History | None] = {}

    def _site(self, cycle: Cycle) -> Site:
        if cycle.place not in self._sites:
            self._sites[cycle.place] = Site(self._tools, cycle)
        return self._sites[cycle.place]

    def _history(self, cycle: Cycle) -> History | None:
        if cycle.place not in self._histories:
            self._histories[cycle.place] = growing_history(self._site(cycle)) if _asks_in_loop(cycle) else None
        return self._histories[cycle.place]

    def is_guarded(self, cycle: Cycle, *, as_retry: bool = False) -> bool:
        """Whether a loop has the guard that the fix of an error gives it; if asked, that of a retry."""
        if cycle.shape == "recursion":
            function = scope_at(self._tools, cycle.place)
            return bool(self._tools.enclosing.guards(function.body[-1], function))
        site = self._site(cycle) if cycle.shape == "loop" else None
        for guard in site.own_guards if site else ():
            given = {each.arg for each in getattr(guard, "keywords", ())}
            is_stepped = "steps" in given or bool(site and re.search(r"\bfuse\w*\.a?step\(", site.code))
            if last_name(guard) != "guard" or "remaining" in given or (is_stepped and not as_retry):
                return True
        return False

    def is_open_ended(self, cycle: Cycle) -> bool:
        """Whether a loop goes on until the model is done, or a limit is reached, as against through a collection."""
        if not _asks_in_loop(cycle) or not (site := self._site(cycle)).is_counted:
            return False
        return isinstance(site.loop, ast.While) or cycle.passes is not None or bool(Exits(site).answered)

    def history(self, cycle: Cycle) -> Note | None:
        """Where a transcript grows that each pass sends again."""
        history = self._history(cycle)
        return history.note if history else None

    def image(self, cycle: Cycle) -> Note | None:
        return loads.image(self._site(cycle)) if _asks_in_loop(cycle) else None

    def reasoning(self, cycle: Cycle) -> Note | None:
        return loads.reasoning(self._site(cycle)) if _asks_in_loop(cycle) else None

    def side_effect(self, cycle: Cycle) -> Note | None:
        return loads.side_effect(self._site(cycle)) if _asks_in_loop(cycle) else None

    def costs(self, cycle: Cycle) -> tuple[Note, ...]:
        """All that makes a pass costly."""
        return tuple(
            filter(None, (find(cycle) for find in (self.history, self.image, self.reasoning, self.side_effect)))
        )

    def checks_repeats(self, cycle: Cycle) -> bool:
        site = self._site(cycle)
        guards = self._tools.enclosing.guards(site.loop, site.scope)
        return any(each.arg in ("repeats", "steps") for call, _ in guards for each in getattr(call, "keywords", ()))

    def exposure(self, cycle: Cycle, *, of_history: bool = False) -> Exposure | None:
        """The paid calls of a loop or a run that no cap covers; if asked, only those that resend history."""
        if cycle.shape == "call":
            return self._run_exposure(cycle)
        site, history = self._site(cycle), self._history(cycle) if of_history else None
        links = [link for link in (history.senders if history else site.links) if self._is_exposed(link)]
        if not links:
            return None
        waits = [node for node in site.graph.nodes if node.kind == "wait"]
        is_session = cycle.verdict == "paced" or (
            any(node.kind == "wait" for node in site.graph.nodes)
            and not any(node.kind == "request" for node in going_round(site.graph, without="wait"))
        )
        asked = [node for node in waits if not words(site.scope.module.line(node.note("").place.line)) & _APPROVAL]
        return Exposure(
            tuple(site.scope.place(link.call) for link in links),
            cycle.waits or tuple(node.note("").place for node in asked),
            is_session,
            tuple(self._budgets.false_caps(site.scope)[:2]),
        )

    def _is_exposed(self, link: Link) -> bool:
        return not self._budgets.is_capped(link.call, link.scope) and self._budgets.is_paid(link)

    def _run_exposure(self, cycle: Cycle) -> Exposure | None:
        made = call_at(self._tools, cycle.place)
        if (
            cycle.spend_cap
            or not made
            or self._budgets.sets_cap(Expr(*made))
            or not self._budgets.is_run_paid(cycle, Expr(*made))
        ):
            return None
        runs = [(place, call_at(self._tools, place)) for place in cycle.runs]
        exposed = [
            place
            for place, run in runs
            if run and not self._budgets.is_capped(*run) and not self._budgets.sets_cap(Expr(*run))
        ]
        return Exposure(tuple(exposed)) if exposed else None

    def inner_cycles(self, cycle: Cycle) -> list[Cycle]:
        """The loops through which a loop resends its transcript."""
        history, site = self._history(cycle), self._site(cycle)
        below = links_below(self._tools, history.senders) if history else []
        found = (each for scope in dict.fromkeys(link.scope for link in below) for each in self._tools.cycles_in(scope))
        near = sorted({each for each in found if each.shape == "loop"}, key=lambda each: each.place)
        return [
            each
            for each in near
            if each != cycle
            and (self._site(each).scope is not site.scope or contains(site.loop, self._site(each).loop))
            and any(link in below for link in self._site(each).links)
        ]

    def exhaustion(self, cycle: Cycle) -> Exhaustion | None:
        """How a loop can run out of steps and look as if it were done."""
        is_counted = cycle.shape == "loop" and cycle.limit and not cycle.library and self._site(cycle).is_counted
        return silent_exhaustion(self._site(cycle)) if is_counted else None

    def abandonment(self, cycle: Cycle) -> Abandonment | None:
        """The exits from a wait that leave its job running."""
        is_wait = cycle.shape == "loop" and cycle.job and self._site(cycle).is_counted
        return abandonment(self._site(cycle)) if is_wait else None

    def storm(self, cycle: Cycle) -> Storm | None:
        return Storms(self._tools, self._site).of(cycle)


_APPROVAL = frozenset({"approve", "approval", "confirm", "allow", "proceed", "y", "yes"})


def _asks_in_loop(cycle: Cycle) -> bool:
    return cycle.shape == "loop" and cycle.repeats != "poll" and not cycle.library
