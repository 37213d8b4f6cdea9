"""Where a file's copy of the guard lives, and the import that reaches it however the file is run.

A package keeps its copy inside itself, so that the copy ships in its wheel. A script or notebook has one beside it.
"""

import ast
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from loopfuse.catalog.packages import THIRD_PARTY
from loopfuse.discover.files import find_files
from loopfuse.discover.projects import has_manifest, is_package, is_repository, own_folders
from loopfuse.discover.sources import Unreadable, read_bytes
from loopfuse.model.settings import Settings

COPY = "_loopfuse"
_IMPORT = re.compile(rb"\n[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+import[ \t(\r\n]*(\w*)|import[ \t]+([\w.]+))")


class Home(NamedTuple):
    folder: Path | None  # of the copy; None when the guard is installed
    module: str  # as an import names it, such as `_loopfuse`, `.._loopfuse` or `app._loopfuse`
    beside: ast.stmt | None = None  # an import of the file's own that shows this one to work there
    either_way: bool = False  # whether the file may be run both as a script and as a part of a package


class Homes:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._imports: dict[Path, set[str]] = {}

    def of(self, path: str, tree: ast.Module) -> Home:
        if self._settings.guard_module:
            return Home(self.configured(), self._settings.guard_module)
        file = Path(os.path.realpath(path))
        folder = file.parent
        script = Home(folder / COPY, COPY)
        if file.suffix == ".ipynb":
            return script
        above = self._folders(folder)
        imports = [(statement, name) for statement in tree.body for name in _imported(statement)]
        for statement, name in imports:
            for top in above:
                if _names_folder(name, top) and (not is_package(top.parent) or self._is_root(top.parent)):
                    home = _first_with_code(top, folder)
                    return Home(home / COPY, ".".join([*home.relative_to(top.parent).parts, COPY]), statement)
        if relative := [
            statement for statement in tree.body if isinstance(statement, ast.ImportFrom) and statement.level
        ]:
            proven = max(statement.level for statement in relative) - 1
            return self._relative(folder, above, proven)._replace(beside=relative[0])
        sibling = next((statement for statement, name in imports if _names_sibling(name, file)), None)
        if not is_package(folder) and (sibling or self._is_root(folder)):
            return script._replace(beside=sibling)
        names = self._imported_under(above[-1])
        is_imported = any(f".{name}".endswith(f".{folder.name}.{file.stem}") for name in names)
        in_package = any(map(is_package, takewhile(lambda outer: not self._is_root(outer), above)))
        is_top_level = sibling or _has_main(tree) or (_is_own(file.stem) and file.stem in names)
        if not is_top_level and (is_imported or (in_package and not _runs_code(tree))):
            return self._relative(folder, above, 0)
        return script._replace(beside=sibling, either_way=True)

    def configured(self) -> Path | None:
        """Where the `guard-module` setting puts the copy, unless it names a package that is installed."""
        root, name = self._settings.root, self._settings.guard_module
        if not name or name.partition(".")[0] == "loopfuse":
            return None
        *package, last = name.split(".")
        for base in (root / "src", root):
            parent = base.joinpath(*package)
            if parent.is_dir() and (package or (parent / last).exists()):
                return None if (parent / f"{last}.py").exists() else parent / last
        if package or (root / f"{last}.py").exists() or last in self._imported_under(root):
            return None
        return (root / "src" if (root / "src").is_dir() else root) / last

    def _is_root(self, folder: Path) -> bool:
        """Whether a folder holds a project's top-level modules, even if it has a stray `__init__.py`."""
        marked = is_repository(folder) or has_manifest(folder) or (folder / "pyproject.toml").exists()
        return marked or folder.name == "src" or (folder == self._settings.root and not is_package(folder))

    def _folders(self, folder: Path) -> list[Path]:
        """A folder and those above it, up to its project's."""
        found = []
        for outer in own_folders(folder) or [folder]:
            found.append(outer)
            if outer.name != "src" and self._is_root(outer):
                return found
        return found[: 1 + max(1, *(depth + 1 for depth, outer in enumerate(found) if is_package(outer)), 0)]

    def _relative(self, folder: Path, above: list[Path], proven: int) -> Home:
        """The top package is the nearest that the project imports by name: climbing past that would fail.

        The file's own imports climb `proven` levels.
        """
        inside = list(takewhile(lambda outer: not self._is_root(outer), above)) or [folder]
        nearest = next((depth for depth, outer in enumerate(inside) if is_package(outer)), 0)
        depth = nearest + max(len(list(takewhile(is_package, inside[nearest:]))) - 1, 0)
        if depth > proven:
            names = self._imported_under(above[-1])
            for lower, outer in enumerate(inside[:depth]):
                if lower >= proven and _is_own(outer.name) and any(_names_folder(name, outer) for name in names):
                    depth = lower
                    break
        depth = max(depth, proven)
        return Home((folder, *folder.parents)[depth] / COPY, "." * (depth + 1) + COPY)

    def _imported_under(self, root: Path) -> set[str]:
        """The absolute names that a project's files import."""
        if root not in self._imports:
            names = self._imports[root] = set()
            for path in find_files([root], self._settings).checked:
                with suppress(Unreadable):
                    for module, name, plain in set(_IMPORT.findall(b"\n" + read_bytes(path))):
                        names.update(found.decode() for found in (plain, module, module + b"." + name))
        return self._imports[root]


def _imported(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.Import):
        yield from (alias.name for alias in statement.names)
    elif isinstance(statement, ast.ImportFrom):
        prefix = "." * statement.level + (f"{statement.module}." if statement.module else "")
        yield from (prefix + alias.name for alias in statement.names)


def _is_own(name: str) -> bool:
    return name not in sys.stdlib_module_names and name not in THIRD_PARTY


def _has_module(folder: Path, name: str) -> bool:
    return bool(name) and (os.path.isfile(folder / f"{name}.py") or os.path.isdir(folder / name))


def _names_folder(dotted: str, folder: Path) -> bool:
    """Whether an absolute import starts at this folder."""
    first, _, rest = dotted.partition(".")
    if first != folder.name:
        return False
    if is_package(folder / first) or (_has_module(folder, first) and not is_package(folder)):
        return False  # a checkout is often named after the package in it
    return _has_module(folder, rest.partition(".")[0]) or (is_package(folder) and _is_own(first))


def _names_sibling(dotted: str, file: Path) -> bool:
    first = dotted.partition(".")[0]
    return first != file.stem and _is_own(first) and _has_module(file.parent, first)


def _first_with_code(top: Path, folder: Path) -> Path:
    """A namespace such as `acme` in `acme.billing` is shared with other wheels, so the copy goes further down."""
    down = [outer for outer in reversed((folder, *folder.parents)) if outer.is_relative_to(top)]
    return next((outer for outer in down if any(outer.glob("*.py"))), folder)


def _runs_code(tree: ast.Module) -> bool:
    """Whether a module does work when it is loaded, as a script does."""
    return any(
        isinstance(statement, ast.While | ast.For | ast.With)
        or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call))
        for statement in tree.body
    )


def _has_main(tree: ast.Module) -> bool:
    return any(isinstance(statement, ast.If) and "__main__" in ast.dump(statement.test) for statement in tree.body)
