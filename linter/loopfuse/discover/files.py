"""Decides which files are checked, and which more are read so that those are judged with their project in view."""

import math
import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from loopfuse.discover import projects, walk
from loopfuse.discover.patterns import Patterns
from loopfuse.discover.walk import Filter, as_prefix
from loopfuse.model.errors import InputError
from loopfuse.model.settings import Settings
lazy from loopfuse.discover.versions import states_versions

UNNAMED = "-"  # standard input with no file name
_SMALL_FOLDER = 300  # the most entries under a folder that is taken for a project with nothing to mark it as one


class Skipped(NamedTuple):
    path: str  # a folder's ends in `/`
    reason: str


class Files(NamedTuple):
    """Paths are sorted, and relative to the working directory."""

    checked: tuple[str, ...]
    in_view: tuple[str, ...]  # those, and the rest of their projects
    skipped: tuple[Skipped, ...]
    home: str  # the outermost folder in view, or else a file: it stays the same as files come and go


def is_input(path: str) -> bool:
    """Whether a file's content can bear on a scan."""
    name = os.path.basename(path)
    return name.lower().endswith(walk.SUFFIXES) or name in (".gitignore", *projects.MANIFESTS) or states_versions(path)


def find_files(paths: Iterable[str | Path], settings: Settings, stdin: bytes | None = None) -> Files:
    """With `stdin`, the one path names it, and need not exist."""
    search = _Search(settings)
    for given in paths:
        path = Path(os.path.abspath(given))
        if stdin is not None and str(given) == UNNAMED:
            search.checked.add(str(path))
        elif stdin is None and not os.path.lexists(path):
            raise InputError(f"There is no file or folder `{given}`.")
        else:
            search.add(path, stdin)
    return search.files()


