"""The project's own retry decorators, at each function that they repeat."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import source
from loopfuse.analyse.tools import Tools
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note


def decorator_cycles(tools: Tools, function: Scope) -> list[Cycle]:
    """A cycle for each use of a decorator whose loop is bounded. An unbounded one is reported once, at the loop."""
    if not function.parent or not function.decorator_names or not tools.reach.reaches(function):
        return []
    return [
        replace(
            cycle,
            place=function.parent.place(decorator),
            shape="decorator",
            scope=function.qualified_name,
            reason=f"`{source(decorator, 40)}` repeats it in a bounded loop. {cycle.reason}",
            calls=tools.reach.notes(next(iter(tools.reach.links[function].values()))),
            evidence=(Note(cycle.place, "the loop"), *cycle.evidence),
        )
        for decorator in function.decorators
        for maker in tools.inference.called(getattr(decorator, "func", decorator), function.parent).functions[:1]
        for cycle in islice(_bounded_loops(tools, maker.scope), 1)
    ]


def _bounded_loops(tools: Tools, maker: Scope) -> Iterator[Cycle]:
    for wrapper in maker.inward():
        places = {wrapper.place(loop) for loop in wrapper.contents.loops}
        loops = tools.cycles_in(wrapper, "loops")
        yield from (cycle for cycle in loops if cycle.verdict == "bounded" and cycle.place in places)
