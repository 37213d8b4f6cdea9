"""A scope's edges: where a fuse starts to cover code, and where its stop becomes `Halted`."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import clients, handoffs, records
from .fuse import Fuse
from .patching import COROUTINE_FLAG, install
from .process import (
    Contained,
    Halted,
    Stop,
    binding,
    cover,
    in_context,
    in_frame,
    running_loop,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from types import FrameType

    from .limits import Options

    # Sees a callback's awaitable through. Gives True when it has finished, and None when it has only been started.
    Settle = Callable[[Any, Callable[[], Any]], Coroutine[Any, Any, "bool | None"]]

_ASYNC_GENERATOR_FLAG = 0x200
_GENERATOR_FLAGS = 0x20 | _ASYNC_GENERATOR_FLAG
_HOOKS = {**clients.HOOKS, **handoffs.HOOKS}


class Scope:
    """One entry into a guard. The levels of a recursion are scopes that share the outermost one's fuse."""

    def __init__(self, name: str, kind: str, limits: dict[str, Any], options: Options, frame: FrameType) -> None:
        install(_HOOKS)
        handoffs.hook_input()
        covered = cover()
        parents = binding(covered)
        cycle = [fuse for fuse in covered if kind == fuse.kind == "recursion" and fuse.name == name]
        depth = 1 + max((covered[fuse] for fuse in cycle), default=0)
        joined = next((fuse for fuse in cycle if fuse in parents), None)
        for parent in parents[:1]:
            if name in parent.halted_children:  # a restart
                parent.check_children()
            parent.check()
        self._owns = joined is None
        self.fuse = fuse = joined or Fuse(name, kind, limits, options, parents)
        self.frame = frame
        self._in_generator = bool(frame.f_code.co_flags & _GENERATOR_FLAGS)
        self._cover = {**{parent: covered[parent] for parent in parents}, fuse: depth}
        if self._in_generator:
            self._displaced = in_frame.get(self.frame)
            in_frame[self.frame] = self._cover
        else:
            self._displaced = in_context.get()
            in_context.set(self._cover)
        if self._owns:
            self._open(frame)
        try:
            if kind == "recursion":
                fuse.descend(depth)
            if self._owns:
                fuse.draw("runs", 1)
        except BaseException as error:
            self.exit(error)
            raise

    def exit(self, error: BaseException | None) -> None:
        raised, aftermath = self._close(error)
        if aftermath:
            _perform(aftermath)
        if raised:
            raise raised from self.fuse.error or error

    async def aexit(self, error: BaseException | None) -> None:
        raised, aftermath = self._close(error)
        if aftermath:
            await aftermath(_await)
        if raised:
            raise raised from self.fuse.error or error

    def _open(self, frame: FrameType) -> None:
        fuse = self.fuse
        fuse.is_async = bool(frame.f_code.co_flags & (COROUTINE_FLAG | _ASYNC_GENERATOR_FLAG))
        if fuse.kind == "poll":  # the job runs on the provider's clock, not on theirs
            for parent in fuse.parents:
                parent.pause(1)
        if fuse.is_async and running_loop():
            from .alarm import Alarm

            fuse.alarm = Alarm(fuse, self.frame if self._in_generator else None)

    def _close(self, error: BaseException | None) -> tuple[Halted | None, Aftermath | None]:
        """Return the exception to raise in place of `error`, and what must be done before that."""
        if not self._in_generator:
            if in_context.get() is self._cover:  # not so when the collector closes a coroutine
                in_context.set(self._displaced)
        elif self._displaced:
            in_frame[self.frame] = self._displaced
        else:
            in_frame.pop(self.frame, None)
        if not self._owns:
            return None, None
        fuse = self.fuse
        fuse.closed = True
        fuse.escape.close()
        cancelled_by_alarm = bool(fuse.alarm and fuse.alarm.close())
        fuse.alarm = None
        if fuse.kind == "poll":
            for parent in fuse.parents:
                parent.pause(-1)
        stopped_above = any(parent.cause and not parent.closed for parent in fuse.parents)
        if not fuse.cause:
            if fuse.lingers:
                fuse.report = lambda: report(fuse)
            elif not error:
                fuse.mention_silence()
            if fuse.parents and len(fuse.halted_children) > fuse.options.get("tolerate", 0):
                _tell_parent(fuse, fuse.halted_children[-1])
            abandoned = error and (stopped_above or fuse.options.get("cancel_on_error"))
            return None, Aftermath(fuse, None) if abandoned else None
        halt = _halt(fuse)
        ours = _is_ours(error, cancelled_by_alarm)
        return halt if ours and not (stopped_above and error) else None, Aftermath(fuse, halt)


class Aftermath:
    """What follows a stop: cancel the job, write the record, tell the caller. No failure here may hide the halt."""

    def __init__(self, fuse: Fuse, halt: Halted | None) -> None:
        self._fuse, self._halt = fuse, halt

    async def __call__(self, settle: Settle) -> None:
        options, halt = self._fuse.options, self._halt
        try:
            if cancel := options.get("cancel"):
                cancelled = await self._attempt("cancel", cancel, settle)
                if halt:
                    halt.record["cancelled"] = cancelled
        finally:
            if halt:
                records.publish(halt)
        if halt and "on_halt" in options:
            await self._attempt("on_halt", lambda: options["on_halt"](halt), settle)

    async def _attempt(self, name: str, callback: Callable[[], Any], settle: Settle) -> bool | None:
        with Contained(f"{name} of guard {self._fuse.name!r} failed"), suppress(Stop):
            outcome = callback()
            return await settle(outcome, callback) if hasattr(outcome, "__await__") else True
        return False


async def _await(awaitable: Any, _: object = None) -> bool:
    await awaitable
    return True


def _perform(aftermath: Aftermath) -> None:
    """Run the aftermath where nothing can be awaited."""

    async def elsewhere(awaitable: Any, callback: Callable[[], Any]) -> bool | None:
        import asyncio

        from .alarm import finish_later

        if not running_loop():
            return asyncio.run(_await(awaitable))
        finish_later(awaitable, callback)
        return None

    with suppress(StopIteration):
        aftermath(elsewhere).send(None)


def report(fuse: Fuse) -> Halted:
    """Halt a fuse that has no scope to unwind."""
    halt = _halt(fuse)
    _perform(Aftermath(fuse, halt))
    return halt


def _halt(fuse: Fuse) -> Halted:
    assert fuse.cause
    if fuse.parents:
        _tell_parent(fuse, fuse.name)
    return records.halted(fuse, fuse.cause)


def _tell_parent(fuse: Fuse, name: str) -> None:
    parent = fuse.parents[0]
    parent.halted_children.append(name)
    parent.quiet_until = 0


def _is_ours(error: BaseException | None, cancelled_by_alarm: bool) -> bool:
    """Whether `Halted` may take this exception's place. Ctrl-C, an exit or another's cancellation goes on as it is."""
    if error is None or isinstance(error, (Exception, Stop)):
        return True
    if inner := getattr(error, "exceptions", None):  # a task group's
        return all(_is_ours(each, cancelled_by_alarm) for each in inner)
    return cancelled_by_alarm and type(error).__name__ == "CancelledError"


def owner(frame: FrameType) -> FrameType:
    """The frame whose `with` this is. A generator under `@contextmanager` covers the block at its yield."""
    while frame.f_back and (
        _in_contextlib(frame) or (frame.f_code.co_flags & _GENERATOR_FLAGS and _in_contextlib(frame.f_back))
    ):
        frame = frame.f_back
    return frame


def _in_contextlib(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "contextlib"
