"""Notices an agent that does the same thing and gets the same result, over and over."""

from __future__ import annotations

import re
from collections import deque
from typing import Any, NamedTuple

LONGEST_CYCLE = 4
_WORD = re.compile(r"\w+")


class Action(NamedTuple):
    step: int
    name: str
    arguments: Any


class Repeats:
    def __init__(self, times: int, similarity: float) -> None:
        self._times = times
        self._similarity = similarity
        self._recent: deque[tuple[Any, Any]] = deque(maxlen=LONGEST_CYCLE)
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

    def see(self, action: Any, result: Any) -> int:
        """Note a turn. Return the length of the cycle that has now come round too often, or 0."""
        found = 0
        for back, (old_action, old_result) in enumerate(self._recent):
            same = result == old_result and self._alike(action, old_action)
            self._streaks[back] = self._streaks[back] + 1 if same else 0
            if not found and self._streaks[back] >= (back + 1) * (self._times - 1):
                found = back + 1
        self._recent.appendleft((action, result))
        return found

    def _alike(self, one: Any, other: Any) -> bool:
        """Compare field by field: one long text sent to ten addresses is ten different actions."""
        if isinstance(one, dict) and isinstance(other, dict):
            return one.keys() == other.keys() and all(self._alike(one[key], other[key]) for key in one)
        if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)):
            return len(one) == len(other) and all(map(self._alike, one, other))
        if one == other:
            return True
        if self._similarity == 1 or not (isinstance(one, str) and isinstance(other, str)):
            return False
        words, others = _WORD.findall(one.lower()), _WORD.findall(other.lower())
        if _numbers(words) != _numbers(others):  # the next page, row or id is new work
            return False
        every = {*words, *others}
        return bool(every) and len(set(words) & set(others)) / len(every) >= self._similarity


def _numbers(words: list[str]) -> list[str]:
    return [word for word in words if any(map(str.isdigit, word))]
