"""Which file an import means, without running anything or knowing `sys.path`."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping

from loopfuse.catalog.packages import THIRD_PARTY
from loopfuse.index.summary import Imports

Parts = tuple[str, ...]


class ModuleTable:
    def __init__(self, paths: Iterable[str]) -> None:
        self._files: dict[Parts, str] = {}
        self._folders: dict[str, Parts] = {}
        self._packages: set[Parts] = set()
        self._by_name: dict[str, list[Parts]] = {}
        self._found: dict[tuple[str, Parts], list[str]] = {}
        self._answers: dict[tuple[str, str], str | None] = {}
        here = os.getcwd()
        for path in sorted(paths):
            stem, suffix = os.path.splitext(os.path.normpath(os.path.join(here, path)))
            parts = tuple(stem.split(os.sep))
            self._folders[path] = parts[:-1]
            if suffix.lower() == ".ipynb":
                continue
            if parts[-1] == "__init__":
                parts = parts[:-1]
                self._packages.add(parts)
            self._files[parts] = path
            self._by_name.setdefault(parts[-1], []).append(parts)

    def imported(self, imports: Imports, importer: str) -> Iterator[str]:
        """The files that some imports may mean."""
        for module, names in imports:
            if module.startswith(".") or module.rpartition(".")[2] in self._by_name:
                yield self.find(module, importer) or importer
            for name in self._by_name.keys() & names:
                yield self.find(submodule(module, name), importer) or importer

    def find(self, name: str, importer: str) -> str | None:
        """The path of the module `name`, which may start with dots, as the file `importer` sees it."""
        if (name, importer) not in self._answers:
            self._answers[name, importer] = self._find(name, importer)
        return self._answers[name, importer]

    def _find(self, name: str, importer: str) -> str | None:
        folder = self._folders[importer]
        if name.startswith("."):
            rest = name.lstrip(".")
            base = folder[: len(folder) - (len(name) - len(rest) - 1)]
            return self._files.get(base + tuple(rest.split(".")) if rest else base)
        if name.rpartition(".")[2] not in self._by_name:
            return None
        if (name, folder) not in self._found:
            self._found[name, folder] = self._search(tuple(name.split(".")), folder)
        return next((path for path in self._found[name, folder] if path != importer), None)

    def _search(self, wanted: Parts, folder: Parts) -> list[str]:
        """The modules that end in `wanted`, nearest first."""
        if wanted[0] in sys.stdlib_module_names:
            return []
        known = wanted[0] in THIRD_PARTY
        above = [folder[:depth] for depth in range(len(folder), 0, -1) if folder[:depth] + wanted in self._files]
        # A package's own folder is on the path only when one of its files is run as a script.
        found = [root for root in above if root not in self._packages]
        found = found or [root for root in above if not known]
        if not found:
            roots = [parts[: -len(wanted)] for parts in self._by_name[wanted[-1]] if parts[-len(wanted) :] == wanted]
            roots = [root for root in roots if root not in self._packages]
            found = [
                root for root in roots if (*root, wanted[0]) in self._packages and (not known or root[-1] == "src")
            ]
            found.sort(key=lambda root: -sum(root[: depth + 1] == folder[: depth + 1] for depth in range(len(root))))
            if not found and len(roots) == 1 and not known:
                found = roots
        return [self._files[root + wanted] for root in found[:2]]


def submodule(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"


def connected(files: Mapping[str, Imports]) -> list[list[str]]:
    """Group the files that imports join, in either direction. No verdict depends on a file outside its group."""
    table = ModuleTable(files)
    groups = {path: [path] for path in sorted(files)}
    for path, imports in files.items():
        # The package above makes a file's absolute name, so it belongs with it.
        package = ".." if path.endswith("__init__.py") else ".", ()
        for target in table.imported((package, *imports), path):
            if groups[target] is not groups[path]:
                smaller, larger = sorted((groups[target], groups[path]), key=len)
                larger += smaller
                groups.update(dict.fromkeys(smaller, larger))
    return [sorted(group) for group in {id(group): group for group in groups.values()}.values()]
