"""The retry libraries, and the options that make each one stop."""

from typing import NamedTuple

from loopfuse.catalog.frameworks import Knob


class Retrier(NamedTuple):
    library: str
    makers: str  # decorators, and classes or functions that are called with a function or iterated
    attempts: Knob | None  # None where a `stop` object holds every limit
    default: int | None = None
    seconds: Knob | None = None
    default_seconds: int | None = None
    per_second: int = 1  # the units of `seconds` in a second
    custom: str = ""  # the options that take the project's own stop rule
    waits: str = ""  # the options that set a wait; empty where the library always waits
    wait_fix: tuple[tuple[str, str], ...] = ()  # the keywords that give it one
    on_result: str = ""  # a pattern for a policy that retries on what the function returns


RETRIERS = (
    Retrier("tenacity", "retry Retrying AsyncRetrying", None, waits="wait", on_result=r"_result\b"),
    Retrier(
        "backoff",
        "on_exception on_predicate",
        Knob("build", "max_tries", off=(None, 0, -1)),  # it is tested for equality
        seconds=Knob("build", "max_time", unit="seconds"),
        on_result="on_predicate",
    ),
    Retrier(
        "stamina", "retry retry_context", Knob("build", "attempts"), 10, Knob("build", "timeout", unit="seconds"), 45
    ),
    *(
        Retrier(
            "retry",
            maker,
            Knob("build", "tries", position, off=(-1,)),
            waits="delay",
            wait_fix=(("delay", "0.5"), ("backoff", "2")),
        )
        for maker, position in (("retry", 1), ("retry_call", 4))
    ),
    Retrier(
        "retrying",
        "retry Retrying",
        Knob("build", "stop_max_attempt_number"),
        seconds=Knob("build", "stop_max_delay", unit="seconds"),
        per_second=1000,
        custom="stop stop_func",
        waits="wait wait_func wait_fixed wait_random_min wait_random_max wait_incrementing_start "
        "wait_incrementing_increment wait_exponential_multiplier wait_exponential_max",
        wait_fix=(("wait_exponential_multiplier", "250"), ("wait_exponential_max", "8000")),
        on_result="retry_on_result",
    ),
)
# `runnable.with_retry()`, which is a method and so is found by its name.
WITH_RETRY = Retrier("LangChain", "with_retry", Knob("build", "stop_after_attempt", off=(0,)), 3)

TENACITY_STOPS = {
    "stop_after_attempt": Knob("build", "max_attempt_number", 0, off=()),
    "stop_after_delay": Knob("build", "max_delay", 0, off=(), unit="seconds"),
    "stop_before_delay": Knob("build", "max_delay", 0, off=(), unit="seconds"),
}
ENDLESS_STOPS = frozenset({"stop_never", "stop_when_event_set"})
