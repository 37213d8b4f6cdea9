"""Room to walk the deepest tree that the limits allow."""

import sys
import threading
from collections.abc import Callable
from typing import Any

from loopfuse.discover.limits import MAX_DEPTH

_FRAMES = 25 * MAX_DEPTH
_STACK_BYTES = 250 * 2**20  # only reserved until it is used; Windows refuses 256 MB


def run_deep[T](function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a thread with a large stack, and return or raise what it does."""
    returned: list[T] = []
    raised: list[BaseException] = []

    def call() -> None:
        try:
            returned.append(function(*arguments))
        except BaseException as error:
            raised.append(error)

    frames = sys.getrecursionlimit()
    sys.setrecursionlimit(max(frames, _FRAMES))
    stack = threading.stack_size(_STACK_BYTES)
    try:
        thread = threading.Thread(target=call, daemon=True)  # a daemon, so that Ctrl-C does not wait for it
        thread.start()
    finally:
        threading.stack_size(stack)
    thread.join()
    # Not after an interrupt: lowering the limit under a thread that is still deep aborts Python.
    sys.setrecursionlimit(frames)
    if raised:
        raise raised.pop()
    return returned[0]
