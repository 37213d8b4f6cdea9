"""The worst case of a call of one of the project's functions, remembered for each set of limits that it is given."""

import ast
from collections import Counter
from collections.abc import Mapping

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.costs import guards, parts
from loopfuse.analyse.costs.calls import Calls
from loopfuse.analyse.costs.contexts import Context, Contexts, Given, constants
from loopfuse.analyse.costs.loops import Loops, keeps_transcript
from loopfuse.analyse.costs.paths import dearest
from loopfuse.analyse.costs.recursions import Recursions
from loopfuse.analyse.costs.requests import Requests
from loopfuse.analyse.costs.runs import Runs
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import source
from loopfuse.analyse.tools import Tools
from loopfuse.model.costs import Part
from loopfuse.model.cycles import Cycle

_MOST_CONTEXTS = 12  # for one function; further callers share the worst of all


class Functions:
    def __init__(self, tools: Tools, cycles: list[Cycle]) -> None:
        self.tools = tools
        self.decorators = {cycle.place: cycle for cycle in cycles if cycle.shape == "decorator" and cycle.library}
        self.runs = Runs(self, cycles)
        self.callees = {scope: self._callees(scope) for scope in tools.reach.links}
        self.loops = Loops(tools, cycles)
        self.requests = Requests(tools, self.loops)
        self.recursions = Recursions(self, cycles)
        self.contexts = Contexts(tools, self.recursions.groups)
        self._known: dict[object, Part | None] = {}
        self._contexts: Counter[Scope] = Counter()

    def _callees(self, scope: Scope) -> list[Scope]:
        """The functions that a scope can run, leaving out those that its own callers hand it."""
        links = [link for link in self.tools.reach.links[scope].values() if not link.by_parameter]
        cycles = (cycle for link in links for cycle in self.runs.at(link.call, scope))
        visited = (function for cycle in cycles for function, _ in self.runs.visits(cycle))
        return list(dict.fromkeys([*(target for link in links for target in link.targets), *visited]))

    def called(
        self, function: Scope, given: Given | None = None, handed: Mapping[str, Part] | None = None
    ) -> Part | None:
        """One call. With nothing `given`, it stands for a call from anywhere."""
        if function not in self.tools.reach.links and not handed:
            return None
        if function in self.recursions.groups and not handed:
            return self.recursions.called(function, given)
        if given is not None and self.key(function, given, handed) not in self._known:
            self._contexts[function] += 1
            given = given if self._contexts[function] <= _MOST_CONTEXTS else None
        given = self.contexts.from_anywhere(function) if given is None else given
        key = self.key(function, given, handed)
        if key not in self._known:
            # Only a function that is handed round can come back here before it is known.
            again = self.loops.factor("unknown", None, f"calls({function.name})", "calls of itself", function.place())
            self._known[key] = parts.repeated(again, parts.request(function.name, function.place(), [""]))
            self._known[key] = self.evaluated(function, given, handed)
        return self._known[key]

    @staticmethod
    def key(function: Scope, given: Given, handed: Mapping[str, Part] | None = None) -> object:
        values = frozenset((name, constants(each)) for name, each in given.items())
        return function, values, frozenset((handed or {}).items())

    def evaluated(self, function: Scope, given: Given, handed: Mapping[str, Part] | None = None) -> Part | None:
        context = Context(self.contexts.reader(function, given), handed or {})
        body = dearest(function.body, Calls(self, context))
        if not function.is_function:
            return body
        body = parts.function(function.qualified_name, function.place(), body, keeps_transcript(function))
        for decorator in reversed(function.decorators) if body else ():
            body = self._decorated(function, decorator, body)
        return body

    def _decorated(self, function: Scope, decorator: ast.expr, body: Part | None) -> Part | None:
        assert function.parent
        outer = self.tools.defaults.reader(function.parent)
        place = function.parent.place(decorator)
        if cycle := self.decorators.get(place):
            symbol, what = f"tries({function.name})", f"@{source(decorator, 70)}"
            return parts.repeated(self.loops.of_cycle(cycle, cycle.passes, symbol, what, place, False), body)
        if isinstance(decorator, ast.Call) and guards.is_guard(self.tools, decorator, outer):
            return guards.guarded(self.tools, decorator, outer, body)
        options = []
        for maker in self.tools.inference.called(getattr(decorator, "func", decorator), function.parent).functions:
            methods = maker.scope.owner.inward() if maker.scope.owner and maker.scope.name == "__init__" else None
            for wrapper in methods or maker.scope.inward():
                links = self.tools.reach.links.get(wrapper, {}).values()
                wrapped = {source(link.call.func) for link in links if link.by_parameter}
                if body and (wrapped := wrapped or _called_parameters(wrapper, maker.scope)):
                    given: Given = {}
                    if isinstance(decorator, ast.Call) and wrapper is not maker.scope:
                        caller = Caller(decorator, function.parent, maker.bound)
                        given = self.contexts.from_call(maker.scope, caller, outer, wrapper)
                    options.append(
                        dearest(
                            wrapper.body,
                            Calls(self, Context(self.contexts.reader(wrapper, given), dict.fromkeys(wrapped, body))),
                        )
                    )
        return parts.either(options) or body


def _called_parameters(wrapper: Scope, maker: Scope) -> set[str]:
    """The name by which a wrapper knows the function that it wraps: the first parameter of the function round it."""
    outer = wrapper.parent
    if wrapper is maker or not wrapper.is_function or not outer or not outer.is_function:
        return set()
    names = {getattr(each, "id", "") for call in wrapper.contents.calls for each in (call.func, *call.args)}
    return names & set(outer.positional[bool(outer.receiver) :][:1])
