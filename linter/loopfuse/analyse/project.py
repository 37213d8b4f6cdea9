"""One group of files, and the verdicts on it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from loopfuse.analyse.frameworks import framework_cycles
from loopfuse.analyse.loops import loop_cycles
from loopfuse.analyse.recursion import recursion_cycles
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.traits import Traits
from loopfuse.analyse.wrappers import decorator_cycles
from loopfuse.index import Summary
from loopfuse.model.cycles import Cycle
from loopfuse.model.settings import Settings

if TYPE_CHECKING:
    from loopfuse.analyse.costs.spending import Meter
    from loopfuse.model.costs import Entry


class Project:
    def __init__(
        self, summaries: Sequence[Summary], settings: Settings, pinned: Callable[[str], dict[str, str]]
    ) -> None:
        self.settings = settings
        self.tools = Tools(summaries, settings, pinned)

    @cached_property
    def cycles(self) -> list[Cycle]:
        """Everything that can repeat a model call, in the order of the files."""
        loops = list(loop_cycles(self.tools))
        found = [*loops, *decorator_cycles(self.tools, loops), *recursion_cycles(self.tools)]
        found += framework_cycles(self.tools)
        return sorted(found, key=lambda cycle: cycle.place)

    @cached_property
    def entries(self) -> "list[Entry]":
        """Each place where a request comes in, with its worst case."""
        from loopfuse.analyse.costs.entries import entry_points

        return list(entry_points(self.tools, self.cycles))

    @cached_property
    def traits(self) -> Traits:
        """What the cycles spend, how they give up and how they retry."""
        return Traits(self.tools, self.cycles)

    @cached_property
    def meter(self) -> "Meter":
        """Prices a worst case for a budget, which a guard at that figure keeps to."""
        from loopfuse.analyse.costs.spending import Meter

        return Meter(self.settings.assume, overshoot=False)
