"""Discover, index, group, analyse: each step takes what it can from the cache, and shares the rest among workers."""

import os
import pickle
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from loopfuse.discover.files import find_files
from loopfuse.discover.sources import Unreadable, read_bytes
from loopfuse.model.findings import Finding
from loopfuse.model.places import Place
from loopfuse.model.settings import Settings
from loopfuse.scan.analysing import MAX_FAILURES, Analysed, Group, Reader, analyse, load, run_rules
from loopfuse.scan.cache import Cache, Earlier, Groups
from loopfuse.scan.indexing import Batch, Indexed, index_batch
from loopfuse.scan.packing import pack, unpack
from loopfuse.scan.result import Failure, ScanResult
from loopfuse.scan.store import digest
from loopfuse.scan.workers import Workers

if TYPE_CHECKING:
    from loopfuse.analyse import Project

T = TypeVar("T")
Progress = Callable[[str, int, int], None]  # the stage, and how many of how many files are done

_WORTH_WORKERS = 600_000  # bytes of source: less is done before they would have started
_BATCH_BYTES = 150_000
_SAVED_BY_A_RECORD = 8  # times, roughly
_DIED = "the worker process died, perhaps for lack of memory"


def scan(
    paths: Iterable[str | Path],
    settings: Settings,
    *,
    jobs: int | None = None,
    cache: bool = True,
    stdin: bytes | None = None,
    progress: Progress | None = None,
) -> ScanResult:
    """Run the selected rules on files and folders. `stdin` is the content of the one path given."""
    with Workers(jobs) as workers:
        run = _Run(paths, settings, workers, cache, stdin, progress)
        findings: list[Finding] = []
        stale = []
        for group in run.groups():
            if isinstance(kept := run.cache.findings(group), bytes):
                findings += unpack(kept)
            else:
                stale.append(run.task(group, kept, run.cache.is_enabled))
        for group, analysed in run.analyse(stale, run_rules):
            findings += unpack(analysed.values)
            if not analysed.failures:
                run.cache.keep_findings(group, analysed.pins, analysed.values, analysed.record)
        return run.finish(findings)


def survey(
    paths: Iterable[str | Path],
    settings: Settings,
    task: Callable[["Project"], T],
    *,
    jobs: int | None = None,
    cache: bool = True,
    stdin: bytes | None = None,
    progress: Progress | None = None,
) -> tuple[ScanResult, list[T]]:
    """Like `scan`, but call `task` on each group in place of the rules. It and its result must pickle."""
    with Workers(jobs) as workers:
        run = _Run(paths, settings, workers, cache, stdin, progress)
        groups = [run.task(group, None, is_kept=False) for group in run.groups()]
        results = sorted(run.analyse(groups, partial(_once, task)), key=lambda result: result[0])
        return run.finish([]), [value for _, analysed in results for value in pickle.loads(analysed.values)]


def _once(task: Callable[["Project"], T], project: "Project") -> list[T]:
    return [task(project)]


def _silent(stage: str, done: int, total: int) -> None:
    pass


