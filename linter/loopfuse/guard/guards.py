"""The kinds of guard, and the ways to put code under one."""

from __future__ import annotations

import sys
from functools import wraps
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .fuse import Cause, Fuse
from .limits import Adaptive, Options, checked, is_limit, require
from .process import Halted, binding, cover, running_loop
from .scopes import Scope, owner, report

if TYPE_CHECKING:
    from collections.abc import (
        AsyncGenerator,
        AsyncIterable,
        Awaitable,
        Callable,
        Generator,
        Iterable,
    )

    from typing_extensions import Unpack

    Limit = float | Adaptive | None

T = TypeVar("T")
F = TypeVar("F", bound="Callable[..., Any]")


class Guard:
    """Limits, ready for use. Each `with`, and each call of a decorated function, gets a fresh budget."""

    def __init__(self, name: str, kind: str, limits: dict[str, Any], options: Options) -> None:
        self._plan = (name, kind, checked(name, limits, options), options)
        self._open: dict[FrameType, list[Scope]] = {}

    def __enter__(self) -> Fuse:
        return self._enter(sys._getframe(1))

    def __exit__(self, kind: object, error: BaseException | None, trail: object) -> None:
        self._leave(sys._getframe(1)).exit(error)

    async def __aenter__(self) -> Fuse:
        return self._enter(sys._getframe(1))

    async def __aexit__(self, kind: object, error: BaseException | None, trail: object) -> None:
        await self._leave(sys._getframe(1)).aexit(error)

    def __call__(self, function: F) -> F:
        import inspect

        if isinstance(function, (staticmethod, classmethod)):
            return cast("F", type(function)(self(function.__func__)))

        def call(*args: Any, **options: Any) -> Any:
            with self as fuse:
                result = function(*args, **options)
                followed = self._follow(result)
                if followed is not result:
                    fuse.draw("runs", -1)  # the run itself is still to come
                # In an event loop it may have started tasks, and returned only a handle to them.
                fuse.lingers = fuse.kind == "guard" and (followed is not result or bool(running_loop()))
                return followed

        async def acall(*args: Any, **options: Any) -> Any:
            async with self:
                return self._follow(await function(*args, **options))

        def generate(*args: Any, **options: Any) -> Any:
            with self:
                return (yield from function(*args, **options))

        if inspect.isasyncgenfunction(function):
            return cast("F", wraps(function)(self._relay(function)))
        if inspect.isgeneratorfunction(function):
            return cast("F", wraps(function)(generate))
        return cast("F", wraps(function)(acall if inspect.iscoroutinefunction(function) else call))

    def run(self, function: Callable[..., T], /, *args: Any, **options: Any) -> T:
        """Call a function under this guard. A coroutine or generator that it returns is guarded too."""
        return self(function)(*args, **options)

    def iterate(self, iterable: Iterable[T]) -> Generator[T, Any, Any]:
        """Consume an iterable under this guard."""
        with self:
            return (yield from iterable)

    def aiterate(self, iterable: AsyncIterable[T]) -> AsyncGenerator[T, Any]:
        """Consume an async iterable under this guard."""
        return self._relay(lambda: iterable)()

    def _follow(self, result: Any) -> Any:
        if isinstance(result, CoroutineType):
            return self._await(result)
        if isinstance(result, GeneratorType):
            return self.iterate(result)
        return self.aiterate(result) if isinstance(result, AsyncGeneratorType) else result

    async def _await(self, awaitable: Awaitable[Any]) -> Any:
        async with self:
            return self._follow(await awaitable)

    def _relay(self, start: Callable[..., Any]) -> Callable[..., AsyncGenerator[Any, Any]]:
        """What `yield from` would be, if async generators had it."""

        async def relay(*args: Any, **options: Any) -> AsyncGenerator[Any, Any]:
            async with self:
                inner = start(*args, **options).__aiter__()
                resume = inner.__anext__()
                while True:
                    try:
                        item = await resume
                    except StopAsyncIteration:
                        return
                    try:
                        sent = yield item
                    except GeneratorExit:
                        if hasattr(inner, "aclose"):
                            await inner.aclose()
                        raise
                    except BaseException as error:
                        if not hasattr(inner, "athrow"):
                            raise
                        resume = inner.athrow(error)
                    else:
                        resume = inner.__anext__() if sent is None else inner.asend(sent)

        return relay

    def _enter(self, caller: FrameType) -> Fuse:
        scope = Scope(*self._plan, owner(caller))
        self._open.setdefault(scope.frame, []).append(scope)
        return scope.fuse

    def _leave(self, caller: FrameType) -> Scope:
        frame = owner(caller)
        if frame not in self._open:  # an ExitStack or a fixture leaves from another frame than it entered
            covered, entries = cover(), list(self._open.items())[::-1]
            frame = next((at for at, scopes in entries if scopes and scopes[-1].fuse in covered), entries[0][0])
        scope = self._open[frame].pop()
        if not self._open[frame]:
            del self._open[frame]
        return scope


def guard(
    name: str,
    *,
    steps: Limit = None,
    seconds: Limit = None,
    tokens: Limit = None,
    usd: Limit = None,
    requests: Limit = None,
    **options: Unpack[Options],
) -> Guard:
    """Guard an agent's run. A step is a call of `fuse.step()` or, where there is none, a model request."""
    limits = {"steps": steps, "seconds": seconds, "tokens": tokens, "usd": usd, "requests": requests}
    return Guard(name, "guard", limits, options)


def retry(
    name: str,
    *,
    attempts: float = 6,
    seconds: Limit = None,
    tokens: Limit = None,
    usd: Limit = None,
    **options: Unpack[Options],
) -> Guard:
    """Guard a retry loop. Each `fuse.step()` is an attempt, and backs off after a failure."""
    require(f"attempts of guard {name!r}", attempts)
    return Guard(name, "retry", {"steps": attempts, "seconds": seconds, "tokens": tokens, "usd": usd}, options)


def poll(name: str, *, seconds: float, **options: Unpack[Options]) -> Guard:
    """Guard the wait for a provider's job. At a halt, `cancel` is called."""
    return Guard(name, "poll", {"seconds": seconds}, options)


def recursion(
    name: str,
    *,
    steps: float = 50,
    seconds: Limit = None,
    tokens: Limit = None,
    usd: Limit = None,
    **options: Unpack[Options],
) -> Guard:
    """Guard the functions of a cycle, which share one budget by name. `steps` is the depth."""
    require(f"steps of guard {name!r}", steps)
    return Guard(name, "recursion", {"steps": steps, "seconds": seconds, "tokens": tokens, "usd": usd}, options)


def current() -> Fuse | None:
    """Return the innermost fuse over the running code."""
    return next(iter(binding(cover())), None)


def exhausted(name: str, steps: Any = None) -> Halted:
    """Record that the caller's own loop ran out of steps, and return the `Halted` to raise."""
    known = is_limit(steps)
    fuse = Fuse(name, "guard", {}, {}, binding(cover()))
    fuse.limits, fuse.steps = ({"steps": steps}, int(steps)) if known else ({}, 0)
    fuse.cause = Cause("steps", f"it used all {fuse.steps} of its steps" if known else "it ran out of steps")
    return report(fuse)
