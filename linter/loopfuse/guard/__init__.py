"""loopfuse's runtime guard: stops a run that would otherwise call a model for ever.

    with guard("answer", steps=50, seconds=3600, tokens=5_000_000) as fuse:
        while True:
            fuse.step()
            ...

It needs only the standard library. Start reading at guards.py, then fuse.py.
"""

from .budgets import Budget
from .fuse import Fuse
from .guards import Guard, current, exhausted, guard, poll, recursion, retry
from .handoffs import waiting
from .limits import Adaptive, limit
from .process import Halted, Stop
from .retries import backoff, is_permanent, raise_if_permanent
from .usage import Price

__all__ = [
    "Adaptive",
    "Budget",
    "Fuse",
    "Guard",
    "Halted",
    "Price",
    "Stop",
    "backoff",
    "current",
    "exhausted",
    "guard",
    "is_permanent",
    "limit",
    "poll",
    "raise_if_permanent",
    "recursion",
    "retry",
    "waiting",
]
