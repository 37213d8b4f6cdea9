"""Matches paths against patterns in .gitignore syntax. A folder's path ends in `/`."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple


class _Pattern(NamedTuple):
    word: str  # is in every path that matches, so most patterns never need compiling
    globs: list[str]  # one for each part of a path, or `**` for any number of parts
    folders_only: bool
    negated: bool


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        self._patterns = [_parse(line) for line in lines if line.strip("! /") and not line.startswith("#")][::-1]

    def verdict(self, path: str) -> bool | None:
        """What the last pattern that matches this very entry says: True, or False if it starts with `!`."""
        for word, globs, folders_only, negated in self._patterns:
            if word in path and (path.endswith("/") or not folders_only) and _fits(globs, path.rstrip("/").split("/")):
                return not negated
        return None

    def matches(self, path: str) -> bool:
        """Whether a path is matched, or a folder that it lies in."""
        return any(self.verdict(path[: part.end()]) for part in re.finditer("[^/]+/?", path))


def _parse(line: str) -> _Pattern:
    body = re.sub(r"(?<!\\) +$", "", line.removeprefix("!"))
    word = max(re.split(r"\[.*\]|[*?/\\]", body), key=len)
    # fnmatch has no backslash, and only one of git's two ways to negate a set.
    glob = re.sub(r"\\([*?\[])|\\(.)", lambda found: found[2] or f"[{found[1]}]", body.replace("[^", "[!"))
    globs = glob.strip("/").split("/")
    if "/" not in glob.rstrip("/"):
        globs.insert(0, "**")
    if globs[-1] == "**":
        globs.append("*")  # what is inside a folder, and not the folder itself
    return _Pattern(word, globs, body.endswith("/"), line.startswith("!"))


def _fits(globs: list[str], parts: list[str]) -> bool:
    used = {0}  # how many parts the globs so far can account for
    for glob in globs:
        if glob == "**":
            used = set(range(min(used), len(parts) + 1))
        elif not (used := {at + 1 for at in used if at < len(parts) and fnmatchcase(parts[at], glob)}):
            return False
    return len(parts) in used
