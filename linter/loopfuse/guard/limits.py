"""The limits and options of a guard."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from threading import Event

    from .budgets import Budget
    from .process import Halted
    from .usage import Price

WARN_AT, THROTTLE_AT = 0.70, 0.85
# Each built-in limit, and the reason that is recorded when it runs out.
REASONS = {"steps": "steps", "seconds": "time", "tokens": "tokens", "usd": "cost", "requests": "requests"}


class Adaptive(NamedTuple):
    """A limit that grows by `start` each time that it is reached after progress, up to `maximum`."""

    start: float
    maximum: float


class Options(TypedDict, total=False):
    counters: Mapping[str, float | Adaptive]
    shared: Sequence[Budget]
    prices: Mapping[str, Price | tuple[float, float]]
    repeats: int | None
    similarity: float
    remaining: Callable[[], float]
    stall_steps: int
    stall_seconds: float
    throttle: float
    interrupt: Event
    tolerate: int
    per_turn: bool
    verify: Callable[[Any], object]
    on_halt: Callable[[Halted], object]
    cancel: Callable[[], object] | None
    cancel_on_error: bool
    record_content: bool


def limit(value: Any, fallback: float, *, spare: int = 0) -> Any:
    """Return `value + spare` if `value` is a real limit, and `fallback` if it is None, 0, -1, infinity or the like."""
    if not is_limit(value):
        return fallback
    return (value if isinstance(value, int) else float(value)) + spare


def is_limit(value: Any) -> bool:
    try:
        return not isinstance(value, bool) and bool(0 < value < sys.maxsize)
    except (TypeError, ValueError, ArithmeticError):
        return False


def require(what: str, value: Any) -> None:
    if isinstance(value, Adaptive):
        require(what, value.start)
        require(what, value.maximum)
        if value.maximum < value.start:
            raise ValueError(f"loopfuse: {what} starts above its maximum: {value!r}")
    elif not is_limit(value):
        raise ValueError(
            f"loopfuse: {what} must be a finite number above 0, not {value!r}: a limit cannot be switched off"
        )


def checked(name: str, given: Mapping[str, Any], options: Options) -> dict[str, Any]:
    """Return the limits that are set, counters included, or raise an error that names the mistake."""
    if not isinstance(name, str):
        raise TypeError('loopfuse: a guard takes its name first, as in guard("answer", steps=50)')
    for unknown in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"loopfuse: guard {name!r} has no option {unknown!r}")
    for taken in options.get("counters", {}).keys() & REASONS.keys():
        raise ValueError(f"loopfuse: {taken!r} is a built-in limit, and cannot name a counter")
    limits = {**{what: value for what, value in given.items() if value is not None}, **options.get("counters", {})}
    stalls = {what: value for what, value in options.items() if what.startswith("stall_")}
    for what, value in {**limits, **stalls}.items():
        require(f"{what} of guard {name!r}", value)
    if (stalls or any(isinstance(value, Adaptive) for value in limits.values())) and "remaining" not in options:
        raise ValueError(f"loopfuse: guard {name!r} needs `remaining`, a measure of the work left, to see progress")
    if not all(isinstance(price, tuple) and 2 <= len(price) <= 4 for price in options.get("prices", {}).values()):
        raise TypeError(f"loopfuse: each of the prices of guard {name!r} must be a Price(input, output)")
    repeats = options.get("repeats")
    if repeats is not None and repeats is not False and not (is_limit(repeats) and repeats >= 2):
        raise ValueError(f"loopfuse: repeats of guard {name!r} must be 2 or more, or False, not {repeats!r}")
    if not 0 < options.get("similarity", 1) <= 1:
        raise ValueError(f"loopfuse: similarity of guard {name!r} must be above 0 and at most 1")
    if not (limits or repeats or options.get("shared") or "remaining" in options):
        raise ValueError(f"loopfuse: guard {name!r} has no limit")
    return {what: value if isinstance(value, Adaptive) else limit(value, 0) for what, value in limits.items()}


def overrides() -> dict[str, float]:
    found = {}
    for what in ("steps", "seconds", "tokens", "usd"):
        variable = f"LOOPFUSE_MAX_{what.upper()}"
        if text := os.environ.get(variable):
            try:
                found[what] = float(text)
            except ValueError:
                raise ValueError(f"loopfuse: {variable} must be a number, not {text!r}") from None
            require(variable, found[what])
    return found
