"""The second task: from a group's summaries to what the rules, or another reader of the analysis, make of it."""

import os
import warnings
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
from loopfuse.scan.cache import Pins, stated_versions
from loopfuse.scan.packing import pack, unpack
from loopfuse.scan.result import Failure

if TYPE_CHECKING:
    from loopfuse.analyse import Project

Reader = Callable[["Project"], Iterable[Any]]
Group = dict[str, bytes]  # each file's packed summary

MAX_FAILURES = 5  # in one group; each costs another analysis of it


class Analysed(NamedTuple):
    values: bytes  # a packed list
    pins: Pins
    failures: list[Failure]
    record: bytes = b""  # what the analysis read of the files, packed; empty if they needed none


def analyse(reader: Reader, settings: Settings, group: Group) -> Analysed:
    """After an error, keep what was found and go again without the file that caused it."""
    from loopfuse.index import Summary, may_reach_a_model

    summaries = {path: Summary(*unpack(summary)) for path, summary in group.items()}
    versions = _Versions()
    values: list[Any] = []
    failures: list[Failure] = []
    record = b""
    while summaries and (settings.model_calls or may_reach_a_model(summaries.values())):
        try:
            from loopfuse.analyse import Project

            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="<unknown>")  # what `ast.parse` calls the checked code
                project = Project(list(summaries.values()), settings, versions.pinned)
                values.extend(reader(project))
            record = pack(project.tools.codebase.searches.record())
            break
        except Exception as error:
            culprit = _culprit(error, summaries)
            if culprit is None or len(failures) == MAX_FAILURES:
                failures.append(Failure.of(culprit or next(iter(summaries)), error).among(len(summaries)))
                break
            failures.append(Failure.of(culprit, error))
            del summaries[culprit]
    return Analysed(pack(values), versions.read, failures, record)


def run_rules(project: "Project") -> Iterator[Finding]:
    """One rule's error does not stop the others."""
    from loopfuse.scan.rules import selected_rules

    errors = []
    for rule in selected_rules(project.settings):
        try:
            yield from rule.check(project) if rule.check else ()
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]


class _Versions:
    """`pinned`, with a record of what it read."""

    def __init__(self) -> None:
        self.read: Pins = {}
        self._known: dict[str, dict[str, str]] = {}

    def pinned(self, path: str) -> dict[str, str]:
        from loopfuse.discover.versions import resolve

        folder = os.path.dirname(path)
        if folder not in self._known:
            stated, self.read[path] = stated_versions(path)
            self._known[folder] = resolve(stated)
        return self._known[folder]


def _culprit(error: Exception, paths: Container[object]) -> str | None:
    """The file that the innermost call had in hand, as a module, function, cycle or place."""
    from traceback import walk_tb

    for frame, _ in reversed(list(walk_tb(error.__traceback__))):
        if frame.f_globals is globals():
            continue
        for value in frame.f_locals.values():
            with suppress(Exception):
                for holder in (value, getattr(value, "place", None), getattr(value, "module", None)):
                    if (path := getattr(holder, "path", None)) in paths:
                        return str(path)
    return None
