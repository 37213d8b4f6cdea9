"""Hooks that follow a guard's work into other threads and tasks, and notice when it waits for a person."""

from __future__ import annotations

import builtins
import sys
from contextlib import contextmanager
from threading import get_ident
from typing import TYPE_CHECKING, Any

from .fuse import paused
from .patching import wrap
from .process import Stop, binding, cover, in_context, in_frame

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_POOLS = ("concurrent.", "multiprocessing.", "anyio.", "trio.")


@contextmanager
def waiting() -> Iterator[None]:
    """Stop the clocks of every guard round this code, while it waits for a person."""
    fuses = binding(cover())
    # A generator that has yielded to this code is waiting too.
    suspended = {fuse for covered in list(in_frame.values()) for fuse in covered if fuse.thread == get_ident()}
    with paused(list({*fuses, *suspended})):
        yield


def _carry(function: Callable[..., Any], *, stop_as_error: bool = False) -> Callable[..., Any]:
    covered = cover()
    if not binding(covered):
        return function

    def carried(*args: Any, **options: Any) -> Any:
        frame = sys._getframe()  # not the context, which `asyncio.to_thread` replaces with its own
        in_frame[frame] = covered
        try:
            return function(*args, **options)
        except Stop as stop:
            if stop_as_error:
                raise RuntimeError(str(stop)) from stop
            raise
        finally:
            del in_frame[frame], frame

    return carried


def hook_executor(module: Any) -> None:
    @wrap(module.ThreadPoolExecutor, "submit")
    def submit(original: Any, pool: Any, function: Any, /, *args: Any, **options: Any) -> Any:
        return original(pool, _carry(function), *args, **options)


def hook_anyio(module: Any) -> None:
    @wrap(module, "run_sync")
    async def run_sync(original: Any, func: Any, *args: Any, **options: Any) -> Any:
        return await original(_carry(func), *args, **options)


def hook_thread_pool(module: Any) -> None:
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):

        @wrap(module.ThreadPool, name)
        def submit(original: Any, pool: Any, func: Any, *args: Any, **options: Any) -> Any:
            # A BaseException would kill this pool's worker, and leave the caller waiting for ever.
            return original(pool, _carry(func, stop_as_error=True), *args, **options)


def hook_threading(module: Any) -> None:
    @wrap(module.Thread, "start")
    def start(original: Any, thread: Any) -> Any:
        # A pool's worker belongs to no run: each of its jobs is carried instead.
        if (covered := cover()) and not sys._getframe(2).f_globals.get("__name__", "").startswith(_POOLS):
            thread._loopfuse_cover = covered
        return original(thread)


def _hook_tasks(loop_class: Any) -> None:
    @wrap(loop_class, "create_task")
    def create_task(original: Any, *args: Any, **options: Any) -> Any:
        if not in_frame:
            return original(*args, **options)
        token = in_context.set(cover(inherited=False))  # a task inherits the context, but not the frames
        try:
            return original(*args, **options)
        finally:
            in_context.reset(token)


def hook_input() -> None:
    """Called for each guard, since notebooks and tests put an `input` of their own in place, and take it away."""
    if hasattr(builtins.input, "stops_the_clocks"):
        return

    @wrap(builtins, "input")
    def read(original: Any, *args: Any, **options: Any) -> Any:
        with waiting():
            line = original(*args, **options)
        for fuse in binding(cover()):
            if fuse.options.get("per_turn"):
                fuse.renew()
        return line

    vars(builtins.input)["stops_the_clocks"] = True


HOOKS: dict[str, Callable[[Any], None]] = {
    "threading": hook_threading,
    "concurrent.futures.thread": hook_executor,
    "multiprocessing.pool": hook_thread_pool,
    "anyio.to_thread": hook_anyio,
    "asyncio.base_events": lambda module: _hook_tasks(module.BaseEventLoop),
    "uvloop": lambda module: _hook_tasks(module.Loop),
}
