"""Gets a stop out of a loop that catches BaseException and goes round again."""

from __future__ import annotations

import sys
from threading import get_ident
from types import FrameType
from typing import Any

from .process import Stop

_PATIENCE = 2


class Escape:
    """Once one frame has swallowed the stop twice running, raises it again as that frame's handler ends.

    Only a trace function can do that, so one is set for the next two passes.
    """

    def __init__(self) -> None:
        self._last: Stop | None = None
        self._catcher: FrameType | None = None
        self._swallowed = 0
        self._displaced: dict[int, Any] = {}  # by thread

    def stop(self, message: str) -> Stop:
        trail = self._last.__traceback__ if self._last else None
        catcher = trail.tb_frame if trail else None
        self._swallowed = self._swallowed + 1 if catcher is self._catcher else 1
        self._catcher = catcher
        if catcher and self._swallowed >= _PATIENCE and _is_looping(catcher) and not isinstance(catcher.f_trace, _Trap):
            self._displaced.setdefault(get_ident(), sys.gettrace())
            catcher.f_trace, catcher.f_trace_opcodes = _Trap(message), True
            sys.settrace(lambda *_: None)
        self._last = Stop(message)
        return self._last

    def close(self) -> None:
        self._last = self._catcher = None
        if get_ident() in self._displaced:
            sys.settrace(self._displaced.pop(get_ident()))


class _Trap:
    """Watches one pass to learn the handler's last instruction, and raises there on the next.

    Anywhere later is unsafe: CPython leaves a loop's jumps and no-ops out of the enclosing `with` and `finally`.
    """

    def __init__(self, message: str) -> None:
        from opcode import opmap

        self._message = message
        self._unsafe = (opmap["NOP"], opmap["POP_EXCEPT"])
        self._handled: Stop | None = None
        self._latest = self._last_in_handler = -1

    def __call__(self, frame: FrameType, event: str, argument: object) -> _Trap:
        stop = sys.exc_info()[1]
        if event != "opcode" or not isinstance(stop, Stop):
            return self
        if stop is not self._handled:  # a new pass
            self._handled, self._last_in_handler = stop, self._latest
        if frame.f_lasti == self._last_in_handler:
            raise Stop(self._message)
        if frame.f_code.co_code[frame.f_lasti] not in self._unsafe:
            self._latest = frame.f_lasti
        return self


def _is_looping(catcher: FrameType) -> bool:
    if catcher.f_globals.get("__name__", "").startswith("anyio."):  # its workers hand the stop on to the caller
        return False
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not catcher:
        frame = frame.f_back
    return frame is not None
