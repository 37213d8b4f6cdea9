"""Gets a stop out of a loop that catches BaseException and goes round again."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from .process import Stop

_PATIENCE = 2


class Escape:
    """Once one frame has swallowed the stop twice running, raises it at the head of its loop, outside the `try`.

    Only a trace function can do that, so one is set for the few instructions until the loop comes round.
    """

    def __init__(self) -> None:
        self._last: Stop | None = None
        self._catcher: FrameType | None = None
        self._swallowed = 0
        self._displaced: list[Any] = []

    def stop(self, message: str) -> Stop:
        trail = self._last.__traceback__ if self._last else None
        catcher = trail.tb_frame if trail else None
        self._swallowed = self._swallowed + 1 if catcher is self._catcher else 1
        self._catcher = catcher
        if catcher and self._swallowed >= _PATIENCE and _is_looping(catcher):
            self._arm(catcher, message)
        self._last = Stop(message)
        return self._last

    def close(self) -> None:
        self._last = self._catcher = None
        if self._displaced:
            sys.settrace(self._displaced.pop())

    def _arm(self, catcher: FrameType, message: str) -> None:
        position = catcher.f_lasti

        def at_loop_head(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line" and frame.f_lasti <= position:
                raise Stop(message)
            return at_loop_head

        self._displaced = self._displaced or [sys.gettrace()]
        catcher.f_trace = at_loop_head
        sys.settrace(lambda *_: None)


def _is_looping(catcher: FrameType) -> bool:
    if catcher.f_globals.get("__name__", "").startswith("anyio."):  # its workers hand the stop on to the caller
        return False
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not catcher:
        frame = frame.f_back
    return frame is not None
