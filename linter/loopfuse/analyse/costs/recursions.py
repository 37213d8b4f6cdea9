"""The worst case of functions that call themselves, directly or through each other."""

import ast

from loopfuse.analyse.costs import guards, parts
from loopfuse.analyse.costs.contexts import Given, caller_of
from loopfuse.analyse.flow.regions import strong_components
from loopfuse.analyse.recursion import deepest_request
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import arguments
from loopfuse.model.costs import Part
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place
lazy from loopfuse.analyse.costs.functions import Functions

_LARGEST_GROUP = 12  # a larger one is worked out once, from the member that is entered first
_TOO_MANY = 10**18


class Recursions:
    def __init__(self, functions: Functions, cycles: list[Cycle]) -> None:
        self.functions = functions
        self.groups = {member: group for group in strong_components(functions.callees) for member in group}
        self._cycles = {place: cycle for cycle in cycles if cycle.shape == "recursion" for place in cycle.members}
        self._known: dict[object, Part | None] = {}
        self._level: dict[Scope, Part | None] = {}  # the members' costs, while a level of their group is worked out
        self._heads: list[Scope] = []
        self._entered: dict[Scope, Scope] = {}

    def called(self, function: Scope, given: Given | None) -> Part | None:
        functions, group = self.functions, self.groups[function]
        if any(self.groups[head] is group for head in self._heads):
            return self._within(function)
        if len(group) > _LARGEST_GROUP:
            function, given = self._entered.setdefault(group[0], function), None
        given = functions.contexts.from_anywhere(function) if given is None else given
        key = functions.key(function, given)
        if key not in self._known:
            self._heads.append(function)
            level = self._within(function)
            self._heads.pop()
            self._level = {member: cost for member, cost in self._level.items() if self.groups[member] is not group}
            self._known[key] = level and self._all_levels(function, given, level)
        return self._known[key]

    def _within(self, function: Scope) -> Part | None:
        """A deeper level may be given any value, so no caller's limits narrow these."""
        if function not in self._level:
            self._level[function] = Part("recursion", {}, name=function.name, place=function.place())
            self._level[function] = self.functions.evaluated(function, self.functions.contexts.from_anywhere(function))
        return self._level[function]

    def _all_levels(self, head: Scope, given: Given, level: Part) -> Part | None:
        if not level.calls:
            return None
        branches, is_alone = _branches(level, {member.place() for member in self.groups[head]}, {})
        if is_alone:
            return level
        cycle, loops = self._cycles.get(head.place()), self.functions.loops
        depth = self._depth(head, given, cycle)
        count, what = None, f"calls of {head.name}, which calls itself"
        if depth is not None and branches is not None and (branches < 2 or depth < 64):
            count = depth if branches < 2 else sum(branches**each for each in range(depth))
            count = count if count < _TOO_MANY else None
        if depth is not None:
            what += f" {depth:,} deep" + ("" if branches == 1 else f", {branches or 'several'} times at each level")
        factor = loops.of_cycle(
            None if depth is not None else cycle, count, f"calls({head.name})", what, head.place(), True
        )
        whole = parts.repeated(factor._replace(grows=not cycle or cycle.repeats != "retry"), level)
        # A guard on the outermost call counts all that the calls inside it spend.
        is_guarded = level.kind == "guard" and level.place
        return parts.guarded(level.name, level.place, level.cap, whole) if level.place and is_guarded else whole

    def _depth(self, head: Scope, given: Given, cycle: Cycle | None) -> int | None:
        tools, group = self.functions.tools, self.groups[head]
        without = {member: self.functions.callees[member] for member in group if member is not head}
        if len(group) > _LARGEST_GROUP or any(strong_components(without)):
            return None
        links = [link for member in group for link in tools.reach.links[member].values() if head in link.targets]

        def is_passed_on(name: str) -> bool:
            passed = (link.scope is head and caller_of(tools, link, head).argument(head, name) for link in links)
            return len(head.contents.bindings.get(name, ())) == 1 and all(
                getattr(each, "id", "") == name for each in passed
            )

        # The first call's values hold at every level only for what each level hands on as it is.
        reader = self.functions.contexts.reader(head, {name: given[name] for name in given if is_passed_on(name)})
        stands = tools.enclosing.guards(head.body[-1], head)
        limits = [
            guards.steps(guard, reader if scope is head else tools.defaults.reader(scope))
            for guard, scope in stands
            if isinstance(guard, ast.Call) and getattr(guard.func, "attr", "") == "recursion"
        ]
        inner = {
            member: {
                call: [each for each in link.targets if each in group]
                for call, link in tools.reach.links[member].items()
            }
            for member in group
        }
        calls = {member: {call: found[0] for call, found in inner[member].items() if found} for member in group}
        is_plain = all(len(found) < 2 for member in group for found in inner[member].values())
        # The search is slow, so it needs a sign of a limit: a verdict that has one, or an argument that is worked out.
        counts = any(
            isinstance(each, ast.BinOp) for found in calls.values() for call in found for each in arguments(call)
        )
        is_promising = (cycle.verdict == "bounded" or cycle.limit) if cycle else counts
        if (
            is_promising
            and is_plain
            and all({*calls[member].values()} >= {*self.functions.callees[member]} & {*group} for member in group)
        ):
            limits.append(deepest_request(tools, calls, reader, given))
        return min(filter(None, limits), default=None)


def _branches(part: Part, group: set[Place], known: dict[Part, tuple[int | None, bool]]) -> tuple[int | None, bool]:
    """How many recursive calls a level makes, and whether each is all that its path does, as in a wrapper."""
    if not part.parts or (part.kind == "function" and part.place not in group):
        return int(part.kind == "recursion" and part.place in group), True
    if part not in known:
        below = [_branches(each, group, known) for each in part.parts]
        counts = [count for count, _ in below]
        is_alone = all(alone for _, alone in below)
        count: int | None = None
        if None not in counts:
            count = (max if part.kind == "either" else sum)(each or 0 for each in counts)
        if count != 0 and part.kind == "repeat":
            count = count and part.times and count * part.times
            is_alone = is_alone and part.times == 1
        known[part] = count, is_alone and (count == 0 or part.kind != "all")
    return known[part]
