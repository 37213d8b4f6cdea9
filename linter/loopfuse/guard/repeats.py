"""Notices an agent that does the same thing and gets the same result, over and over."""

from __future__ import annotations

import re
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable

LONGEST_CYCLE = 4
_WORD = re.compile(r"\w+")


class Action(NamedTuple):
    step: int
    name: str
    arguments: Any


class _Turn(NamedTuple):
    shape: list[Any]  # all of the action but its texts
    texts: list[str]
    result: Callable[[], Any]


class Repeats:
    def __init__(self, times: int, similarity: float) -> None:
        self._times = times
        self._similarity = similarity
        self._recent: deque[_Turn] = deque(maxlen=LONGEST_CYCLE)
        # For each length of cycle, how many turns in a row have matched the turn that far back.
        self._streaks = [0] * LONGEST_CYCLE
        self._step = 0
        self._requests: set[int] = set()

    def is_resample(self, step: int, request: int) -> bool:
        """Sending one request several times within a step is voting or sampling, not being stuck."""
        if step != self._step or len(self._requests) > 1000:
            self._step, self._requests = step, set()
        seen = request in self._requests
        self._requests.add(request)
        return seen

    def see(self, action: Any, result: Callable[[], Any]) -> int:
        """Note a turn. Return the length of the cycle that has now come round too often, or 0.

        `result` is called only if the action has been seen before, which healthy work seldom needs.
        """
        turn = _Turn([], [], result)
        _flatten(action, turn)
        found = 0
        for back, old in enumerate(self._recent):
            same = turn.shape == old.shape and all(map(self._alike, turn.texts, old.texts)) and result() == old.result()
            self._streaks[back] = self._streaks[back] + 1 if same else 0
            if not found and self._streaks[back] >= (back + 1) * (self._times - 1):
                found = back + 1
        self._recent.appendleft(turn)
        return found

    def _alike(self, one: str, other: str) -> bool:
        if one == other or self._similarity == 1:
            return one == other
        words, others = _WORD.findall(one.lower()), _WORD.findall(other.lower())
        every = {*words, *others}
        if not every or len(set(words) & set(others)) / len(every) < self._similarity:
            return False
        return _numbers(words) == _numbers(others)  # the next page, row or id is new work


def _flatten(value: Any, turn: _Turn) -> None:
    """Keep fields apart: one long text sent to ten addresses is ten different actions."""
    if isinstance(value, str):
        turn.texts.append(value)
        turn.shape.append(str)
    elif isinstance(value, dict):
        for key in sorted(value, key=str):
            turn.shape.append(key)
            _flatten(value[key], turn)
    elif isinstance(value, (list, tuple)):
        turn.shape.append(len(value))
        for item in value:
            _flatten(item, turn)
    else:
        turn.shape.append(repr(value))


def _numbers(words: list[str]) -> list[str]:
    return [word for word in words if any(map(str.isdigit, word))]
