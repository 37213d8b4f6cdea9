"""One group of files, and the verdicts on it."""

from collections.abc import Callable, Sequence
from functools import cached_property

from loopfuse.analyse.frameworks import framework_errands
from loopfuse.analyse.loops import loop_cycles
from loopfuse.analyse.recursion import recursion_errands
from loopfuse.analyse.study import Study
from loopfuse.analyse.traits import Traits
from loopfuse.analyse.wrappers import decorator_cycles
from loopfuse.index import Summary
from loopfuse.index.ledger import Ledger
from loopfuse.model.cycles import Cycle
from loopfuse.model.settings import Settings
lazy from loopfuse.analyse.costs.entries import entry_points
lazy from loopfuse.analyse.costs.spending import Meter
lazy from loopfuse.model.costs import Entry


class Project:
    def __init__(
        self,
        summaries: Sequence[Summary],
        settings: Settings,
        pinned: Callable[[str], dict[str, str]],
        ledger: Ledger | None = None,
    ) -> None:
        self.settings = settings
        self._study = Study(summaries, settings, pinned, ledger or Ledger())

    @cached_property
    def cycles(self) -> list[Cycle]:
        """Everything that can repeat a model call, in the order of the files."""
        study, scopes = self._study, self._study.routes.callees()
        loops = [study.of_scope(loop_cycles, scope) for scope in scopes]
        others = [*recursion_errands(study), *framework_errands(study)]
        study.ledger.divide([*others, *loops])  # at once, so that one slow verdict does not keep the rest waiting
        found = study.cycles(loops)
        study.publish("loops", found)
        found += study.cycles(study.of_scope(decorator_cycles, scope) for scope in scopes)
        found += study.cycles(others)
        found.sort(key=lambda cycle: cycle.place)
        study.publish("cycles", found)
        return found

    @cached_property
    def entries(self) -> list[Entry]:
        """Each place where a request comes in, with its worst case. These are worked out anew after an edit."""
        return list(entry_points(self._study.tools(), self.cycles))

    @cached_property
    def traits(self) -> Traits:
        """What the cycles spend, how they give up and how they retry."""
        return Traits(self._study, self.cycles)

    @cached_property
    def meter(self) -> Meter:
        """Prices a worst case for a budget, which a guard at that figure keeps to."""
        return Meter(self.settings.assume, overshoot=False)
