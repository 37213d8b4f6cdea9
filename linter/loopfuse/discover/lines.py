"""Finds logical lines in text that no parser can be given yet."""

import re

# Each match is a comment, a string, a joined line, a bracket or a line end. An unclosed string ends where it must.
_TOKEN = re.compile(
    r"""
    \#[^\n]*
    | (?P<long>'{3}|"{3}) (?:[^\\]|\\.)*? (?:(?P=long)|\\?\Z)
    | '(?:[^'\\\n]|\\.)*'? | "(?:[^"\\\n]|\\.)*"?
    | \\\n
    | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<end>\n)
    """,
    re.VERBOSE | re.DOTALL,
)


def logical_end(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token["end"] and depth <= 0:
            return token.start()
        depth += bool(token["open"]) - bool(token["close"])
    return len(text)
