"""How many passes a loop makes, and whether its transcript grows."""

import ast
import re

from loopfuse.analyse.costs import guards, sizes
from loopfuse.analyse.costs.contexts import constants, is_parameter
from loopfuse.analyse.loops import judge_loop
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import (
    Loop,
    arguments,
    contains,
    keyword,
    last_name,
    source,
    spelling,
    variable,
    variables,
    walk,
)
from loopfuse.analyse.tools import Tools
from loopfuse.model.costs import ENDLESS, Factor
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place

_ADDS = re.compile(r"_*(append|extend|add|insert|push|update|record|remember|save)(_\w+)?$")
_STATEFUL = ("send_message", "send_message_async", "send_message_stream")


class Loops:
    def __init__(self, tools: Tools, cycles: list[Cycle]) -> None:
        self.tools = tools
        self._cycles = {cycle.place: cycle for cycle in cycles if cycle.shape == "loop"}
        self._judged: dict[object, Cycle | None] = {}

    def factor(self, kind: str, count: int | None, symbol: str, what: str, place: Place, grows: bool = False) -> Factor:
        """A factor, with the value that the settings give its symbol."""
        if count is None and symbol != ENDLESS:
            count = self.tools.settings.assume.sizes.get(symbol)
        return Factor(count, symbol, kind, what, place, grows)  # type: ignore[arg-type]

    def of_cycle(
        self, cycle: Cycle | None, count: int | None, symbol: str, what: str, place: Place, grows: bool
    ) -> Factor:
        if count is not None:
            return self.factor("limit", count, "", what, place, grows)
        if cycle and cycle.verdict == "unbounded":
            return self.factor("unbounded", None, ENDLESS, what, cycle.place, grows)
        if cycle and cycle.verdict == "bounded" and cycle.limit:
            what += f", limited by {cycle.limit.expression}"
        return self.factor(
            "size" if cycle and cycle.verdict != "unknown" else "unknown", None, symbol, what, place, grows
        )

    def each(self, items: ast.expr, what: str, place: Place, reader: Reader, grows: bool = False) -> Factor:
        count = sizes.size(items, reader)
        symbol = sizes.symbol(items) or _passes(reader.scope, place)
        return self.factor("size" if count is None else "limit", count, symbol, what, place, grows)

    def passes(self, loop: Loop | ast.comprehension, reader: Reader) -> Factor:
        scope = reader.scope
        if isinstance(loop, ast.comprehension):
            what = _heading(loop)
            return self.each(loop.iter, what, scope.place(loop.iter), reader)
        place = scope.place(loop)
        cycle = self._cycles.get(place)
        if isinstance(loop, ast.While):
            what = f"while {source(loop.test, 70)}"
            grows = not cycle or cycle.repeats != "retry" or self._grows(loop, scope)
        else:
            what, grows = _heading(loop), self._grows(loop, scope)
        cycle = self._for_caller(loop, cycle, reader)
        if cycle and cycle.verdict == "paced" and not cycle.waits:
            return Factor(1, "", "paced", what, place)
        factor = self._own_limit(loop, cycle, what, place, reader, grows)
        if (guard := guards.stepped(self.tools, loop, reader)) and (factor.times is None or guard[0] < factor.times):
            return Factor(guard[0], "", "limit", f"{what}, under a guard", place, grows)
        return factor

    def _own_limit(
        self, loop: Loop, cycle: Cycle | None, what: str, place: Place, reader: Reader, grows: bool
    ) -> Factor:
        if not isinstance(loop, ast.While):
            items = self.each(loop.iter, what, place, reader, grows)
            limit = cycle and cycle.limit
            counts_items = not cycle or (limit and limit.measure in ("the position", source(loop.target)))
            if items.times is not None or (counts_items and (not cycle or cycle.verdict == "bounded")):
                return items
        # What a guard's `steps` allow depends on who takes them, which `guards` works out.
        by_guard = self.tools.enclosing.guards(loop, reader.scope) and cycle and cycle.reason.startswith("The guard")
        count = cycle.passes if cycle and not by_guard else None
        count = (
            count if count is None else max(count, 1)
        )  # branches that the defaults close are counted everywhere else
        return self.of_cycle(cycle, count, _passes(reader.scope, place), what, place, grows)

    def _for_caller(self, loop: Loop, cycle: Cycle | None, reader: Reader) -> Cycle | None:
        """The cycle's verdict covers every caller. Judge it again where this one narrows or widens what it reads."""
        if not cycle or cycle.library or cycle.verdict == "paced" or not reader.given:
            return cycle
        if cycle.verdict != "bounded" and not cycle.limit:  # no caller can supply a limit that the loop never tests
            return cycle
        if not isinstance(loop, ast.While) and sizes.size(loop.iter, reader) is not None:
            return cycle
        anywhere = self.tools.defaults.reader(reader.scope)
        tests = [node.test for node in walk(loop) if isinstance(node, (ast.While, ast.If))]
        tests += [] if isinstance(loop, ast.While) else [loop.iter]
        reads = [read for test in tests for _, read in variables(test)]
        here = tuple(constants(reader.before(loop, read)) for read in reads)
        is_countdown = any(is_parameter(getattr(read, "id", ""), reader.scope) for read in reads) and cycle.passes
        if here == tuple(constants(anywhere.before(loop, read)) for read in reads) and not is_countdown:
            return cycle
        if (loop, here) not in self._judged:
            self._judged[loop, here] = judge_loop(self.tools, loop, reader)
        return self._judged[loop, here]

    def _grows(self, loop: Loop, scope: Scope) -> bool:
        """Whether a pass can leave something for the next to send."""
        links = self.tools.reach.within(loop, scope)
        bindings = scope.contents.bindings
        sent = {root for link in links for root in _roots(link.call)}
        # One step back, as in `prompt = render(history)`.
        sent |= {root for name in sent for each in bindings.get(name, ()) if each.value for root in _roots(each.value)}
        changed = {
            _root(call) for call in scope.contents.calls if contains(loop, call) and _ADDS.match(last_name(call))
        }
        changed |= {
            name
            for name in sent
            for each in bindings.get(name, ())
            if each.how != "iterate" and contains(loop, each.target)
        }
        for link in links:
            for step in self.tools.reach.way_down(link):
                if last_name(step.call) in _STATEFUL or keyword(step.call, "previous_response_id"):
                    return True
                for root in _added_to(step.scope) if step.scope is not scope else ():
                    if not is_parameter(root, step.scope):
                        return True
                    given = [getattr(link.call.func, "value", link.call), *arguments(link.call)]
                    changed.update(name.partition(".")[0] for name in map(variable, given) if name)
        return any(_outlives(name, loop, scope) for name in sent & changed)


