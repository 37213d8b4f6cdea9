"""The worst case of one request to an entry point: its model calls, and what they are made of."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from loopfuse.model.places import Place

# A polynomial: for each product of symbols, in sorted order, its coefficient. The empty product is the constant.
Formula = dict[tuple[str, ...], int]
ENDLESS = "∞"  # the symbol for the passes of an unbounded cycle
TIMES = "\N{MULTIPLICATION SIGN}"
LARGEST = "n"  # stands for every symbol of a formula that would be too long to read


class Factor(NamedTuple):
    """How often something happens."""

    times: int | None  # None where `symbol` stands for it
    symbol: str
    kind: Literal["limit", "size", "unknown", "unbounded", "paced", "attempts"]
    what: str  # such as `for step in range(limit)`
    place: Place
    grows: bool = False  # whether each pass sends a longer transcript


class Cap(NamedTuple):
    """The limits of a guard on all that runs inside it."""

    calls: int | None = None
    tokens: float | None = None
    usd: float | None = None


NO_CAP = Cap()


@dataclass(frozen=True, eq=False)
class Part:
    """A piece of a worst case. Parts are shared between callers, so a walk over them must remember its results."""

    kind: Literal["request", "all", "either", "repeat", "function", "guard", "recursion"]
    calls: Formula
    parts: tuple[Part, ...] = ()
    name: str = ""
    place: Place | None = None
    factor: Factor | None = None  # of a repeat
    times: int | None = None  # of a repeat: the factor's count, less any pass that leaves the loop and is told apart
    cap: Cap = NO_CAP
    models: frozenset[str] = frozenset()  # every paid model at or below it; "" for one that the code does not name
    factors: frozenset[Factor] = frozenset()  # the loops and symbols at or below it
    keeps_transcript: bool = False  # of a function: whether its transcript outlives the call


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    long_from: float = float("inf")  # a request of more tokens than this is billed at the rates below
    long_input: float = 0
    long_output: float = 0


class Spend(NamedTuple):
    input_tokens: float
    output_tokens: float
    input_usd: float  # leaving out the models that have no price
    output_usd: float
    unpriced: tuple[str, ...]
    is_open: bool  # whether it grows with a symbol, which was taken to be 1

    @property
    def usd(self) -> float:
        return self.input_usd + self.output_usd


@dataclass(frozen=True)
class Step:
    """A line of a worst case as a reader sees it."""

    kind: str  # a factor's kind, or `request`, `guard`, `either`, `all`, or `more` for what is left out
    calls: str  # the formula for it and all below it
    what: str
    place: Place | None = None
    function: str = ""
    times: str = ""  # a loop's passes, or a request's attempts
    uses: int = 1  # how often the step above it gets here on one pass
    models: tuple[str, ...] = ()
    below: tuple[Step, ...] = ()


class Entry(NamedTuple):
    """Where a request comes in."""

    name: str
    kind: str  # `route`, `command`, `task`, `handler`, `script`, `agent` or `function`
    place: Place
    worst: Part
    verdict: Literal["bounded", "unknown", "unbounded"]
    calls: int | None  # None where the formula has a symbol
    least_calls: int  # with every symbol at 1
    formula: str
    product: str
    steps: tuple[Step, ...]
    loops: tuple[Place, ...] = ()  # of a script: its own loops
