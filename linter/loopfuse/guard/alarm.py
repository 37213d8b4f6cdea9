"""Cuts short an await that outlasts its guard."""

from __future__ import annotations

import asyncio
import gc
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from types import FrameType

    from .fuse import Fuse

# How long a stop that was raised in another task or thread has to reach the scope by itself.
_GRACE = 2.0


class Alarm:
    def __init__(self, fuse: Fuse, generator_frame: FrameType | None) -> None:
        self._fuse = fuse
        self._frame = generator_frame
        self._loop = asyncio.get_running_loop()
        self._task = asyncio.current_task()
        self._timer: asyncio.TimerHandle | None = None
        self._cancelled: asyncio.Task[Any] | None = None
        self._set(fuse.next_look())

    def ring(self) -> None:
        """Look now. Safe from any thread."""
        self._set_soon(0)

    def tripped(self) -> None:
        with suppress(RuntimeError):
            if asyncio.current_task() is self._owner():
                # The stop is on its way, so only the deadline may cut the scope's own clean-up.
                self._set(min(max(self._fuse.seconds_left(), _GRACE), 1e9))
                return
        self._set_soon(_GRACE)

    def close(self) -> bool:
        """Return whether the task's cancellation, if any, is this alarm's alone."""
        self._set(None)
        task, self._cancelled = self._cancelled, None
        uncancel = getattr(task, "uncancel", lambda: 0)
        return task is not None and uncancel() == 0

    def _set_soon(self, delay: float) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._set, delay)

    def _set(self, delay: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        wanted = delay is not None and not self._fuse.closed and not self._cancelled
        self._timer = self._loop.call_later(delay or 0, self._look) if wanted else None

    def _look(self) -> None:
        cause = self._fuse.overdue()
        if not cause:
            self._set(self._fuse.next_look())
        elif task := self._owner():
            self._fuse.cause, self._fuse.quiet_until = cause, 0
            self._cancelled = task
            task.cancel()
        else:
            self._set(1)  # the generator is at a yield: its consumer is not ours to cancel

    def _owner(self) -> asyncio.Task[Any] | None:
        if self._frame is None:
            return self._task
        return next((task for task in asyncio.all_tasks(self._loop) if _awaits(task.get_coro(), self._frame)), None)


def _awaits(awaitable: Any, frame: FrameType) -> bool:
    while awaitable is not None:
        if hasattr(awaitable, "ag_frame"):
            if awaitable.ag_frame is frame:
                return True
            awaitable = awaitable.ag_await
        elif type(awaitable).__name__ in ("async_generator_asend", "async_generator_athrow", "anext_awaitable"):
            awaitable = gc.get_referents(awaitable)[0]  # these do not expose the generator that they drive
        else:
            awaitable = getattr(awaitable, "cr_await", None)
    return False


class _Errand(asyncio.Task):  # type: ignore[type-arg]
    """A task that survives the cancellation which `asyncio.run` sends as it ends, and so is waited for."""

    spared = False

    def cancel(self, msg: Any = None) -> bool:
        spared, self.spared = self.spared, True
        return spared and super().cancel(msg)


_errands: set[_Errand] = set()


def finish_later(work: Awaitable[object], again: Callable[[], Any]) -> None:
    async def see_through() -> None:
        try:
            await work
        except (Exception, asyncio.CancelledError):
            if not errand.spared:
                raise
            await again()  # the tasks that it had started, such as one to connect, were not spared

    errand = _Errand(see_through())
    _errands.add(errand)
    errand.add_done_callback(_errands.discard)
