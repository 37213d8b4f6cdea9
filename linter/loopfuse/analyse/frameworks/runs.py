"""The verdict on each agent, team and graph: what it does by itself, under the limits of its runs."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from loopfuse.analyse.frameworks.ceilings import Ceiling, Ceilings
from loopfuse.analyse.frameworks.fixes import native_fix
from loopfuse.analyse.frameworks.outcomes import Outcome, tally, worst
from loopfuse.analyse.frameworks.sites import Site, Sites, Use
from loopfuse.analyse.frameworks.structures import Structure
from loopfuse.analyse.frameworks.teams import Team
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import source
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note

_MOST_NOTES = 4
_BUILT_IN_SUBAGENT = "general-purpose"


class Runs:
    def __init__(self, sites: Sites) -> None:
        self.sites, self.tools = sites, sites.tools
        self.structures = {site: Structure(sites, site) for site in sites.all}
        self._ceilings: dict[Site, list[Ceiling]] = {}

    def cycles(self) -> Iterator[Cycle]:
        found = {site: cycle for site in self.sites.all if (cycle := self._cycle(site))}
        for site, cycle in found.items():
            if site.framework.structure in ("round robin", "swarm") and cycle.passes is not None:
                # Each turn is one member's run.
                members = Team(self.sites, site, cycle).members
                turns = [found[each].requests for each in self.sites.sites_of(members) if each in found]
                if members and len(turns) == len(members) and None not in turns and cycle.requests is None:
                    cycle = replace(cycle, requests=cycle.passes * max(each or 0 for each in turns))
            yield cycle

    def _blank(self, site: Site) -> Cycle:
        node, scope = site.call
        runs = tuple(dict.fromkeys(use.call.scope.place(use.call.node) for use in site.runs))
        calls = tuple(Note(place, "starts a run") for place in runs[:1] if place != scope.place(node))
        library = site.framework.library
        blank = Cycle(scope.place(node), "call", scope.qualified_name, "unknown", "", calls=calls, runs=runs)
        return replace(blank, library=library, usd_option=site.framework.usd_option)

    def _cycle(self, site: Site) -> Cycle | None:
        outcome = self.structures[site].outcome(self._blank(site))
        if outcome is None:
            return None
        own = outcome.cycle
        if own.verdict == "paced" or (own.verdict == "bounded" and own.passes is not None):
            return own
        ceilings = self._limits(site)
        highest = worst([ceiling.cycle for ceiling in ceilings])
        ceiling = next(each for each in ceilings if each.cycle is highest)
        if highest.verdict == "bounded":
            return self._bounded(site, outcome, ceiling)
        if own.verdict != "unbounded":
            return own
        if highest.verdict != "unbounded":
            return replace(own, verdict="unknown", fault=None, reason=highest.reason, evidence=highest.evidence)
        return self._unbounded(site, outcome, [each for each in ceilings if each.cycle.verdict == "unbounded"])

    def _limits(self, site: Site) -> list[Ceiling]:
        if site not in self._ceilings:
            self._ceilings[site] = []  # a graph that runs itself gets no limit from that
            reader = Ceilings(self.sites, site, self._blank(site))
            found = [self._limit(site, reader, run) for run in site.runs]
            self._ceilings[site] = found or [self._limit(site, reader, None)]
        return self._ceilings[site]

    def _limit(self, site: Site, reader: Ceilings, run: Use | None) -> Ceiling:
        ceiling = reader.of(run)
        if site.framework.structure == "subagents" and ceiling.reading and ceiling.cycle.verdict != "unbounded":
            ceiling = self._with_subagents(site, reader, ceiling)
        is_default = not ceiling.reading and (ceiling.cycle.verdict == "unbounded" or not ceiling.cycle.evidence)
        if is_default and (inherited := self._inherited(site, run)):
            return inherited
        if ceiling.cycle.verdict != "unbounded":
            return ceiling
        if site.framework.backstop and not self._is_backstop_off(site):
            reason = f"{site.framework.library}'s runner stops any run after {site.framework.backstop} model calls."
            cycle = replace(reader.blank, verdict="bounded", reason=reason, requests=site.framework.backstop)
            return Ceiling(cycle, run)
        if run is None:
            held = [reader.cut_short(each) for each in self._outer_runs(site)]
            if held and all(held):
                return Ceiling(worst([each for each in held if each]), run)
            if note := reader.stray():
                reason = "Its runs could not be found, and a run that may be one of them sets a limit."
                return Ceiling(replace(reader.blank, reason=reason, evidence=(note,)), run)
        return ceiling

    def _with_subagents(self, site: Site, reader: Ceilings, ceiling: Ceiling) -> Ceiling:
        """A deep agent's limits do not reach its subagents, of which one is built in."""
        options = self.sites.options
        if ceiling.run and (cut := reader.cut_short(ceiling.run)):
            return Ceiling(cut, ceiling.run)
        for word in ("GENERAL_PURPOSE_SUBAGENT", "GeneralPurposeSubagentProfile"):
            if note := options.mention(word, site.call):
                return self._doubted(reader, ceiling, note)
        for name in options.given(site.call, "subagents.Dict.name").values:
            if any(value.constant == _BUILT_IN_SUBAGENT for value in options.values(name)):
                return self._doubted(reader, ceiling, name.scope.note(name.node, "replaces the built-in subagent"))
        reason = "Its limit does not reach the built-in subagent, which has 9,999 steps of its own."
        return Ceiling(
            replace(ceiling.cycle, verdict="unbounded", reason=reason, passes=None), ceiling.run, ceiling.reading
        )

    @staticmethod
    def _doubted(reader: Ceilings, ceiling: Ceiling, note: Note) -> Ceiling:
        reason = "It has a limit, but whether each of its subagents has one could not be followed."
        return Ceiling(replace(reader.blank, reason=reason, evidence=(note,)), ceiling.run)

    def _is_backstop_off(self, site: Site) -> bool:
        runners = [s for s in self.sites.all if s.framework.library == site.framework.library and s.runs]
        runners = [each for each in runners if not each.framework.backstop]
        return any(ceiling.cycle.verdict == "unbounded" for runner in runners for ceiling in self._limits(runner))

    def _inherited(self, site: Site, run: Use | None) -> Ceiling | None:
        """The limit of the graphs inside which a graph runs, where they have one."""
        if site.framework.fix != "chain":
            return None
        others = [
            other for other in self.sites.all if other is not site and other.framework.limit == site.framework.limit
        ]
        if run is None:
            outer = [other for other in others if site in self.structures[other].parts]
        elif site.framework.inherits and run.call.scope.is_function:
            outer = [other for other in others if self._leads_to(self.structures[other].functions, run.call.scope)]
        else:
            return None
        limits = [ceiling for other in outer for ceiling in self._limits(other)]
        if high := next((each for each in limits if each.reading and each.reading.state == "off"), None):
            return Ceiling(high.cycle, run, high.reading)
        if not limits or any(ceiling.cycle.verdict == "unbounded" for ceiling in limits):
            return None
        limits = [ceiling for ceiling in limits if not (ceiling.reading and ceiling.reading.knob.counts_calls)]
        return Ceiling(worst([ceiling.cycle for ceiling in limits]), run) if limits else None

    def _leads_to(self, functions: list[Scope], target: Scope) -> bool:
        seen, pending = set(functions), list(functions)
        while pending:
            for link in self.tools.reach.links.get(pending.pop(), {}).values():
                pending += [each for each in link.targets if each not in seen]
                seen.update(link.targets)
        return any(scope in seen for scope in target.outward())

    def _outer_runs(self, site: Site, hops: int = 3) -> list[Use]:
        holders = self.sites.holders(site) if hops else []
        return [run for holder in holders for run in holder.runs or self._outer_runs(holder, hops - 1)]

    def _bounded(self, site: Site, outcome: Outcome, ceiling: Ceiling) -> Cycle:
        own, limit, framework = outcome.cycle, ceiling.cycle, site.framework
        requests = limit.requests
        if framework.calls_per_step == 0:
            requests = own.requests
        elif limit.passes is not None and requests is None and framework.calls_per_step:
            rate = 1 if ceiling.reading and ceiling.reading.knob.counts_calls else framework.calls_per_step
            structure = self.structures[site]
            requests = None if structure.delegates() else ceil(limit.passes * rate) + structure.extra_calls()
        return replace(
            own,
            verdict="bounded",
            fault=None,
            reason=limit.reason,
            evidence=limit.evidence,
            limit=limit.limit,
            passes=limit.passes,
            requests=requests,
            visits=tally(outcome.visits, limit.passes),
            spend_cap=limit.spend_cap or own.spend_cap,
        )

    def _unbounded(self, site: Site, outcome: Outcome, ceilings: list[Ceiling]) -> Cycle:
        own, limit = outcome.cycle, ceilings[0].cycle
        runs = [ceiling.run for ceiling in ceilings if ceiling.run] or self._outer_runs(site)
        calls = list(dict.fromkeys(run.call for run in runs))
        finished = (
            [use.call for use in self.sites.calls_on(site, site.framework.finish)] if site.framework.finish else []
        )
        evidence = [
            *own.evidence,
            *dict.fromkeys(note for ceiling in ceilings[:_MOST_NOTES] for note in ceiling.cycle.evidence),
            *(_note(call, "is built here") for call in site.made[:_MOST_NOTES] if call != site.call),
            *(_note(call, "sets no limit") for call in finished[:_MOST_NOTES]),
            *(_note(call, "runs with no useful limit") for call in calls[:_MOST_NOTES] if call != site.call),
        ]
        is_explained = site.framework.structure not in ("", "functions", "subagents", "edges")
        return replace(
            own,
            fault="framework",
            reason=f"{own.reason} {limit.reason}" if is_explained else limit.reason,
            evidence=tuple(evidence),
            calls=own.calls if site.framework.calls_per_step == 0 else (),
            limit=limit.limit,
            passes=None,
            requests=None,
            native_fix=native_fix(self.sites, site, outcome, ceilings),
            runs=tuple(scope.place(node) for node, scope in calls),
        )


def _note(call: Expr, claim: str) -> Note:
    return call.scope.note(call.node, f"`{source(getattr(call.node, 'func', call.node), 40)}` {claim}")
