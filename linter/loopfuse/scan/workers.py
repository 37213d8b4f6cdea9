"""Runs tasks here or in worker processes, and survives a worker's death.

Freeing an analysis takes a fifth as long as making it. So a worker frees nothing: once it holds enough, it ends and
another starts. The standard library's pools cannot replace a forked worker and also notice one that dies.
"""

import gc
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any
lazy import multiprocessing
lazy import signal
lazy from multiprocessing.connection import Connection, wait
lazy from multiprocessing.process import BaseProcess

from loopfuse.discover.stack import run_deep

FORKS = sys.platform == "linux"
_MUCH_GARBAGE = 50_000  # objects
_WORKERS_FILL = 750_000 if FORKS else 1_500_000  # objects; a worker that is spawned is dearer to replace


class Workers:
    """A context manager."""

    def __init__(self, jobs: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        self.jobs = min(jobs or min(cores, 16), 61)  # more gain nothing, and Windows allows no more than 61
        self.interrupted: list[Any] = []  # the tasks that were under way when their workers died
        self._processes: list[BaseProcess] = []
        self._idle: list[Connection] = []

    def __enter__(self) -> Workers:
        # Trees are many small objects that all stay alive, so collecting while they are built doubles the time.
        self._collecting = gc.isenabled()
        gc.disable()
        if gc.get_freeze_count() > _MUCH_GARBAGE:  # from an earlier scan
            gc.unfreeze()
            gc.collect()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        if gc.get_count()[0] > _MUCH_GARBAGE:  # the process is usually about to end
            gc.freeze()
        if self._collecting:
            gc.enable()

    def map[T, R](
        self, function: Callable[[T], R], tasks: Sequence[T], in_workers: bool
    ) -> Iterator[tuple[T, R | None]]:
        """Each task with its result, as it ends; None for a task that kills its worker. Give the largest first."""
        if (not in_workers or len(tasks) < 2) and not self.interrupted:  # what killed one could kill this process
            for task in reversed(tasks):  # what the last one leaves need not be freed
                gc.collect(0)
                yield task, run_deep(function, task)
            return
        if FORKS:
            self._stop()  # a new worker inherits its first task, and what has been imported since
        fatal = []
        for task, result in self._share(function, tasks):
            if result is None:
                fatal.append(task)
            else:
                yield task, result
        self.interrupted += fatal
        yield from ((task, self.alone(function, task)) for task in fatal)

    def alone[T, R](self, function: Callable[[T], R], task: T) -> R | None:
        """Run one task in a new worker while no other runs, so that a death is known to be its doing."""
        self._stop()
        return next(self._share(function, [task]))[1]

    def _share[T, R](self, function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[tuple[T, R | None]]:
        waiting = deque(tasks)
        busy: dict[Any, T] = {}
        ended: list[tuple[T, R | None]] = []
        while True:
            while waiting and len(busy) < self.jobs:
                task = waiting.popleft()
                busy[self._hand_out(function, task)] = task
            yield from ended
            if not busy:
                return
            ended = [(busy.pop(worker), self._receive(worker)) for worker in wait(busy)]

    def _hand_out[T, R](self, function: Callable[[T], R], task: T) -> Connection:
        if self._idle:
            worker = self._idle.pop()
            with suppress(OSError):  # its death shows when its result is awaited
                worker.send((function, task))
            return worker
        context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
        worker, far_end = multiprocessing.Pipe()
        self._processes.append(context.Process(target=_serve, args=(far_end, function, task)))
        self._processes[-1].start()
        far_end.close()
        return worker

    def _receive(self, worker: Any) -> Any:
        try:
            result, error, goes_on = worker.recv()
        except EOFError, OSError:
            result, error, goes_on = None, None, False
        if goes_on:
            self._idle.append(worker)
        else:
            worker.close()
        if error:
            raise error
        return result

    def _stop(self) -> None:
        for process in self._processes:
            process.kill()
        while self._processes:
            self._processes.pop().join()
        while self._idle:
            self._idle.pop().close()


def _serve(parent: Connection, function: Callable[[Any], Any], task: Any) -> None:
    def follow_parent() -> None:
        if process := multiprocessing.parent_process():
            process.join()
            os._exit(1)

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends the workers
    threading.Thread(target=follow_parent, daemon=True).start()
    fill = gc.get_count()[0] + _WORKERS_FILL
    with suppress(EOFError, OSError):
        while True:
            result = error = None
            try:
                result = run_deep(function, task)
            except Exception as raised:
                error = raised
            goes_on = gc.get_count()[0] < fill
            parent.send((result, error, goes_on))
            if not goes_on:
                break
            function, task = parent.recv()
    os._exit(0)
