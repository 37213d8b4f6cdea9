"""What a framework's object does by itself, before the framework's limit is counted."""

from collections.abc import Sequence
from typing import NamedTuple

from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Place

_ORDER = ("unbounded", "unknown", "paced", "bounded")


class Outcome(NamedTuple):
    cycle: Cycle
    steps_per_call: float = 1  # in the unit of the framework's limit
    other_steps: int = 0  # those that a run needs besides
    repeated: Sequence[Place] = ()  # the project's functions that can run once in each step


def worst(cycles: Sequence[Cycle]) -> Cycle:
    return min(cycles, key=lambda each: (_ORDER.index(each.verdict), -(each.passes or float("inf"))))


def best(cycles: Sequence[Cycle]) -> Cycle:
    """Of some limits that all apply, the first to end a run."""
    return max(
        cycles, key=lambda each: (_ORDER.index(each.verdict), -(each.passes or float("inf")), bool(each.evidence))
    )
