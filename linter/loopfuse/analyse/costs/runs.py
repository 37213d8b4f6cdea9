"""What a run of a framework's agent, team or graph costs: its own model calls, and those of its nodes and tools."""

import ast
from collections.abc import Iterator

from loopfuse.analyse.costs import formulas, parts
from loopfuse.analyse.effects import Request
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import end
from loopfuse.analyse.tools import Tools
from loopfuse.model.costs import Part
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place
lazy from loopfuse.analyse.costs.functions import Functions


def run_of(cycle: Cycle, function: ast.expr, scope: Scope, tools: Tools) -> Request:
    return Request("run", next(iter(tools.inference.paths(function, scope)), cycle.library))


class Runs:
    def __init__(self, functions: Functions, cycles: list[Cycle]) -> None:
        self.functions, self.tools = functions, functions.tools
        self._cycles = [cycle for cycle in cycles if cycle.shape == "call" and cycle.repeats != "poll"]
        self._started: dict[Place, list[Cycle]] = {}
        for cycle in self._cycles:
            for place in cycle.runs or (cycle.place,):
                self._started.setdefault(place, []).append(cycle)
            for place in cycle.runs if cycle.repeats == "agent" else ():
                self._include(cycle, place)
        # A call that only makes a runner, whose requests are counted where it is run.
        self.made = {cycle.place for cycle in self._cycles} - self._started.keys()

    def _calls(self, place: Place) -> list[tuple[ast.Call, Scope]]:
        """The calls that start at a place, outermost first."""
        codebase = self.tools.codebase
        found = codebase.calls_on_line(codebase.modules[place.path], place.line)
        return sorted(
            ((call, scope) for call, scope in found if scope.place(call) == place),
            key=lambda each: end(each[0]),
            reverse=True,
        )

    def _include(self, cycle: Cycle, place: Place) -> None:
        """A run that the search for model calls did not know for one."""
        calls = self._calls(place)
        if calls and not any(self.tools.reach.link(call, scope) for call, scope in calls):
            call, scope = calls[0]
            if call in scope.contents.calls:  # a decorator is no part of a scope's work
                self.tools.reach.include(call, scope, run_of(cycle, call.func, scope, self.tools))

    def at(self, call: ast.Call, scope: Scope) -> list[Cycle]:
        return self._started.get(scope.place(call), []) if self._started else []

    def served(self) -> Iterator[tuple[Cycle, ast.Call, Scope]]:
        """The graphs, and the agents with no limit, that nothing in view runs: a server may load them by name."""
        for cycle in self._cycles:
            stands_alone = cycle.verdict == "unbounded" or any(count for _, count in cycle.visits)
            calls = self._calls(cycle.place) if stands_alone and not cycle.runs and cycle.repeats == "agent" else []
            if calls and not any(self.tools.reach.link(call, scope) for call, scope in calls):
                yield cycle, *calls[-1]

    def visits(self, cycle: Cycle) -> Iterator[tuple[Scope, int | None]]:
        for place, count in cycle.visits:
            scopes = self.tools.codebase.modules[place.path].scope.at_line(place.line)
            yield from ((scope, count) for scope in scopes if scope.is_function and scope.place() == place)

    def cost(self, cycle: Cycle, request: Part | None, name: str) -> Part | None:
        loops, limit = self.functions.loops, cycle.limit
        setting = (
            f", with a limit of {limit.value:,.0f}" if limit and limit.value and limit.value == cycle.passes else ""
        )
        # With a number of passes, only what the model chooses is open.
        open_ended = cycle if cycle.passes is None else None
        what = f"model calls by {cycle.library}{setting}"
        found = [
            parts.repeated(
                loops.of_cycle(open_ended, cycle.requests, f"calls({name})", what, cycle.place, True), request
            )
        ]
        for function, count in self.visits(cycle):
            what = f"calls of {function.name} by {cycle.library}{setting}"
            factor = loops.of_cycle(
                open_ended, count, f"calls({function.name})", what, cycle.place, cycle.requests == 0 or bool(open_ended)
            )
            found.append(parts.repeated(factor, self.functions.called(function)))
        # An endless graph's requests are its nodes', where they show one that has no end.
        is_shown = cycle.calls and any(part and formulas.is_endless(part.calls) for part in found[1:])
        return parts.in_turn(found[1:] if is_shown else found)
