"""Discover, index, group, analyse: each step takes what it can from the cache, and shares the rest among workers."""

import os
import pickle
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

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
from loopfuse.scan.workers import FORKS, Workers
lazy from loopfuse.analyse import Project
lazy from loopfuse.index import connected
lazy from loopfuse.scan.onepass import likely_imports, one_pass

Progress = Callable[[str, int, int], None]  # the stage, and how many of how many files are done

_WORTH_WORKERS = 600_000  # bytes of source: less is done before they would have started
_BATCH_BYTES = 150_000
_MOST_HELD = 10_000_000  # bytes of source whose trees one process keeps; they take about 30 times as much
_MOST_CORES = 4  # for one group; each repeats some of the work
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
        run = _Run(paths, settings, workers, cache, stdin, progress, run_rules, is_kept=cache)
        findings: list[Finding] = []
        stale = []
        for group in run.groups():
            if isinstance(kept := run.cache.findings(group), bytes):
                findings += unpack(kept)
            else:
                stale.append(run.task(group, kept))
        for group, analysed in run.analyse(stale):
            findings += unpack(analysed.values)
            if not analysed.failures:
                run.cache.keep_findings(group, analysed.pins, analysed.values, analysed.record)
        return run.finish(findings)


def survey[T](
    paths: Iterable[str | Path],
    settings: Settings,
    task: Callable[[Project], T],
    *,
    jobs: int | None = None,
    cache: bool = True,
    stdin: bytes | None = None,
    progress: Progress | None = None,
) -> tuple[ScanResult, list[T]]:
    """Like `scan`, but call `task` on each group in place of the rules. It and its result must pickle."""
    with Workers(jobs) as workers:
        run = _Run(paths, settings, workers, cache, stdin, progress, partial(_once, task), is_kept=False)
        results = sorted(run.analyse([run.task(group) for group in run.groups()]), key=lambda result: result[0])
        return run.finish([]), [value for _, analysed in results for value in pickle.loads(analysed.values)]


