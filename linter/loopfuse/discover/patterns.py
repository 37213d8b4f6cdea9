"""Matches paths against patterns in .gitignore syntax."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NOT_LITERAL = re.compile(r"\[.*\]|[*?/\\!\s\[]")


class Patterns:
    """Most patterns are about files that the walk never meets, so each is compiled only once its words turn up."""

    def __init__(self, lines: Iterable[str]) -> None:
        kept = [line for line in lines if line.strip() and not line.startswith("#")]
        self._patterns = [(max(_NOT_LITERAL.split(line), key=len), line) for line in kept]

    def matches(self, path: str) -> bool | None:
        """True if the path is matched, False if a `!` pattern takes it back. A folder's path ends in `/`."""
        for word, line in reversed(self._patterns):
            if word in path and (verdict := _compile(line).check_file(path).include) is not None:
                return verdict
        return None

    def sparing(self, path: str) -> "Patterns":
        """The patterns that do not match a path."""
        return Patterns(line for _, line in self._patterns if not Patterns([line]).matches(path))


@lru_cache(maxsize=4096)
def _compile(line: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return GitIgnoreSpec.from_lines([])  # as in git, a malformed pattern matches nothing
