"""Finds where requests come in, and the worst case of each."""

from collections.abc import Iterator

from loopfuse.analyse.costs import formulas
from loopfuse.analyse.costs.calls import is_counted
from loopfuse.analyse.costs.functions import Functions
from loopfuse.analyse.costs.outlines import Outlines
from loopfuse.analyse.costs.runs import run_of
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import contains, last_name, source, start
from loopfuse.analyse.tools import Tools
from loopfuse.catalog.entries import ENTRY_DECORATORS
from loopfuse.model.costs import Entry, Part
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place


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
            first = min(tools.reach.links[scope], key=start)
            place = scope.place(
                None if scope.is_function else next(each for each in scope.body if contains(each, first))
            )
            loops = () if scope.is_function else tuple(map(scope.place, scope.contents.loops))
            yield _entry(_name(scope), kind, place, worst, outlines)._replace(loops=loops)
    for cycle, call, scope in functions.runs.served():
        once = functions.requests.once(run_of(cycle, call.func, scope, tools), call, call, tools.defaults.reader(scope))
        if (
            not scope.module.is_test
            and (worst := functions.runs.cost(cycle, once, source(call.func, 40)))
            and worst.calls
        ):
            yield _entry(f"{source(call.func, 40)} in {_name(scope)}", "agent", cycle.place, worst, outlines)


def _name(scope: Scope) -> str:
    return scope.qualified_name or scope.module.path.rpartition("/")[2]


def _entry(name: str, kind: str, place: Place, worst: Part, outlines: Outlines) -> Entry:
    calls = formulas.exact(worst.calls)
    is_unknown = calls is None and any(each.kind == "unknown" and each.times is None for each in worst.factors)
    return Entry(
        name,
        kind,
        place,
        worst,
        "unbounded" if formulas.is_endless(worst.calls) else "unknown" if is_unknown else "bounded",
        calls,
        formulas.least(worst.calls),
        formulas.spell(worst.calls),
        outlines.product(worst),
        outlines.steps(worst),
    )


def _called(functions: Functions) -> set[Scope]:
    """The functions whose cost is part of another's. One that is only registered with a library starts requests."""
    groups = functions.recursions.groups
    runs = functions.runs
    found = {function for cycle, _, _ in runs.served() for function, _ in runs.visits(cycle)}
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
