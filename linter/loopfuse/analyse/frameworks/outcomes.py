"""What a framework's object does by itself, before the framework's limit is counted."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place

_ORDER = ("unbounded", "unknown", "paced", "bounded")


class Visit(NamedTuple):
    """How often one run calls one of the project's functions."""

    function: Place
    most: int | None
    period: int | None = None  # the fewest steps between two calls, where the framework's limit bounds them


class Outcome(NamedTuple):
    cycle: Cycle
    steps_per_call: float = 1  # in the unit of the framework's limit
    other_steps: int = 0  # those that a run needs besides
    visits: Sequence[Visit] = ()


def tally(visits: Sequence[Visit], steps: int | None = None) -> tuple[tuple[Place, int | None], ...]:
    """The most calls of each function in a run of so many steps."""
    counts: dict[Place, int | None] = {}
    for function, most, period in visits:
        if most is None and period and steps is not None:
            most = ceil(steps / period)
        before = counts.get(function, 0)
        counts[function] = None if most is None or before is None else before + most
    return tuple(counts.items())


def worst(cycles: Sequence[Cycle]) -> Cycle:
    return min(cycles, key=lambda each: (_ORDER.index(each.verdict), -(each.passes or float("inf"))))


def best(cycles: Sequence[Cycle]) -> Cycle:
    """Of some limits that all apply, the first to end a run."""
    return max(
        cycles, key=lambda each: (_ORDER.index(each.verdict), -(each.passes or float("inf")), bool(each.evidence))
    )
