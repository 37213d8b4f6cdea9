"""Shows how far a long scan has got."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loopfuse.report.terminal import is_terminal, width

_REDRAW_SECONDS = 0.1
_BAR = 24
_CLEAR = "\r\x1b[K"


@contextmanager
def progress_line() -> Iterator[Callable[[str, int, int], None] | None]:
    """A callback for the scan, in a terminal only. It starts no thread, since the scan forks."""
    drawn = 0.0

    def draw(stage: str, done: int, total: int) -> None:
        nonlocal drawn
        if time.monotonic() - drawn >= _REDRAW_SECONDS:
            drawn = time.monotonic()
            bar = "=" * (_BAR * done // max(total, 1))
            line = f"[{bar:{_BAR}}] {stage} {done:,}/{total:,}"
            print(_CLEAR + line[: width() - 1], end="", file=sys.stderr, flush=True)

    try:
        yield draw if is_terminal(sys.stderr) else None
    finally:
        if drawn:
            print(_CLEAR, end="", file=sys.stderr, flush=True)
