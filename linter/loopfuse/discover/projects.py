"""Works out which project a named path belongs to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from loopfuse.discover.sources import Unreadable, read_bytes

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_IMPORT = r"(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[\w., \t]+|\*)"


def own_folders(folder: Path) -> list[Path]:
    """A folder and those above it, up to its repository's root. They stop short of one that anything may land in."""
    places = [os.path.expanduser("~"), "/tmp", "/var/tmp", *(os.environ.get(name) for name in ("TMPDIR", "TEMP"))]
    shared = {Path(spelling(place)) for place in places if place for spelling in (os.path.abspath, os.path.realpath)}
    folders = []
    for candidate in (folder, *folder.parents):
        if candidate in shared or candidate == candidate.parent:
            break
        folders.append(candidate)
        if is_repository(candidate):
            break
    return folders


def is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


def has_manifest(folder: Path) -> bool:
    # A package may have a module of its own called setup.py.
    return any(os.path.isfile(folder / name) for name in MANIFESTS) and not is_package(folder)


def is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")


def imported_paths(file: Path, data: bytes | None, roots: list[Path]) -> Iterator[Path]:
    """The modules and packages that a file seems to import from some folders. A false match only costs time."""
    with suppress(Unreadable):
        text = (read_bytes(str(file)) if data is None else data).decode(errors="replace")
        for origin, names in set(re.findall(_IMPORT, text)):
            for name in re.findall(r"[\w.*]+", names):
                for root in roots:
                    yield from _resolve(root, [part for part in f"{origin}.{name}".split(".") if part])


def _resolve(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        if os.path.isfile(folder / f"{part}.py"):
            yield folder / f"{part}.py"
        folder /= part
        if is_package(folder):
            yield folder
            return