def keeps_transcript(function: Scope) -> bool:
    return bool(_added_to(function))


def _added_to(function: Scope) -> set[str]:
    """The parameters and globals to which a function adds something."""
    roots = (_root(call) for call in function.contents.calls if _ADDS.match(last_name(call)) and arguments(call))
    return {root for root in roots if root not in function.contents.bindings or is_parameter(root, function)}


def _outlives(name: str, loop: Loop, scope: Scope) -> bool:
    """Whether the next pass has the same object. An inner loop's item does if its collection does."""
    bindings = scope.contents.bindings.get(name, ())
    if not bindings or not all(contains(loop, each.target) for each in bindings):
        return True
    inner = (each.value for each in bindings if each.how == "iterate" and each.value is not getattr(loop, "iter", None))
    others = (scope.contents.bindings.get(root, ()) for items in inner if items for root in _roots(items))
    return any(not found or not contains(loop, found[0].target) for found in others)


def _roots(node: ast.AST) -> list[str]:
    return [name.partition(".")[0] for name, _ in variables(node)]


def _passes(scope: Scope, place: Place) -> str:
    return f"passes({scope.name or 'script'}:{scope.module.quote(place.line)})"


def _heading(loop: ast.For | ast.AsyncFor | ast.comprehension) -> str:
    return f"for {source(loop.target, 30).strip('()')} in {source(loop.iter, 50)}"


def _root(call: ast.Call) -> str:
    return spelling(call.func).partition(".")[0]
