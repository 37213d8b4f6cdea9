"""What one project's earlier scans worked out, each under a key that covers all that it depended on."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec
from typing import Any, NamedTuple

import loopfuse
import loopfuse_rules
from loopfuse.discover.files import Files
from loopfuse.model.settings import Settings
from loopfuse.scan.indexing import Indexed
from loopfuse.scan.records import Carried, Record
from loopfuse.scan.store import Store, digest
lazy from loopfuse.discover.versions import statements
lazy from loopfuse.scan.carrying import carry

Groups = list[list[str]]
Indexes = dict[str, tuple[Any, ...]]  # the fields of each file's `Indexed`
Pins = dict[str, bytes]  # a source, perhaps gone, of each folder whose versions were read; a digest of what says so
Kept = tuple[Pins, bytes, tuple[Any, ...]]  # with the packed findings, and the fields of a `Record` if there is one
Findings = dict[bytes, dict[bytes, Kept]]  # by the group's key, and then the settings'

_APPLIED_LATER = {"severity", "per_file_ignores", "fail_on", "baseline", "exclude", "force_exclude"}
_ABSENT = Indexed(b"")
_FEW_EDITS = 20
_SETTINGS_KEPT = 4  # for each group, so that a hook and an editor with different rules do not evict each other


class Earlier(NamedTuple):
    """What a group's analysis can start from."""

    pins: Pins
    carried: Carried


def stated_versions(path: str) -> tuple[Any, bytes]:
    stated = statements(path)
    return stated, digest([[(name, digest(data)) for name, data in level] for level in stated])


class Cache:
    def __init__(self, files: Files, settings: Settings, enabled: bool) -> None:
        # Places are relative to the working directory, so it is part of the name.
        name = digest((os.getcwd(), files.home, sys.version))
        self._store = Store(name, own_code()) if enabled and files.in_view else None
        stored = self._store and self._store.read()
        self._files: Indexes
        self._grouping: tuple[bytes, Groups]
        self._findings: Findings
        self._files, self._grouping, self._findings = stored or ({}, (b"", []), {})
        self._old_files: Indexes = self._files
        self._old_groups: Groups = self._grouping[1]
        self._old_findings: Findings = self._findings
        self._settings = digest(
            [
                (key, sorted(value) if isinstance(value, frozenset) else value)
                for key, value in vars(settings).items()
                if key not in _APPLIED_LATER
            ]
        )
        self._changed = False

    @property
    def is_empty(self) -> bool:
        return not self._files

    def indexed(self, path: str) -> Indexed | None:
        """What the file held last time. Compare its digest before you trust it."""
        return Indexed(*self._files[path]) if path in self._files else None

    def groups(self, files: Mapping[str, Indexed], connect: Callable[[], Groups]) -> Groups:
        """Keep today's files in place of the old, and give their groups."""
        now = {path: tuple(indexed) for path, indexed in sorted(files.items()) if indexed.digest}
        if now != self._files:
            self._files, self._changed = now, True
            links = digest(b"".join(os.fsencode(path) + b"\0" + digest(files[path].imports) for path in now))
            if links != self._grouping[0]:
                self._grouping = links, connect()
            keys = (_key(group, now) for group in self._grouping[1])
            self._findings = {key: self._findings[key] for key in keys if key in self._findings}
        return self._grouping[1]

    def findings(self, group: list[str]) -> bytes | Earlier | None:
        """The packed findings if they are known, or else what is left from before the latest edits."""
        if kept := self._kept(group, self._files, self._findings):
            return kept[1]
        earlier = self._earlier(group)
        if not earlier or earlier.carried.findings is None:
            return earlier
        self.keep_findings(group, earlier.pins, earlier.carried.findings, earlier.carried.record)
        return earlier.carried.findings

    def _kept(self, group: list[str], files: Indexes, findings: Findings) -> Kept | None:
        kept = findings.get(_key(group, files), {}).get(self._settings)
        return kept if kept and all(stated_versions(path)[1] == stated for path, stated in kept[0].items()) else None

    def _earlier(self, group: list[str]) -> Earlier | None:
        # Files may have joined or left, so it follows on from the old group that has most of them.
        shares = Counter(self._old_group_of[path] for path in group if path in self._old_group_of)
        before = self._old_groups[shares.most_common(1)[0][0]] if shares else []
        kept = self._kept(before, self._old_files, self._old_findings)
        if not kept or not kept[2]:
            return None
        old = {path: Indexed(*self._old_files[path]) for path in before}
        new = {path: Indexed(*self._files[path]) for path in group}
        pairs = {path: (old.get(path, _ABSENT), new.get(path, _ABSENT)) for path in old | new}
        edits = {path: (a.summary, b.summary) for path, (a, b) in pairs.items() if a.digest != b.digest}
        if len(edits) > max(_FEW_EDITS, len(group) // 4):
            return None  # comparing them all would take longer than starting again
        return Earlier(kept[0], carry(kept[1], Record(*kept[2]), edits, before, group))

    @cached_property
    def _old_group_of(self) -> dict[str, int]:
        return {path: number for number, group in enumerate(self._old_groups) for path in group}

    def keep_findings(self, group: list[str], pins: Pins, findings: bytes, record: Record | None) -> None:
        key = _key(group, self._files)
        others = [entry for entry in self._findings.get(key, {}).items() if entry[0] != self._settings]
        self._findings[key] = dict([*others, (self._settings, (pins, findings, tuple(record or ())))][-_SETTINGS_KEPT:])
        self._changed = True

    def save(self) -> None:
        if self._store and self._changed:
            self._store.write((self._files, self._grouping, self._findings))


def _key(paths: list[str], files: Indexes) -> bytes:
    return digest(b"".join(os.fsencode(path) + b"\0" + files[path][0] for path in paths))


def own_code() -> bytes:
    """The version number would miss a checkout of loopfuse that is being worked on, or installed from a branch."""
    code = sha256()
    for top in (*loopfuse.__path__, *loopfuse_rules.__path__):
        for folder, inner, names in os.walk(top):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            for name in sorted(names):
                if name.endswith((".py", ".json", ".toml")) and not name.startswith("."):
                    with open(os.path.join(folder, name), "rb", buffering=0) as file:
                        code.update(os.fsencode(name) + b"\0" + file.read())
    # Reading a library's version takes longer than checking a file. An upgrade rewrites this file.
    for library in ("astroid", "genai_prices", "libcst", "packaging"):
        if (spec := find_spec(library)) and spec.origin:
            status = os.stat(spec.origin)  # not the change time, which each hard link that uv makes would move
            code.update(b"%d %d" % (status.st_ino, status.st_mtime_ns))
    return code.digest()
