"""The time and memory that a command takes."""

import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Command(NamedTuple):
    arguments: Sequence[str | Path]
    folder: Path
    prepare: Callable[[], object] = lambda: None  # before each run, and not timed

    def start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(self.arguments, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def finish(self, process: subprocess.Popen[bytes], timeout: float | None = None) -> None:
        _, errors = process.communicate(timeout=timeout)
        if process.returncode not in (0, 1):
            raise SystemExit(f"{' '.join(map(str, self.arguments))} failed in {self.folder}:\n{errors.decode()}")

    def seconds(self, runs: int) -> float:
        """The best wall time, since whatever else the machine does can only add to it."""
        times = []
        for _ in range(runs):
            self.prepare()
            started = time.perf_counter()
            self.finish(self.start())
            times.append(time.perf_counter() - started)
        return min(times)

    def megabytes(self) -> float:
        """The most memory that the command and its workers hold at once, counting shared pages once. Linux only."""
        self.prepare()
        process = self.start()
        peak = 0
        while True:
            peak = max(peak, _kilobytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                self.finish(process, timeout=0.02)
                return peak * 1024 / 1e6


def _kilobytes(process: int) -> int:
    with suppress(OSError, IndexError):  # it has just ended
        own = int(Path(f"/proc/{process}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return own + sum(_kilobytes(int(child)) for children in lists for child in children.read_text().split())
    return 0
