"""What is known of a cycle besides whether it ends: what it spends, how it gives up, and how it retries."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from loopfuse.model.places import Note, Place


class Exposure(NamedTuple):
    """Paid calls that no token or money cap covers."""

    calls: tuple[Place, ...]  # in the loop's own statements, or those that start a framework's run
    waits: tuple[Place, ...] = ()  # where a pass may wait for a new request
    is_session: bool = False  # every pass waits for one
    evidence: tuple[Note, ...] = ()  # what looks like a cap, and is none


class WayOut(NamedTuple):
    """Where a loop gives up, and so where code can be put that runs only then."""

    # Its own test or iterator; the same, with nothing after the loop; a jump; a handler round it; from outside.
    kind: Literal["header", "end", "jump", "handler", "timeout"]
    note: Note
    only_if: str = ""  # where success leaves the same way: code that is true when the loop has not succeeded


class Exhaustion(NamedTuple):
    ways: tuple[WayOut, ...]
    evidence: tuple[Note, ...]


class Abandonment(NamedTuple):
    ways: tuple[WayOut, ...]
    started: Note
    cancel: str | None  # a call that cancels the job, valid inside the loop and after it
    is_awaited: bool


class Handler(NamedTuple):
    """An `except` clause, or a loop's body, that sends the same request again."""

    place: Place
    error: str  # its variable, if it has one
    continues: tuple[Place, ...]
    falls_through: bool


class Layer(NamedTuple):
    note: Note
    attempts: int


class Flaw(NamedTuple):
    note: Note
    handler: Handler | None = None  # None where a library does the retrying


@dataclass(frozen=True)
class Storm:
    """What is wrong with a retry that has a cap."""

    hasty: tuple[Flaw, ...] = ()  # no backoff
    hopeless: tuple[Flaw, ...] = ()  # errors that cannot heal are retried
    layers: tuple[Layer, ...] = ()  # from the outside in, where they multiply to too many requests
    raises: bool = True  # whether the last failure ends in an exception
    counter: str = ""  # in a loop, code for the number of this attempt
    unnamed: Place | None = None  # the `_` that has to be given that name
    is_async: bool = False
    function: Place | None = None  # the `def` under a decorator
    call: Place | None = None  # the library's call, where the cycle is a loop through it
    waits: tuple[tuple[str, str], ...] = ()  # the keywords that make a library wait
    choice: str = ""  # the errors that a library is told to retry, as written
