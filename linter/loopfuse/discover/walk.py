"""Lists the sources under a folder, and what was left out."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
lazy import subprocess

from loopfuse.discover.patterns import Patterns

SUFFIXES = (".py", ".ipynb")
IGNORED = "ignored by git"
EXCLUDED = "excluded"
_ENVIRONMENT = "virtual environment"
# Folders that tools fill. None means that it is not worth a mention.
FOREIGN_FOLDERS: dict[str, str | None] = {
    "_loopfuse": "copy of the guard",
    **dict.fromkeys([".eggs", ".nox", ".tox", "__pypackages__", "dist-packages", "site-packages"], _ENVIRONMENT),
    "node_modules": "installed packages",
    **dict.fromkeys([".git", ".hg", ".jj", ".svn", ".ipynb_checkpoints", "__MACOSX", "__pycache__"]),
    **dict.fromkeys([".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"]),
}


class Crowded(Exception):
    """The walk met more files and folders than it had room for."""


class Entry(NamedTuple):
    path: str  # absolute; a folder's ends in a separator
    skipped: str = ""  # why


class Filter(NamedTuple):
    """Patterns, and the folder that they start from."""

    prefix: str
    patterns: Patterns

    def relative(self, path: str) -> str:
        return path[len(self.prefix) :].replace(os.sep, "/")

    def verdict(self, path: str) -> bool | None:
        inside = path.startswith(self.prefix) and path != self.prefix
        return self.patterns.verdict(self.relative(path)) if inside else None

    def matches(self, path: str) -> bool:
        return path.startswith(self.prefix) and self.patterns.matches(self.relative(path))


def as_prefix(folder: Path) -> str:
    return os.path.join(folder, "")


def ignore_files(folder: Path) -> tuple[Filter, ...]:
    """The folder's own, with the one that wins last."""
    filters = []
    for name in (".git/info/exclude", ".gitignore"):
        if os.path.isfile(folder / name) and os.access(folder / name, os.R_OK):
            lines = (folder / name).read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")
            filters.append(Filter(as_prefix(folder), Patterns(lines)))
    return tuple(filters)


def is_ignored(path: str, ignores: tuple[Filter, ...]) -> bool:
    for ignore in reversed(ignores):
        if (verdict := ignore.verdict(path)) is not None:
            return verdict
    return False


def tracked_despite_ignore_files(folder: Path) -> list[str]:
    """The sources that match a pattern but are committed or staged, which git does not ignore."""
    # A repository's own settings could name a program to run as its monitor.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
    try:
        listed = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL).stdout
    except FileNotFoundError:
        return []
    paths = (str(folder / name) for name in os.fsdecode(listed).split("\0"))
    return [path for path in paths if path.lower().endswith(SUFFIXES) and os.path.isfile(path)]


def is_environment(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))


def walk(top: Path, ignores: tuple[Filter, ...], exclude: Filter, room: float = math.inf) -> Iterator[Entry]:
    """`ignores` are those in force inside `top`. A folder that cannot be listed is given as if it were a source."""
    start = as_prefix(top)
    pending = [(start, ignores)]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            yield Entry(folder)
            continue
        if (room := room - len(entries)) < 0:
            raise Crowded
        if folder != start:
            if "pyvenv.cfg" in entries or "conda-meta" in entries:
                yield Entry(folder, _ENVIRONMENT)
                continue
            if ".git" in entries:
                ignores = ignore_files(Path(folder))
            elif ".gitignore" in entries:
                ignores += ignore_files(Path(folder))
        for name, entry in entries.items():
            link = entry.is_symlink()
            if os.path.isdir(entry) if link else entry.is_dir():
                path = entry.path + os.sep
                # Following a link could go round for ever, or out into the rest of the disk.
                skipped = FOREIGN_FOLDERS.get(name, "link to a folder" if link else "")
            elif name.lower().endswith(SUFFIXES) and not name.startswith(
                ("._", ".#")
            ):  # macOS metadata; an editor's lock
                path, skipped = entry.path, ""
            else:
                continue
            if skipped is None:
                continue
            skipped = skipped or (EXCLUDED if exclude.verdict(path) else IGNORED if is_ignored(path, ignores) else "")
            if skipped or path == entry.path:
                yield Entry(path, skipped)
            else:
                pending.append((path, ignores))
