"""One group of files, and the verdicts on it."""

from collections.abc import Callable, Sequence
from functools import cached_property

from loopfuse.analyse.loops import loop_cycles
from loopfuse.analyse.recursion import recursion_cycles
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.wrappers import decorator_cycles
from loopfuse.index import Summary
from loopfuse.model.costs import Entry
from loopfuse.model.cycles import Cycle
from loopfuse.model.settings import Settings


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
        return sorted(found, key=lambda cycle: cycle.place)

    @cached_property
    def entries(self) -> list[Entry]:
        """Each place where a request comes in, with its worst case."""
        from loopfuse.analyse.costs.entries import entry_points

        return list(entry_points(self.tools, self.cycles))
