"""The second task: from a group's summaries to what the rules, or another reader of the analysis, make of it."""

import os
import warnings
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple
lazy from traceback import walk_tb

from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
from loopfuse.scan.cache import Earlier, Pins, stated_versions
from loopfuse.scan.packing import pack, unpack
from loopfuse.scan.records import Carried, Record
from loopfuse.scan.result import Failure
lazy from loopfuse.analyse import Project
lazy from loopfuse.discover.versions import resolve
lazy from loopfuse.index import Summary, may_reach_a_model
lazy from loopfuse.index.ledger import Ledger
lazy from loopfuse.scan.crew import Crew
lazy from loopfuse.scan.rules import selected_rules

Reader = Callable[["Project"], Iterable[Any]]

MAX_FAILURES = 5  # in one group; each costs another analysis of it


class Group(NamedTuple):
    summaries: dict[str, bytes]  # packed
    earlier: Earlier | None = None
    is_kept: bool = False  # whether the cache wants its record
    cores: int = 1


class Analysed(NamedTuple):
    values: bytes  # a packed list
    pins: Pins
    failures: list[Failure]
    record: Record | None = None


def load(settings: Settings) -> None:
    """Import the analysis and the rules, once for all the workers that will be forked."""
    import_module("loopfuse.analyse")
    import_module("loopfuse.scan.rules").selected_rules(settings)


def analyse(reader: Reader, settings: Settings, group: Group) -> Analysed:
    summaries = {path: Summary(*unpack(summary)) for path, summary in group.summaries.items()}
    return analyse_summaries(reader, settings, summaries, group.earlier, group.is_kept, group.cores)


def analyse_summaries(
    reader: Reader,
    settings: Settings,
    summaries: dict[str, Summary],
    before: Earlier | None,
    is_kept: bool,
    cores: int = 1,
) -> Analysed:
    """After an error, keep what was found and go again without the file that caused it."""
    earlier = None if before is None else before.carried
    versions = _Versions(before.pins if before else {})
    values: list[Any] = []
    failures: list[Failure] = []
    record = None
    while summaries and (settings.model_calls or may_reach_a_model(summaries.values())):
        try:
            ledger = _ledger(None if failures else earlier)
            start = partial(Project, list(summaries.values()), settings, versions.pinned, ledger)
            crew = Crew(cores, ledger, versions.read, start) if cores > 1 and not failures else nullcontext()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="<unknown>")  # what `ast.parse` calls the checked code
                with crew:
                    values.extend(reader(start()))
            if is_kept:
                identities = earlier.record.identities if earlier else {}
                record = Record(pack(ledger.all_premises()), pack(ledger.conclusions), identities)
            break
        except Exception as error:
            culprit = _culprit(error, summaries)
            if culprit is None or len(failures) == MAX_FAILURES:
                failures.append(Failure.of(culprit or next(iter(summaries)), error).among(len(summaries)))
                break
            failures.append(Failure.of(culprit, error))
            del summaries[culprit]
    return Analysed(pack(values), versions.read, failures, record)


def _ledger(earlier: Carried | None) -> Ledger:
    if not earlier:
        return Ledger()
    conclusions = unpack(earlier.record.conclusions).items()
    standing = {key: each for key, each in conclusions if earlier.broken.isdisjoint(each[1])}
    return Ledger(standing, unpack(earlier.record.premises), earlier.record.identities)


def run_rules(project: Project) -> Iterator[Finding]:
    """One rule's error does not stop the others."""
    errors = []
    for rule in selected_rules(project.settings):
        try:
            yield from rule.check(project) if rule.check else ()
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]


class _Versions:
    """The versions of the libraries that each source uses, with a record of the files that said so."""

    def __init__(self, earlier: Pins) -> None:
        self.read = dict(earlier)  # the conclusions that are kept will not ask again
        self._known: dict[str, dict[str, str]] = {}

    def pinned(self, path: str) -> dict[str, str]:
        folder = os.path.dirname(path)
        if folder not in self._known:
            stated, self.read[path] = stated_versions(path)
            self._known[folder] = resolve(stated)
        return self._known[folder]


def _culprit(error: Exception, paths: Container[object]) -> str | None:
    """The file that the innermost call had in hand, as a module, function, cycle or place."""
    for frame, _ in reversed(list(walk_tb(error.__traceback__))):
        if frame.f_globals is globals():
            continue
        for value in frame.f_locals.values():
            with suppress(Exception):
                for holder in (value, getattr(value, "place", None), getattr(value, "module", None)):
                    if (path := getattr(holder, "path", None)) in paths:
                        return str(path)
    return None
