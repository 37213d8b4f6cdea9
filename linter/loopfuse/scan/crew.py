"""Forked copies of this process that go through one analysis in step with it, and divide the costly parts.

A helper only saves time: whatever it fails to deliver, this process works out when it comes to need it.
"""

import mmap
import multiprocessing
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any
from zlib import crc32

from loopfuse.analyse import Project
from loopfuse.index.ledger import Conclusions, Errand, Ledger
from loopfuse.scan.cache import Pins

_MARKS = 2**24  # only reserved until they are used


class Crew:
    """A context manager. Each helper judges the cycles of a project that `start` makes, as this process will.

    They all meet at each call of the ledger's `divide`.
    """

    def __init__(self, size: int, ledger: Ledger, pins: Pins, start: Callable[[], Project]) -> None:
        self._size, self._ledger, self._pins, self._start = size, ledger, pins, start
        self._rank = 0
        self._processes: list[BaseProcess] = []
        self._others: dict[Connection, dict[int, int]] = {}  # with the numbers that their premises have here
        # No lock: two members that take one errand only reach the same conclusion twice.
        self._taken = mmap.mmap(-1, _MARKS)
        self._errands = 0

    def __enter__(self) -> None:
        self._ledger.divide = self._divide
        for rank in range(1, self._size):
            with suppress(OSError):
                near_end, far_end = multiprocessing.Pipe()
                self._others[near_end] = {}
                # The warning is of other threads, and ours only wait for this one.
                with far_end, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    process = multiprocessing.get_context("fork").Process(
                        target=self._help, args=(rank, far_end), daemon=True
                    )
                    process.start()
                    self._processes.append(process)

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()
        while self._others:
            self._others.popitem()[0].close()

    def _help(self, rank: int, leader: Connection) -> None:
        try:
            for inherited in self._others:
                inherited.close()
            self._rank, self._others = rank, {leader: {}}
            _ = self._start().cycles
        finally:
            os._exit(0)  # an error will come again in the leader, which reports it

    def _divide(self, errands: Sequence[Errand[Any]]) -> None:
        if len(errands) < 2 or not self._others:
            return
        first, self._errands = self._errands, self._errands + len(errands)
        known = len(self._ledger.conclusions)
        for at in self._order(errands):
            if not self._taken[mark := (first + at) % _MARKS]:
                self._taken[mark] = 1
                errands[at][1]()
        if self._rank:
            self._report(known)
        else:
            self._gather(known)

    def _order(self, errands: Sequence[Errand[Any]]) -> list[int]:
        """A member starts with its own files, so that few are parsed twice, and then takes the others' from the end."""
        is_own = [crc32(os.fsencode(path)) % self._size == self._rank for path, _ in errands]
        every = range(len(errands))
        return [at for at in every if is_own[at]] + [at for at in reversed(every) if not is_own[at]]

    def _report(self, known: int) -> None:
        [leader] = self._others
        leader.send((self._ledger.made_after(known), self._ledger.new_premises(), self._pins))
        self._ledger.offer(leader.recv())

    def _gather(self, known: int) -> None:
        made: dict[Connection | None, Conclusions] = {None: self._ledger.made_after(known)}
        for helper, numbers in list(self._others.items()):
            try:
                conclusions, premises, pins = helper.recv()
            except EOFError, OSError:
                del self._others[helper]
                continue
            made[helper] = conclusions
            self._pins |= pins
            self._ledger.offer(self._ledger.translated(conclusions, premises, numbers))
        for helper in self._others:
            with suppress(OSError):
                helper.send(
                    {key: each for maker, some in made.items() if maker is not helper for key, each in some.items()}
                )
