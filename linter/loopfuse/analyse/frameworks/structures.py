"""What each kind of framework object does when nothing limits it."""

import ast
import re
from dataclasses import replace
from functools import cached_property

from loopfuse.analyse.flow.regions import strong_components
from loopfuse.analyse.frameworks.charts import Chart
from loopfuse.analyse.frameworks.graphs import GraphJudge
from loopfuse.analyse.frameworks.outcomes import Outcome, Visit, tally
from loopfuse.analyse.frameworks.sites import Site, Sites
from loopfuse.analyse.frameworks.teams import Team
from loopfuse.analyse.frameworks.wiring import Wiring
from loopfuse.analyse.objects import Function, Instance
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import arguments, last_name, source
from loopfuse.catalog.frameworks import STOPS
from loopfuse.index import questions
from loopfuse.model.cycles import Cycle

_COMPARES = r"[^-=]>=? | <=? "
_HOOK_STEPS = 2  # a middleware's hooks before and after the model are steps of the graph too


class Structure:
    def __init__(self, sites: Sites, site: Site) -> None:
        self.sites, self.site, self.framework = sites, site, site.framework
        self.options, self.origins, self.inference = sites.options, sites.origins, sites.tools.inference

    @cached_property
    def chart(self) -> Chart | None:
        wiring = Wiring(self.sites, self.site)
        read = {"graph": wiring.langgraph, "events": wiring.events, "nodes": wiring.nodes}.get(self.framework.structure)
        return read() if read else None

    @cached_property
    def tools(self) -> list[Expr]:
        """What it was given to go round on."""
        found = []
        for index, path in enumerate(self.framework.tools.split()):
            if path.startswith("@"):
                found += self._registered(path[1:])
            else:
                position = self.framework.tools_position if index == 0 or "." in path else None
                given = self.options.given(self.site.call, path, position)
                found += [element for value in given.values for element in self.origins.elements(value)]
                found += given.hidden if self.framework.default is not None or index == 0 else []
        return found

    def _registered(self, decorator: str) -> list[Expr]:
        """The functions that are made tools by a decorator such as `@agent.tool`."""
        found = []
        for module, hits in self.inference.codebase.searches.ask(questions.lines_with, decorator):
            for line, before, _ in hits:
                function = module.scope.at_line(line)[0]
                for each in function.decorators if before.startswith("@") and function.parent else ():
                    owner = getattr(getattr(each, "func", each), "value", None)
                    if owner and function.parent and self.sites.is_object(Expr(owner, function.parent), self.site):
                        found.append(Expr(ast.copy_location(ast.Name(function.name), each), function.parent))
        return found + [use.call for use in self.sites.calls_on(self.site, decorator)][: 0 if found else 1]

    @cached_property
    def functions(self) -> list[Scope]:
        """The project's functions that a run calls."""
        if self.chart:
            steps = self.chart.steps.values()
            return [function.scope for step in steps for function in (*step.own.functions, *step.tools)]
        return [function.scope for tool in self.tools for function in self.origins.project_functions(*tool)]

    @cached_property
    def parts(self) -> list[Site]:
        """The agents and graphs that are its nodes or members."""
        nodes = [step.written for step in self.chart.steps.values()] if self.chart else []
        return [*self.sites.sites_of(nodes), *self.sites.members(self.site)]

    def outcome(self, blank: Cycle) -> Outcome | None:
        kind = self.framework.structure
        if self.chart is not None:
            return GraphJudge(self.sites, self.site, self.chart, blank).outcome()
        if kind in ("edges", "flow") and (ended := self._without_cycle(blank)):
            return Outcome(ended) if self.framework.default is None else None
        if kind in ("round robin", "selector", "swarm", "flow"):
            return Outcome(Team(self.sites, self.site, blank).verdict())
        return self._agent(blank)

    def _without_cycle(self, blank: Cycle) -> Cycle | None:
        site = self.site
        if self.framework.structure == "flow":
            graphs = self.options.given(site.call, "graph", 1).values
            site = replace(site, made=[chain[-1] for graph in graphs for chain in self.origins.chains(*graph)])
        edges = Wiring(self.sites, site).edges()
        successors: dict[str, list[str]] = {}
        for first, second, _ in edges:
            successors.setdefault(first, []).append(second)
        if not any(strong_components(successors)):
            return replace(blank, verdict="bounded", reason="No cycle was found in the graph.", passes=1)
        for use in self.sites.calls_on(site, "add_edge"):
            for condition in self.options.given(use.call, "condition", 2).values:
                if any(re.search(_COMPARES, f.scope.code) for f in self.origins.project_functions(*condition)):
                    return self._doubt(blank, condition) if self.framework.default is None else None
        return None

    def _agent(self, blank: Cycle) -> Outcome | None:
        framework, call = self.framework, self.site.call
        if framework.structure == "functions" and not self.functions:
            return None  # a plain request
        if (framework.tools and not self.tools) or self._is_disarmed():
            reason = "It has no tools, so it asks the model once."
            return Outcome(replace(blank, verdict="bounded", reason=reason, passes=1, requests=1))
        if paused := next((name for name in framework.pauses.split() if self.options.is_filled(call, name)), None):
            return Outcome(replace(blank, verdict="paced", reason=f"`{paused}` pauses the run on every lap."))
        visits = [Visit(function.place(), None) for function in self.functions]
        reason = "It goes on for as long as the model asks for more."
        cycle = replace(blank, verdict="unbounded", reason=reason, has_tools=True, visits=tally(visits))
        hooks = [item for name in framework.hooks.split() for item in self.options.items(call, name)]
        if stopping := next(filter(self._may_stop, hooks), None):
            cycle = self._doubt(cycle, stopping)
        hook_steps = _HOOK_STEPS * len(hooks) if framework.fix == "chain" else 0
        return Outcome(cycle, 1 / (framework.calls_per_step or 1) + hook_steps, visits=visits)

    def extra_calls(self) -> int:
        options = self.framework.extra_with.split()
        is_made = not options or any(self.options.is_filled(self.site.call, option) for option in options)
        return self.framework.extra_calls if is_made else 0

    def delegates(self) -> bool:
        """Whether other agents make model calls in its run."""
        is_wrapped = any("as_tool" in source(node) or last_name(node) == "AgentTool" for node, _ in self.tools)
        return is_wrapped or any(self.options.is_filled(self.site.call, n) for n in self.framework.members.split())

    def _is_disarmed(self) -> bool:
        name, call = self.framework.toolless, self.site.call
        lists = self.options.given(call, name).values if name else []
        is_empty = lists and all(
            isinstance(node, ast.List) and not self.origins.elements(Expr(node, at)) for node, at in lists
        )
        return bool(is_empty) and not self.options.is_filled(call, "mcp_servers")

    def _may_stop(self, hook: Expr) -> bool:
        """Whether the project's own hook compares something, and can end the run."""
        found = [each.scope for each in self.inference.infer(*hook) if isinstance(each, (Function, Instance))]
        for node, scope in self.origins.of(*hook):
            parts = arguments(node) if isinstance(node, ast.Call) and not found else []
            found += [f.scope for part in parts for f in self.inference.infer(part, scope) if isinstance(f, Function)]
        stops = f"{STOPS}|should_terminate"
        return any(re.search(stops, each.code) and re.search(_COMPARES, each.code) for each in found)

    @staticmethod
    def _doubt(cycle: Cycle, written: Expr) -> Cycle:
        node, scope = written
        reason = f"`{source(node, 50)}` may end it, but that could not be followed."
        return replace(cycle, verdict="unknown", reason=reason, evidence=(scope.note(node, "may be a limit"),))
