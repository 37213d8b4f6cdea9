"""Finds the files that say which version of each library a source file runs with."""

import os
import re
from contextlib import suppress
from pathlib import Path

from loopfuse.discover.projects import own_folders
from loopfuse.discover.sources import Unreadable, read_bytes
lazy from loopfuse.discover.requirements import versions_in_use

# For each folder from the source's upward, the names and contents of its files that state versions.
Statements = tuple[tuple[tuple[str, bytes], ...], ...]

_LOCK = r"(?:uv|poetry|pdm|Pipfile)\.lock|pylock(?:\.[^./]+)?\.toml|[^/]+\.dist-info/METADATA"
_DECLARATION = r"pyproject\.toml|[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)"
_INCLUDE = rb"(?m)^(?:-[rc]|--requirement|--constraint)[ \t=]*([^\s\0]+)"


def resolve(stated: Statements) -> dict[str, str]:
    """Normalised distribution names, and the version in use. A library whose newest version applies is left out."""
    if not stated:
        return {}
    return versions_in_use(stated)


def states_versions(path: str) -> bool:
    return re.search(f"(?:^|/)(?:{_LOCK}|{_DECLARATION})$", path) is not None


def statements(path: str) -> Statements:
    """All that says a source's versions, unparsed. A workspace's member declares, and one above holds the lock."""
    start = Path(os.path.abspath(path)).parent
    levels = []
    for folder in own_folders(start) or [start]:
        files = _read(folder, _names(folder))
        if files:
            levels.append(files)
        if any(re.fullmatch(_LOCK, name) for name, _ in files):
            break
    return tuple(levels)


def _names(folder: Path) -> list[str]:
    names = []
    with suppress(OSError):
        for name in os.listdir(folder):
            if name == "requirements" and os.path.isdir(folder / name):
                names += [f"{name}/{inner}" for inner in os.listdir(folder / name)]
            elif not name.endswith(".py"):
                names.append(f"{name}/METADATA" if name.endswith(".dist-info") else name)
    return sorted(filter(states_versions, names))


def _read(folder: Path, names: list[str]) -> tuple[tuple[str, bytes], ...]:
    # Where there are many, as in site-packages, their names alone say what is installed.
    installed = sum(name.endswith("/METADATA") for name in names) > 1
    files: dict[str, bytes] = {}
    while names:
        name = os.path.normpath(names.pop(0)).replace(os.sep, "/")
        if name not in files:
            with suppress(Unreadable):
                files[name] = b"" if installed and name.endswith("/METADATA") else read_bytes(str(folder / name))
                if name.endswith((".txt", ".in")):
                    included = re.findall(_INCLUDE, files[name])
                    names += [os.path.join(os.path.dirname(name), os.fsdecode(other)) for other in included]
    return tuple(files.items())
