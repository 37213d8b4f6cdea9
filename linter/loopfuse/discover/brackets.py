"""Finds brackets and line ends in text that no parser can be given yet."""

import re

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


def logical_line(text: str, start: int) -> tuple[int, int]:
    """Where the logical line that begins at an offset ends, and how deeply its brackets nest."""
    depth = deepest = 0
    for token in TOKEN.finditer(text, start):
        if token["open"]:
            depth += 1
            deepest = max(deepest, depth)
        elif token["close"]:
            depth -= 1
        elif token["end"] and depth <= 0:
            return token.start(), deepest
    return len(text), deepest