class _Search:
    def __init__(self, settings: Settings) -> None:
        self.exclude = Filter(as_prefix(settings.root), Patterns(settings.exclude))
        self.settings = settings
        self.here = Path.cwd()
        self.checked: set[str] = set()
        self.around: set[str] = set()
        self.skipped: dict[str, str] = {}
        self.viewed: set[Path] = set()
        self.crowded: set[tuple[Path, float]] = set()
        self.chains: dict[Path, tuple[list[Path], tuple[Filter, ...]]] = {}

    def add(self, path: Path, stdin: bytes | None) -> None:
        is_folder = stdin is None and os.path.isdir(path)
        spelt = as_prefix(path) if is_folder else str(path)
        if self.settings.force_exclude and (reason := self.forced_out(spelt)):
            self.skipped[spelt] = reason
        elif is_folder:
            self.add_folder(path)
        elif stdin is None and path.suffix.lower() not in ("", ".pyi", ".pyw", *walk.SUFFIXES):
            self.skipped[spelt] = "not Python"
        else:
            self.checked.add(spelt)
            folders, _ = self.chain(path.parent)
            if not self.view_project(folders):
                self.view_imports(path, stdin, folders)

    def forced_out(self, path: str) -> str:
        if self.exclude.matches(path):
            return walk.EXCLUDED
        # Only below the project's root: the project itself may lie anywhere.
        folder = self.settings.root
        for name in self.exclude.relative(path).split("/")[:-1] if path.startswith(self.exclude.prefix) else ():
            folder /= name
            if name in walk.FOREIGN_FOLDERS or walk.is_environment(str(folder)):
                return walk.FOREIGN_FOLDERS.get(name) or walk.EXCLUDED
        return ""

    def add_folder(self, folder: Path) -> None:
        folders, ignores = self.chain(folder)
        entries = list(walk.walk(folder, ignores, self.exclude))
        if all(entry.skipped for entry in entries) and any(entry.skipped == walk.IGNORED for entry in entries):
            # Whoever names a folder wants it checked, whatever a repository round it, or a `*` in it, says.
            own = [ignore for ignore in walk.ignore_files(folder) if not ignore.patterns.matches("any/thing")]
            folders, entries = folders[:1], list(walk.walk(folder, tuple(own), self.exclude))
        self.checked.update(entry.path for entry in entries if not entry.skipped)
        self.skipped.update(entry for entry in entries if entry.skipped)
        self.viewed.add(folder)
        ignored = tuple(entry.path for entry in entries if entry.skipped == walk.IGNORED)
        if ignored and any((above / ".git").exists() for above in folders):
            tracked = walk.tracked_despite_ignore_files(folder)
            self.checked.update(path for path in tracked if path.startswith(ignored) and not self.forced_out(path))
        self.view_project(folders)

    def chain(self, folder: Path) -> tuple[list[Path], tuple[Filter, ...]]:
        """The folders that may be this one's project, nearest first, and the ignore files in force inside it.

        What a project ignores, excludes or installs is no part of it, so the chain starts afresh at such a folder.
        """
        if folder not in self.chains:
            above = projects.own_folders(folder)
            folders, ignores = self.chain(above[1]) if len(above) > 1 else ([], ())
            if self.here not in folders and not any(map(_is_marked, folders)):
                ignores = ()  # stray ones, of no project
            prefix = as_prefix(folder)
            if (
                folder.name in walk.FOREIGN_FOLDERS
                or walk.is_environment(prefix)
                or walk.is_ignored(prefix, ignores)
                or self.exclude.verdict(prefix)
            ):
                folders, ignores = [], ()
            self.chains[folder] = above[:1] + folders, ignores + walk.ignore_files(folder)
        return self.chains[folder]

    def view(self, folder: Path, room: float = math.inf) -> bool:
        """Bring a folder's sources into view, unless it holds more entries than there is room for."""
        if folder not in self.viewed and (folder, room) not in self.crowded:
            try:
                entries = list(walk.walk(folder, self.chain(folder)[1], self.exclude, room))
            except walk.Crowded:
                self.crowded.add((folder, room))
            else:
                self.viewed.add(folder)
                self.around.update(entry.path for entry in entries if not entry.skipped)
        return folder in self.viewed

    def view_project(self, folders: list[Path]) -> bool:
        """Bring the project into view: the repository, else what a manifest marks, else a small folder."""
        if not folders:
            return False
        if projects.is_repository(folders[-1]):
            return self.view(folders[-1])
        if marked := [folder for folder in folders if projects.has_manifest(folder)]:
            return self.view(self.settings.root if self.settings.root in marked else marked[0])
        top = _top_package(folders)
        if top:
            self.view(top)
        nearest = top.parent if top else folders[0]
        working = self.here if nearest.is_relative_to(self.here) else nearest
        return any(
            self.view(folder, _SMALL_FOLDER) for folder in dict.fromkeys([working, nearest]) if folder in folders
        )

    def view_imports(self, file: Path, stdin: bytes | None, folders: list[Path]) -> None:
        """For a file that is in no project, bring into view just what it imports."""
        roots = [(_top_package(folders) or file).parent]
        if file.is_relative_to(self.here):
            roots.append(self.here)
        pending = list(projects.imported_paths(file, stdin, roots))
        while pending:
            path = pending.pop()
            if path.is_dir():
                self.view(path)
            elif str(path) not in self.around and not self.exclude.matches(str(path)):
                self.around.add(str(path))
                pending += projects.imported_paths(path, None, roots)

    def files(self) -> Files:
        here = as_prefix(self.here)

        def shown(path: str) -> str:
            if not path.startswith(here) or path == here:
                try:
                    path = os.path.relpath(path) + os.sep * path.endswith(os.sep)
                except ValueError:  # on another drive
                    return path.replace(os.sep, "/")
            return path.removeprefix(here).replace(os.sep, "/")

        # One file is one module, and has one set of findings, however many links lead to it.
        targets = set()
        for link in sorted(filter(os.path.islink, self.checked)):
            target = os.path.realpath(link)
            if (target != link and target in self.checked) or target in targets:
                self.checked.remove(link)
                self.skipped[link] = "link to a checked file"
            targets.add(target)
        skipped = [Skipped(shown(path), reason) for path, reason in self.skipped.items() if path not in self.checked]
        checked = sorted(map(shown, self.checked))
        in_view = sorted([*checked, *map(shown, self.around - self.checked - self.skipped.keys())])
        home = min(map(str, self.viewed or self.checked), default="")
        return Files(tuple(checked), tuple(in_view), tuple(sorted(skipped)), home)


def _is_marked(folder: Path) -> bool:
    return projects.is_repository(folder) or projects.has_manifest(folder)


def _top_package(folders: list[Path]) -> Path | None:
    packages = list(takewhile(projects.is_package, folders))
    return packages[-1] if packages else None
