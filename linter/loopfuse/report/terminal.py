"""What all output for people shares."""

import os
import sys
from typing import TextIO
lazy from shutil import get_terminal_size


def visible(text: str, *, lines: bool = False) -> str:
    """Spell out the characters with which a checked file could move the cursor, forge a line or reorder text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or (lines and c == "\n") else ascii(c)[1:-1] for c in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def wants_colour(choice: str = "auto") -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or is_terminal(sys.stdout)


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def width() -> int:
    unknown = 80 if sys.stdout.isatty() else 120  # pre-commit's terminal has no size
    return max(40, min(get_terminal_size((unknown, 0)).columns, 120))
