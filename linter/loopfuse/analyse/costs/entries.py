"""Finds where requests come in, and the worst case of each."""

from collections.abc import Iterator

from loopfuse.analyse.costs import formulas
from loopfuse.analyse.costs.calls import is_counted
from loopfuse.analyse.costs.functions import Functions
from loopfuse.analyse.costs.outlines import Outlines
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import contains, last_name, start
from loopfuse.analyse.tools import Tools
from loopfuse.catalog.entries import ENTRY_DECORATORS
from loopfuse.model.costs import Entry, Part
from loopfuse.model.cycles import Cycle


def entry_points(tools: Tools, cycles: list[Cycle]) -> Iterator[Entry]:
    functions = Functions(tools, cycles)
    called, outlines = _called(functions), Outlines()
    for scope in sorted(tools.reach.links, key=lambda scope: (scope.module.path, scope.first_line)):
        if scope.module.is_test or (scope.is_function and not tools.reach.reaches(scope)):
            continue
        kind = _kind(scope)
        if kind in ("function", "handler") and scope in called:
            continue
        # Of functions that only call each other, the first stands for all.
        called.update(functions.recursions.groups.get(scope, ()))
        contexts = functions.contexts
        given = contexts.from_a_client(scope) if kind == "route" else contexts.from_outside(scope)
        worst = functions.called(scope, given)
        if worst and worst.calls:
            yield _entry(scope, kind, worst, tools, outlines)


def _entry(scope: Scope, kind: str, worst: Part, tools: Tools, outlines: Outlines) -> Entry:
    first = min(tools.reach.links[scope], key=start)
    place = scope.place(None if scope.is_function else next(each for each in scope.body if contains(each, first)))
    calls = formulas.exact(worst.calls)
    is_unknown = calls is None and any(each.kind == "unknown" and each.times is None for each in worst.factors)
    return Entry(
        scope.qualified_name or scope.module.path.rpartition("/")[2],
        kind,
        place,
        worst,
        "unbounded" if formulas.is_endless(worst.calls) else "unknown" if is_unknown else "bounded",
        calls,
        formulas.least(worst.calls),
        formulas.spell(worst.calls),
        outlines.product(worst),
        outlines.steps(worst),
        () if scope.is_function else tuple(map(scope.place, scope.contents.loops)),
    )


def _called(functions: Functions) -> set[Scope]:
    """The functions whose cost is part of another's. One that is only registered with a library starts requests."""
    groups = functions.recursions.groups
    found: set[Scope] = set()
    for scope, callees in functions.callees.items():
        links = functions.tools.reach.links[scope].values()
        inference = functions.tools.inference
        registered = {
            each
            for link in links
            if link.handed and not is_counted(link) and not inference.callees(link.call, scope).functions
            for each in link.handed
            if each.name != "<lambda>"
        }
        if not scope.module.is_test:
            found.update(each for each in callees if each not in registered and each not in groups.get(scope, ()))
    return found.union(*(groups.get(each, ()) for each in found))


def _kind(scope: Scope) -> str:
    if not scope.is_function:
        return "script"
    names = {last_name(each) for each in scope.decorators}
    return next((kind for kind, decorators in ENTRY_DECORATORS.items() if names & decorators), "function")
