"""Facts about cycles besides whether they end. Each is a conclusion, worked out when a rule first asks for it."""

from collections.abc import Callable
from typing import Concatenate

from loopfuse.analyse.study import Study
from loopfuse.analyse.traits.finder import Finder
from loopfuse.model.cycles import Cycle


def _concluded[**P, T](find: Callable[Concatenate[Finder, Cycle, P], T]) -> Callable[Concatenate[Traits, Cycle, P], T]:
    def trait(traits: Traits, cycle: Cycle, /, *args: P.args, **options: P.kwargs) -> T:
        key = find.__name__, traits.as_kept(cycle), *options.items()
        return traits.study.conclude(key, lambda tools: find(Finder(tools), cycle, *args, **options))

    return trait


class Traits:
    """`Finder` says what each one is."""

    def __init__(self, study: Study, cycles: list[Cycle]) -> None:
        self.study = study
        self._kept = {cycle: study.ledger.by_identity(cycle) for cycle in cycles}

    def as_kept(self, cycle: Cycle) -> Cycle:
        return self._kept.get(cycle) or self.study.ledger.by_identity(cycle)

    is_guarded = _concluded(Finder.is_guarded)
    is_open_ended = _concluded(Finder.is_open_ended)
    history = _concluded(Finder.history)
    image = _concluded(Finder.image)
    reasoning = _concluded(Finder.reasoning)
    side_effect = _concluded(Finder.side_effect)
    costs = _concluded(Finder.costs)
    checks_repeats = _concluded(Finder.checks_repeats)
    exposure = _concluded(Finder.exposure)
    inner_cycles = _concluded(Finder.inner_cycles)
    exhaustion = _concluded(Finder.exhaustion)
    abandonment = _concluded(Finder.abandonment)
    storm = _concluded(Finder.storm)