class _Run:
    def __init__(
        self,
        paths: Iterable[str | Path],
        settings: Settings,
        workers: Workers,
        cache: bool,
        stdin: bytes | None,
        progress: Progress | None,
    ) -> None:
        self.settings = settings
        self.workers = workers
        self.progress = progress or _silent
        self.files = find_files(paths, settings, stdin)
        self.checked = set(self.files.checked)
        self.piped = {} if stdin is None else dict.fromkeys(self.checked, stdin)
        self.cache = Cache(self.files.in_view, settings, cache)
        self.indexed: dict[str, Indexed] = {}
        self.sizes: dict[str, int] = {}
        self.failures: list[Failure] = []

    def groups(self) -> Groups:
        """Index every file in view, and give the groups that hold a checked one."""
        stale = [path for path in self.files.in_view if not self.recall(path)]
        large = self.size(stale) > _WORTH_WORKERS
        for batch, results in self.workers.map(index_batch, self.batches(stale), large and self.workers.jobs > 1):
            for at, (path, _) in enumerate(batch):
                found = results[at : at + 1] if results else self.workers.alone(index_batch, batch[at : at + 1])
                result = found[0] if found else Failure(path, _DIED)
                if isinstance(result, Failure):
                    self.failures.append(result)
                else:
                    self.indexed[path] = result
            if large:
                self.progress("Reading", len(self.indexed), len(self.files.in_view))
        self.own_up([batch[0][0] for batch in self.workers.interrupted])
        return [group for group in self.cache.groups(self.indexed, self.connect) if not self.checked.isdisjoint(group)]

    def recall(self, path: str) -> bool:
        self.sizes[path] = 0
        with suppress(Unreadable, OSError):
            if known := self.cache.indexed(path):
                data = self.piped[path] if path in self.piped else read_bytes(path)
                self.sizes[path] = len(data)
                if digest(data) == known.digest:
                    self.indexed[path] = known
            else:
                self.sizes[path] = os.path.getsize(path)
        return path in self.indexed

    def size(self, paths: Iterable[str]) -> int:
        return sum(self.sizes[path] for path in paths)

    def batches(self, paths: list[str]) -> list[Batch]:
        batches: list[Batch] = []
        room = 0
        for path in sorted(paths, key=self.sizes.__getitem__, reverse=True):
            if room <= 0:
                batches.append([])
                room = _BATCH_BYTES
            batches[-1].append((path, self.piped.get(path)))
            room -= self.sizes[path] + 500  # an empty file is not free
        return batches

    def connect(self) -> Groups:
        from loopfuse.index import Summary, connected

        empty = Summary._make([None] * len(Summary._fields))  # so that `connected` can come to depend on nothing else
        files = sorted((path, indexed.imports) for path, indexed in self.indexed.items() if indexed.summary)
        summaries = [empty._replace(path=path, imports=unpack(imports)) for path, imports in files]
        return [sorted(summary.path for summary in group) for group in connected(summaries)]

    def task(self, paths: list[str], earlier: Earlier | None, is_kept: bool) -> Group:
        return Group({path: self.indexed[path].summary for path in paths}, earlier, is_kept)

    def analyse(self, groups: list[Group], reader: Reader) -> Iterator[tuple[list[str], Analysed]]:
        tasks = sorted(groups, key=self.work, reverse=True)
        function = partial(analyse, reader, self.settings)
        sizes = list(map(self.work, tasks))
        progress = self.progress if sum(sizes) > _WORTH_WORKERS else _silent
        done, total = 0, sum(len(task.summaries) for task in tasks)
        progress("Analysing", done, total)
        # The largest takes as long in a worker as here.
        if large := sum(sizes) - max(sizes, default=0) > _WORTH_WORKERS:
            load(self.settings)
        for task, result in self.workers.map(function, tasks, large):
            result = result or self.without_killers(function, task)
            self.failures += result.failures
            done += len(task.summaries)
            progress("Analysing", done, total)
            yield list(task.summaries), result
        self.own_up([next(iter(task.summaries)) for task in self.workers.interrupted])

    def work(self, group: Group) -> int:
        return self.size(group.summaries) // (_SAVED_BY_A_RECORD if group.earlier else 1)

    def without_killers(self, function: Callable[[Group], Analysed], group: Group) -> Analysed:
        """Analyse a group that killed its worker, after finding by bisection which files make it do so."""

        def attempt(files: list[tuple[str, bytes]]) -> Analysed | None:
            return self.workers.alone(function, Group(dict(files)))

        files = list(group.summaries.items())
        failures: list[Failure] = []
        while files and len(failures) < MAX_FAILURES:
            counts = range(1, len(files))
            at = bisect_left(counts, True, key=lambda count: not attempt(files[:count]))
            failures.append(Failure(files.pop(at)[0], _DIED))
            if result := attempt(files):
                return result._replace(failures=failures + result.failures)
        return Analysed(pack([]), {}, [*failures[:-1], failures[-1].among(len(files) + 1)])

    def own_up(self, under_way: Sequence[str]) -> None:
        """A death that did not come again is still no clean run."""
        if under_way and not any(failure.message.startswith(_DIED) for failure in self.failures):
            self.failures.append(Failure(under_way[0], f"{_DIED}; the findings come from a second try"))
        self.workers.interrupted.clear()

    def finish(self, findings: list[Finding]) -> ScanResult:
        self.cache.save()
        findings = [finding for finding in findings if self.concerns_checked(finding)]
        if self.settings.enables("unreadable-file"):
            problems = ((path, self.indexed[path].problem) for path in self.checked if path in self.indexed)
            findings += [_unreadable(path, *problem) for path, problem in problems if problem]
        return ScanResult(
            findings=tuple(sorted(set(findings), key=lambda one: (one.place, one.rule, one.message, repr(one)))),
            checked=self.files.checked,
            skipped=self.files.skipped,
            failures=tuple(sorted(self.failures)),
            directives={path: indexed.directives for path, indexed in self.indexed.items() if indexed.directives},
            piped=self.piped,
        )

    def concerns_checked(self, finding: Finding) -> bool:
        places = (finding.place, finding.site, *(note.place for note in finding.related))
        return any(place and place.path in self.checked for place in places)


def _unreadable(path: str, cause: str, line: int, column: int) -> Finding:
    kind = "folder" if path.endswith("/") else "file"
    return Finding(
        "unreadable-file",
        "error",
        Place(path, line, column),
        f"This {kind} was not checked: {cause}.",
        advice=f"Mend the {kind}, or add it to `exclude` in [tool.loopfuse].",
    )
