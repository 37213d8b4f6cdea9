"""Works out the versions in use from the text of locks, manifests and requirements files."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

_LAST = 999  # stands for the last release of a series, whatever its number
_Files = tuple[tuple[str, bytes], ...]


@lru_cache(maxsize=32)
def versions_in_use(levels: tuple[_Files, ...]) -> dict[str, str]:
    locked: dict[str, list[Version]] = defaultdict(list)
    declared: dict[str, list[SpecifierSet]] = {}
    for files in reversed(levels):  # so that the nearest declaration wins
        ranges: dict[str, list[SpecifierSet]] = defaultdict(list)
        for name, data in files:
            # These files are other tools' to validate. What cannot be understood says nothing.
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                for library, version in _locks(name, text):
                    with suppress(InvalidVersion):
                        locked[canonicalize_name(library)].append(Version(version))
                for line in _declarations(name, text):
                    with suppress(InvalidRequirement):
                        requirement = Requirement(line.partition(";")[0])
                        ranges[canonicalize_name(requirement.name)].append(requirement.specifier)
        declared.update(ranges)
    chosen = {name: _choose(locked[name], declared.get(name, [])) for name in sorted({*locked, *declared})}
    return {name: str(version) for name, version in chosen.items() if version}


def _choose(locked: list[Version], ranges: list[SpecifierSet]) -> Version | None:
    ceilings = [ceiling for allowed in ranges for ceiling in _ceilings(allowed)]
    candidates = [*sorted(locked, reverse=True), *sorted(ceilings, reverse=True), None]
    # Ranges for different platforms or extras may exclude each other. One of them is then enough.
    for enough in (all, any):
        for candidate in candidates:
            version = candidate or Version(f"{_LAST}!0")
            if enough(allowed.contains(version, prereleases=True) for allowed in ranges):
                return candidate
    return None


def _ceilings(allowed: SpecifierSet) -> Iterator[Version]:
    for clause in allowed:
        with suppress(InvalidVersion):
            version = Version(clause.version.replace("*", f"{_LAST}.{_LAST}"))
            release = list(version.release)
            if clause.operator in ("==", "===", "<="):
                yield version
            elif clause.operator == "~=":
                yield _last_of(release[:-1])
            elif clause.operator == "<" and any(release):
                while not release[-1]:
                    release.pop()
                yield _last_of([*release[:-1], release[-1] - 1])


def _last_of(series: list[int]) -> Version:
    return Version(".".join(map(str, [*series, _LAST])))


def _locks(name: str, text: str) -> Iterator[tuple[str, str]]:
    if name.endswith(".dist-info/METADATA"):
        library, _, version = name.removesuffix(".dist-info/METADATA").rpartition("-")
        yield library, version
    elif name == "Pipfile.lock":
        for section in ("develop", "default"):
            for library, entry in json.loads(text).get(section, {}).items():
                yield library, entry.get("version", "").lstrip("=")
    elif name.endswith(".lock") or name.startswith("pylock."):
        # The lists of downloads are nine tenths of a lock, and the TOML parser is slow.
        document = tomllib.loads(re.sub(r"(?m)^ +\{ ?(?:url|file) = .*\},\n", "", text))
        for package in document.get("package") or document.get("packages", ()):
            yield package["name"], package.get("version", "")


def _declarations(name: str, text: str) -> Iterator[str]:
    if name.endswith("/METADATA"):
        yield from re.findall(r"(?m)^Requires-Dist: (.*)", text.partition("\n\n")[0])
    elif name == "pyproject.toml":
        yield from _manifest(tomllib.loads(text))
    elif not name.endswith((".lock", ".toml")):
        for line in text.replace("\\\n", " ").split("\n"):
            yield re.split(r"\s(?:#|--)", line)[0]


def _manifest(document: dict[str, Any]) -> Iterator[str]:
    project = document.get("project", {})
    extras = {**project.get("optional-dependencies", {}), **document.get("dependency-groups", {})}
    for group in (project.get("dependencies", ()), *extras.values()):
        yield from (line for line in group if isinstance(line, str))
    poetry = document.get("tool", {}).get("poetry", {})
    for table in (poetry, *poetry.get("group", {}).values()):
        for library, value in table.get("dependencies", {}).items():
            for choice in value if isinstance(value, list) else [value]:
                allowed = choice.get("version", "*") if isinstance(choice, dict) else choice
                for alternative in re.split(r"\|+", allowed):
                    yield library + ",".join(map(_from_poetry, re.findall(r"([<>=!~^]*)\s*(\d[^\s,]*)", alternative)))


def _from_poetry(clause: tuple[str, str]) -> str:
    operator, version = clause
    if operator not in ("^", "~"):
        return f"{operator if operator.strip('=') else '=='}{version}"
    release = Version(version).release
    fixed = 2 if operator == "~" else next((at + 1 for at, number in enumerate(release) if number), len(release))
    return f">={version},=={'.'.join(map(str, release[:fixed]))}.*"