def _once[T](task: Callable[[Project], T], project: Project) -> list[T]:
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
        reader: Reader,
        is_kept: bool,
    ) -> None:
        self.reader, self.is_kept = reader, is_kept
        self.settings = settings
        self.workers = workers
        self.progress = progress or _silent
        self.files = find_files(paths, settings, stdin)
        self.checked = set(self.files.checked)
        self.piped = {} if stdin is None else dict.fromkeys(self.checked, stdin)
        self.cache = Cache(self.files, settings, cache)
        self.indexed: dict[str, Indexed] = {}
        self.sizes: dict[str, int] = {}
        self.failures: list[Failure] = []
        self.under_way: list[str] = []  # a file of each task whose worker died
        self.analysed: dict[tuple[str, ...], Analysed] = {}  # on a guess

    def groups(self) -> Groups:
        """Index every file in view, and give the groups that hold a checked one."""
        stale = [path for path in self.files.in_view if not self.recall(path)]
        if stale and self.cache.is_empty:
            stale = self.first_scan(stale)
        large = self.size(stale) > _WORTH_WORKERS
        in_workers = large and self.workers.jobs > 1
        for batch, results in self.share(index_batch, self.batches(stale), in_workers, lambda batch: batch[0][0]):
            for at, (path, _) in enumerate(batch):
                found = results[at : at + 1] if results else self.workers.alone(index_batch, batch[at : at + 1])
                self.take(path, found[0] if found else Failure(path, _DIED))
            if large:
                self.progress("Reading", len(self.indexed), len(self.files.in_view))
        return [group for group in self.cache.groups(self.indexed, self.connect) if not self.checked.isdisjoint(group)]

    def take(self, path: str, result: Indexed | Failure) -> None:
        if isinstance(result, Failure):
            self.failures.append(result)
        else:
            self.indexed[path] = result

    def first_scan(self, paths: list[str]) -> list[str]:
        """Index and analyse each likely group in one pass, if that keeps the workers busy. Gives the files left."""
        groups = connected({path: likely_imports(self.content(path)) for path in paths})
        groups.sort(key=self.size, reverse=True)
        total, largest = self.size(paths), self.size(groups[0])
        if total > _WORTH_WORKERS and largest > min(total // self.workers.jobs, _MOST_HELD):
            return paths
        if large := total - largest > _WORTH_WORKERS:
            load(self.settings)
        progress = self.progress if total > _WORTH_WORKERS else _silent
        progress("Analysing", 0, len(paths))
        tasks = [(self.batch(group), self.checked.intersection(group)) for group in groups]
        left = set(paths)
        function = partial(one_pass, self.reader, self.settings, self.is_kept)
        for _, passed in self.share(function, tasks, large, lambda task: task[0][0][0]):
            if passed:
                self.analysed |= passed.analysed
                left.difference_update(passed.indexed)
                for path, result in passed.indexed.items():
                    self.take(path, result)
                progress("Analysing", len(paths) - len(left), len(paths))
        return sorted(left)

    def content(self, path: str) -> bytes:
        with suppress(Unreadable):
            return self.piped[path] if path in self.piped else read_bytes(path)
        return b""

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

    def batch(self, paths: Iterable[str]) -> Batch:
        return [(path, self.piped.get(path)) for path in paths]

    def batches(self, paths: list[str]) -> list[Batch]:
        batches: list[Batch] = []
        room = 0
        for path in sorted(paths, key=self.sizes.__getitem__, reverse=True):
            if room <= 0:
                batches.append([])
                room = _BATCH_BYTES
            batches[-1] += self.batch([path])
            room -= self.sizes[path] + 500  # an empty file is not free
        return batches

    def connect(self) -> Groups:
        return connected({path: unpack(indexed.imports) for path, indexed in self.indexed.items() if indexed.summary})

    def task(self, paths: list[str], earlier: Earlier | None = None) -> Group:
        return Group({path: self.indexed[path].summary for path in paths}, earlier, self.is_kept)

    def analyse(self, groups: list[Group]) -> Iterator[tuple[list[str], Analysed]]:
        tasks = []
        for group in sorted(groups, key=self.work, reverse=True):
            if known := self.analysed.get(tuple(group.summaries)):
                self.failures += known.failures
                yield list(group.summaries), known
            else:
                tasks.append(group)
        function = partial(analyse, self.reader, self.settings)
        sizes = list(map(self.work, tasks))
        all_work = sum(sizes)
        progress = self.progress if all_work > _WORTH_WORKERS else _silent
        done, total = 0, sum(len(task.summaries) for task in tasks)
        progress("Analysing", done, total)
        tasks = [task._replace(cores=self.cores(task, all_work)) for task in tasks]
        # The largest takes as long in a worker as here.
        if large := all_work - max(sizes, default=0) > _WORTH_WORKERS:
            load(self.settings)
        for task, result in self.share(function, tasks, large, lambda task: next(iter(task.summaries))):
            result = result or self.without_killers(function, task)
            self.failures += result.failures
            done += len(task.summaries)
            progress("Analysing", done, total)
            yield list(task.summaries), result

    def work(self, group: Group) -> int:
        return self.size(group.summaries) // (_SAVED_BY_A_RECORD if group.earlier else 1)

    def cores(self, group: Group, total: int) -> int:
        """A large group's share of the jobs."""
        if not FORKS or group.earlier or self.work(group) <= _WORTH_WORKERS:
            return 1
        return min(round(self.workers.jobs * self.work(group) / total), _MOST_CORES)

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

    def share[T, R](
        self, function: Callable[[T], R], tasks: Sequence[T], in_workers: bool, first_path: Callable[[T], str]
    ) -> Iterator[tuple[T, R | None]]:
        earlier = len(self.workers.interrupted)
        yield from self.workers.map(function, tasks, in_workers)
        self.under_way += map(first_path, self.workers.interrupted[earlier:])

    def finish(self, findings: list[Finding]) -> ScanResult:
        # A death that did not come again is still no clean run.
        if self.under_way and not any(failure.message.startswith(_DIED) for failure in self.failures):
            self.failures.append(Failure(self.under_way[0], f"{_DIED}; the findings come from a second try"))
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
