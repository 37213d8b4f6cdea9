"""Finds strings, logical lines and statements in text that no parser can be given yet."""

import re
from itertools import pairwise

# Each match is a comment, a string, a joined line, a bracket or a line end. An unclosed string ends where it must.
TOKEN = re.compile(
    r"""
    \#[^\n]*
    | (?P<long>'{3}|"{3}) (?:[^\\]|\\.)*? (?:(?P=long)|\\?\Z)
    | '(?:[^'\\\n]|\\.)*'? | "(?:[^"\\\n]|\\.)*"?
    | \\\n
    | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<end>\n)
    """,
    re.VERBOSE | re.DOTALL,
)
_STATEMENT = re.compile(r"(?!(?:elif|else|except|finally)\b)[^\s#]")


def logical_end(text: str, start: int) -> int:
    depth = 0
    for token in TOKEN.finditer(text, start):
        if token["end"] and depth <= 0:
            return token.start()
        depth += bool(token["open"]) - bool(token["close"])
    return len(text)


def outermost_statements(text: str) -> list[str]:
    """The text in pieces that each parse alone. Quotes inside an f-string's field can mislead it."""
    starts, start, decorated = [0], 0, False
    while start < len(text):
        if _STATEMENT.match(text, start):
            if start and not decorated:
                starts.append(start)
            decorated = text[start] == "@"
        start = logical_end(text, start) + 1
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]
