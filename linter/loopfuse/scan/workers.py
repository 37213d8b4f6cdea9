"""Runs tasks here or in worker processes, and survives a worker's death."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from loopfuse.discover.stack import run_deep

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

T = TypeVar("T")
R = TypeVar("R")

_MUCH_GARBAGE = 50_000  # objects


class Workers:
    """A context manager. Processes start with the first parallel `map`, and serve the later ones."""

    def __init__(self, jobs: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        self.jobs = min(jobs or min(cores, 16), 61)  # more gain nothing, and Windows allows no more than 61
        self.interrupted: list[Any] = []  # a task that was under way, for each time that a worker died
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> "Workers":
        # Trees are many small objects that all stay alive, so collecting while they are built doubles the time.
        self._collecting = gc.isenabled()
        gc.disable()
        if gc.get_freeze_count() > _MUCH_GARBAGE:  # from an earlier scan
            gc.unfreeze()
            gc.collect()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._pool and error:
            import multiprocessing

            for child in multiprocessing.active_children():
                child.terminate()
        self._stop()
        # Freeing a large analysis takes a fifth as long as making it, and the process is usually about to end.
        if gc.get_count()[0] > _MUCH_GARBAGE:
            gc.freeze()
        if self._collecting:
            gc.enable()

    def map(self, function: Callable[[T], R], tasks: Sequence[T], parallel: bool) -> Iterator[tuple[T, R | None]]:
        """Each task with its result, as it ends; None for a task that kills its worker. Give the largest first."""
        if not parallel or self.jobs == 1 or len(tasks) < 2:
            for task in reversed(tasks):  # what the last one leaves need not be freed
                yield task, _perform(function, task)
            return
        from concurrent.futures import BrokenExecutor, as_completed

        pool = self._start()
        unfinished = dict(enumerate(tasks))
        try:
            futures = {pool.submit(_perform, function, task): number for number, task in unfinished.items()}
            for future in as_completed(futures):
                if not isinstance(future.exception(), BrokenExecutor):
                    yield unfinished.pop(futures[future]), future.result()
        except BrokenExecutor:
            pass
        if unfinished:
            self._stop()
            self.interrupted.append(next(iter(unfinished.values())))
            for task in unfinished.values():
                yield task, self.alone(function, task)

    def alone(self, function: Callable[[T], R], task: T) -> R | None:
        """Run one task in a worker while no other runs, so that a death is known to be its doing."""
        from concurrent.futures import BrokenExecutor

        try:
            return self._start().submit(_perform, function, task).result()
        except BrokenExecutor:
            self._stop()
            return None

    def _start(self) -> "ProcessPoolExecutor":
        if not self._pool:
            import multiprocessing
            from concurrent.futures import ProcessPoolExecutor

            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._pool = ProcessPoolExecutor(self.jobs, context, _prepare)
        return self._pool

    def _stop(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


def _perform(function: Callable[[T], R], task: T) -> R:
    gc.collect(0)  # what the last task left
    return run_deep(function, task)


def _prepare() -> None:
    import multiprocessing
    import signal
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends the workers
    threading.Thread(target=follow_parent, daemon=True).start()
