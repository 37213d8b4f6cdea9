"""The project's own retry decorators, at each function that they repeat."""

from collections.abc import Iterator
from dataclasses import replace

from loopfuse.analyse.syntax import source
from loopfuse.analyse.tools import Tools
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note


def decorator_cycles(tools: Tools, loops: list[Cycle]) -> Iterator[Cycle]:
    """A cycle for each use of a decorator whose loop is bounded. An unbounded one is reported once, at the loop."""
    bounded = {cycle.place: cycle for cycle in loops if cycle.verdict == "bounded"}
    for function, links in tools.reach.links.items():
        if not function.parent or not function.decorator_names or not tools.reach.reaches(function):
            continue
        for decorator in function.decorators:
            for maker in tools.inference.called(getattr(decorator, "func", decorator), function.parent).functions[:1]:
                for wrapper in maker.scope.inward():
                    found = (bounded.get(wrapper.place(loop)) for loop in wrapper.contents.loops)
                    if cycle := next(filter(None, found), None):
                        yield replace(
                            cycle,
                            place=function.parent.place(decorator),
                            shape="decorator",
                            scope=function.qualified_name,
                            reason=f"`{source(decorator, 40)}` repeats it in a bounded loop. {cycle.reason}",
                            calls=tools.reach.notes(next(iter(links.values()))),
                            evidence=(Note(cycle.place, "the loop"), *cycle.evidence),
                        )
                        break
