"""Whether an AutoGen team's termination condition must come true, whatever the model says."""

import ast
from dataclasses import replace

from loopfuse.analyse.frameworks.options import Reading
from loopfuse.analyse.frameworks.outcomes import best, worst
from loopfuse.analyse.frameworks.sites import Site, Sites
from loopfuse.analyse.objects import Instance
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import last_name, source
from loopfuse.catalog.frameworks import COUNTING_CONDITIONS, OPAQUE_CONDITIONS
from loopfuse.model.cycles import Cycle, Verdict

_UNNAMED = "?"


class Team:
    def __init__(self, sites: Sites, site: Site, blank: Cycle) -> None:
        self.options, self.origins, self.inference = sites.options, sites.origins, sites.tools.inference
        self.site, self.blank = site, replace(blank, has_tools=True)
        self.kind = site.framework.structure
        self.members = self._members(site.call)

    def _members(self, team: Expr) -> list[Expr]:
        return [origin for item in self.options.items(team, "participants", 0) for origin in self.origins.of(*item)]

    def verdict(self) -> Cycle:
        is_fixed = self.kind == "round robin"
        given = self.options.given(self.site.call, "termination_condition", 1 if is_fixed else None)
        found = [self._condition(value) for value in given.values if self.options.is_true(value) is not False]
        if given.hidden and not found:
            found = [self._said("unknown", given.hidden[0], "may hold a termination condition")]
        cycle = worst(found or [replace(self.blank, verdict="unbounded", reason="It has no termination condition.")])
        person = next((each for each in self.members if self._is_kind(each, "UserProxyAgent")), None)
        if cycle.verdict != "bounded" and person and (is_fixed or (len(self.members) == 2 and self._alternates())):
            return self._said("paced", person, "waits for a person in every round")
        return cycle

    def _alternates(self) -> bool:
        overrides = ("allow_repeated_speaker", "selector_func", "candidate_func")
        return self.kind == "selector" and not any(self.options.is_filled(self.site.call, name) for name in overrides)

    def _said(self, verdict: Verdict, written: Expr, claim: str, passes: int | None = None) -> Cycle:
        node, scope = written
        reason = f"`{source(node, 50)}` {claim}."
        return replace(self.blank, verdict=verdict, reason=reason, evidence=(scope.note(node, claim),), passes=passes)

    def _condition(self, written: Expr, hops: int = 40) -> Cycle:
        found = []
        for origin in self.origins.of(*written):
            node, scope = origin
            if isinstance(node, ast.BinOp) and hops:
                sides = [self._condition(Expr(side, scope), hops - 1) for side in (node.left, node.right)]
                found.append(_first_to_hold(sides) if isinstance(node.op, ast.BitOr) else worst(sides))
            elif not isinstance(node, ast.Constant):
                found.append(self._simple(origin))
        # Of several conditions that a variable may hold, as with `|=`, any may be the one that is used.
        return _first_to_hold(found) if found else self._said("unbounded", written, "is no condition")

    def _simple(self, condition: Expr) -> Cycle:
        name = last_name(condition.node)
        paths = self.inference.paths(*condition) if isinstance(condition.node, ast.Call) else []
        if name in OPAQUE_CONDITIONS or not any(path.startswith("autogen") for path in paths):
            return self._said("unknown", condition, "may end it, but could not be followed")
        if name in COUNTING_CONDITIONS:
            return _first_to_hold(
                [self._counted(self.options.read(condition, knob)) for knob in COUNTING_CONDITIONS[name]]
            )
        if name == "SourceMatchTermination":
            return self._spoken(condition, self._strings(condition, "sources"), self.members)
        if name == "TextMessageTermination":
            talkers = [each for each in self.members if self._only_talks(each)]
            return self._spoken(condition, self._strings(condition, "source") or self._speakers(self.members), talkers)
        return self._said("unbounded", condition, "waits for the model, or somebody else, to end it")

    def _counted(self, reading: Reading) -> Cycle:
        if reading.state != "on":
            verdict: Verdict = "unknown" if reading.state == "hidden" else "unbounded"
            reason = reading.sentence() if reading.written else "Its termination condition has no limit."
            return replace(self.blank, verdict=verdict, reason=reason, evidence=reading.notes())
        limit = reading.limit()
        passes = int(reading.amount) if reading.amount and reading.knob.unit == "steps" else None
        cap = limit if reading.knob.unit == "tokens" else None
        cycle = replace(self.blank, verdict="bounded", reason=reading.sentence(), evidence=reading.notes())
        return replace(cycle, limit=limit, passes=passes, spend_cap=cap)

    def _spoken(self, condition: Expr, names: set[str], able: list[Expr]) -> Cycle:
        """A condition that holds once one of some members has had a turn."""
        ending = [member for member in able if self._speakers([member]) & names - {_UNNAMED}]
        others = len(self.members) - len(ending)
        is_sure = {
            "round robin": True,
            "selector": others == 0 or (others == 1 and self._alternates()),
        }.get(self.kind, self.members[:1] == ending[:1])
        if ending and is_sure:
            return self._said("bounded", condition, "holds once a member that must get a turn has spoken", others + 1)
        is_steered = self.options.is_filled(self.site.call, "selector_func") or self.kind == "flow"
        if able and (is_steered or _UNNAMED in names | self._speakers(able)):
            return self._said("unknown", condition, "ends it when a member speaks, but the order could not be followed")
        return self._said("unbounded", condition, "holds only if the model chooses so")

    def _strings(self, call: Expr, option: str) -> set[str]:
        found = set()
        for item in self.options.items(call, option, 0):
            if isinstance(item.node, ast.Attribute) and item.node.attr == "name":
                found |= self._speakers(self.origins.of(item.node.value, item.scope))
            else:
                found |= {v.constant if isinstance(v.constant, str) else _UNNAMED for v in self.options.values(item)}
        return found

    def _speakers(self, members: list[Expr]) -> set[str]:
        """The names under which members speak: a wrapper's agent's, and those of a nested team's members."""
        found = set()
        for member in members:
            wrapped = [o for each in self.options.given(member, "wrapped_agent").values for o in self.origins.of(*each)]
            inner = self._members(member) if last_name(member.node).endswith(("GroupChat", "Swarm")) else wrapped
            inner = [each for each in inner if each not in self.members and each != self.site.call]
            found |= self._speakers(inner) if inner else self._strings(member, "name") or {_UNNAMED}
        return found

    def _only_talks(self, member: Expr) -> bool:
        """Whether each of a member's turns ends in a text message."""
        if not self._is_kind(member, "AssistantAgent"):
            return not isinstance(member.node, ast.Call) or self._is_kind(member, "UserProxyAgent")
        reflects = self.options.is_filled(member, "reflect_on_tool_use")
        others = ("handoffs", "output_content_type", *(() if reflects else ("tools", "workbench")))
        return not any(self.options.is_filled(member, option) for option in others)

    def _is_kind(self, member: Expr, name: str) -> bool:
        paths = [path.removesuffix("()") for path in self.inference.paths(*member)]
        for found in self.inference.infer(*member) if name == "UserProxyAgent" else ():
            paths += self.inference.library_bases(found.scope) if isinstance(found, Instance) else []
        return any(path.endswith(f".{name}") for path in paths)


def _first_to_hold(conditions: list[Cycle]) -> Cycle:
    first = best(conditions)
    cap = next((each.spend_cap for each in conditions if each.spend_cap), None)
    evidence = tuple(note for each in conditions if each.verdict == first.verdict for note in each.evidence)
    return replace(first, spend_cap=cap, evidence=evidence[:4])
