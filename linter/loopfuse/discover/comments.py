"""Finds the comments that are addressed to loopfuse, and the lines that each one covers."""

import io
import re
import tokenize

# Its line and column, the first and last line that it covers, and what follows `loopfuse:`. Plain, so it can be cached.
Directive = tuple[int, int, int, int, str]

_MARK = re.compile(r"#\s*loopfuse:\s*(.*)")


def directives(text: str) -> tuple[Directive, ...]:
    """A comment covers the statement (or block header) that it is in or above; above a decorator, the `def` too."""
    if "loopfuse:" not in text or not _MARK.search(text):
        return ()
    found: list[Directive] = []
    waiting: list[tuple[int, int, str, bool]] = []  # the last field: whether it stands above the statement
    first, decorator = 0, False

    def close(last: int) -> None:
        for comment in [comment for comment in waiting if not (decorator and comment[3])]:
            line, column, body, above = comment
            found.append((line, column, line if above else first, last, body))
            waiting.remove(comment)

    for kind, string, (line, column), _, _ in tokenize.generate_tokens(io.StringIO(text).readline):
        if kind == tokenize.COMMENT:
            if mark := _MARK.search(string):
                waiting.append((line, column + mark.start() + 1, mark[1].strip(), not first))
        elif kind in (tokenize.NEWLINE, tokenize.ENDMARKER):
            close(line)
            first = 0
        elif not first and kind not in (tokenize.NL, tokenize.INDENT, tokenize.DEDENT):
            first, decorator = line, string == "@"
    return tuple(found)
