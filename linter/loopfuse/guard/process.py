"""What every copy of the guard in a process shares: the two exceptions, and which fuses cover the running code."""

from __future__ import annotations

import itertools
import logging
import sys
import threading
from contextvars import ContextVar
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .fuse import Fuse
    from .repeats import Action

    # Each fuse, with the depth that its recursion has reached. Never changed once made.
    Cover = dict[Fuse, int]

log = logging.getLogger("loopfuse")

# Copies call each other's fuses, so the number changes whenever an older copy could no longer do that.
_shared = vars(sys.modules.setdefault("_loopfuse_process_1", ModuleType("_loopfuse_process_1")))


def share(name: str, value: Any) -> Any:
    """Return the first value that any copy offered under this name."""
    return _shared.setdefault(name, value)


class Stop(BaseException):
    """Unwinds a guard's scope, past `except Exception`. The scope's edge turns it into `Halted`."""


class Halted(Exception):
    """A guard stopped the run."""

    def __init__(self, message: str, record: dict[str, Any]) -> None:
        super().__init__(message)
        self.record = record
        self.reason: str = record["reason"]
        self.status: str = record["status"]
        # The content that the record leaves out.
        self.result: Any = None
        self.state: dict[str, Any] = {}
        self.actions: list[Action] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.record)


if not TYPE_CHECKING:
    Stop = share("Stop", Stop)
    Halted = share("Halted", Halted)

lock: threading.RLock = share("lock", threading.RLock())
serials: itertools.count[int] = share("serials", itertools.count())
in_context: ContextVar[Cover | None] = share("in_context", ContextVar("loopfuse", default=None))
# A generator has no context of its own, so its fuses are tied to its frame: they cover what runs above that frame.
in_frame: dict[FrameType, Cover] = share("in_frame", {})
_said: set[str] = share("said", set())


def cover(*, inherited: bool = True) -> Cover:
    """Return the fuses over the running code. `inherited` adds those in whose scope this thread was started."""
    found = dict(in_context.get() or ())
    if inherited and not found:
        from_starter: Cover = getattr(threading.current_thread(), "_loopfuse_cover", {})
        found = {fuse: depth for fuse, depth in from_starter.items() if not fuse.closed}
    if in_frame:
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            if frame in in_frame:
                for fuse, depth in in_frame[frame].items():
                    found[fuse] = max(depth, found.get(fuse, 0))
            frame = frame.f_back
    return found


def binding(fuses: Cover) -> list[Fuse]:
    """Return those that still bind, innermost first. A tripped fuse outlives its scope, to stop stray tasks."""
    live = [fuse for fuse in fuses if not fuse.closed or fuse.cause or fuse.lingers]
    return sorted(live, key=lambda fuse: -fuse.serial) if len(live) > 1 else live


def running_loop() -> Any:
    asyncio = sys.modules.get("asyncio.events")
    return asyncio and asyncio._get_running_loop()


def say_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        log.warning("loopfuse: %s", message)


class Contained:
    """Logs an error in the guard's bookkeeping, or in a callback, so that it hides no halt and breaks no request."""

    def __init__(self, message: str, *, once: bool = False) -> None:
        self._message, self._once = message, once

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trail: object) -> bool:
        if not isinstance(error, Exception):
            return False
        message = f"{self._message} ({describe(error)})"
        if self._once:
            say_once(message)
        else:
            log.error("loopfuse: %s", message)
        return True


def describe(error: BaseException) -> str:
    """Name an error without its message, which may quote a prompt or a key."""
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
