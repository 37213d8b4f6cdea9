"""The analysis's verdict on each thing that can repeat a model call."""

from dataclasses import dataclass
from typing import Literal

from loopfuse.model.edits import Edit
from loopfuse.model.places import Note, Place

Verdict = Literal["bounded", "paced", "unbounded", "unknown"]
Fault = Literal["agent", "retry", "poll", "recursion", "sentinel", "leaky", "framework"]
# What starts at the cycle's place: `while` or `for`; a decorator's expression; `def`; a library's constructor or call.
Shape = Literal["loop", "decorator", "recursion", "call"]
Unit = Literal["steps", "seconds", "tokens", "usd"]


@dataclass(frozen=True)
class Limit:
    """A value that moves toward a limit, as the author wrote it."""

    measure: str  # such as `attempts`
    expression: str  # such as `self.max_attempts`
    unit: Unit
    value: float | None  # with the shipped defaults; None if only run time knows it, or it is switched off
    set_at: Place
    in_scope: bool = False  # whether `expression` can be evaluated just before the site, with no side effect


@dataclass(frozen=True)
class Job:
    """The provider's job that a poll waits for."""

    kind: str  # such as `batch`
    window: float  # the seconds that a healthy job of this kind may take
    cancel: str | None = None  # a call that cancels it, valid just inside the loop


@dataclass(frozen=True)
class Cycle:
    place: Place
    shape: Shape
    scope: str  # the enclosing (or decorated) function's dotted name in its file; empty at module level
    verdict: Verdict
    reason: str  # one sentence: the proof, what paces it, why no limit holds, or why the analysis cannot tell
    fault: Fault | None = None  # set when unbounded
    repeats: Literal["agent", "retry", "poll"] = "agent"  # what sends it round again, whatever the verdict
    calls: tuple[Note, ...] = ()
    evidence: tuple[Note, ...] = ()
    limit: Limit | None = None  # the one that holds, leaks or is switched off
    other_limits: tuple[Limit, ...] = ()  # the rest that it tests, on or off, which a fix must not undercut either
    passes: int | None = None  # the most passes, when bounded by a known count
    members: tuple[Place, ...] = ()  # every `def` of a recursive cycle
    waits: tuple[Place, ...] = ()  # the calls in its body at which some passes, but not all, wait for outside work
    remaining: str | None = None  # code for the work left, which only good passes reduce, such as `n - len(rows)`
    requeues: bool = False  # an item of its work list can go back on the list
    job: Job | None = None
    library: str = ""  # the framework or retry library that does the looping
    native_fix: tuple[Edit, ...] = ()  # sets that library's own limit, where that really bounds it
    runs: tuple[Place, ...] = ()  # the calls that start a framework's run
    requests: int | None = None  # the most model calls that the library itself makes in a run, before the SDK's retries
    # The project's functions that one run calls, and how often; None where the model chooses that.
    visits: tuple[tuple[Place, int | None], ...] = ()
    has_tools: bool = False  # whether a framework's run goes round on tool calls, handoffs or a graph's cycle
    spend_cap: Limit | None = None  # the framework's own cap on a run's tokens or money
    # Set where another process makes the requests: the only keyword that can cap their cost, or empty for none.
    usd_option: str | None = None
