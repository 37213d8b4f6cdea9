"""Finds and checks `[tool.loopfuse]`. Settings are data: nothing that they name is imported or run."""

import keyword
import math
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, get_args
lazy import tomllib

from loopfuse.model.errors import InputError, suggestion
from loopfuse.model.findings import Severity
from loopfuse.model.settings import Assumptions, Limits, Settings

Reader = Callable[[Any, str], Any]  # takes a value and its key, for the error


def find_settings(start: Path, rules: Collection[str], *, isolated: bool = False) -> Settings:
    """The settings nearest above a path, within its repository."""
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        # Most have no table of ours, and then need no parser, nor be valid.
        if not isolated and file.is_file() and b"loopfuse" in file.read_bytes():
            table = _table(_load(file))
            if table is not None:
                return _settings(table, file, rules)
        if (folder / ".git").exists():
            return Settings(root=folder)
    here = Path.cwd()
    return Settings(root=here if start.is_relative_to(here) else start if start.is_dir() else start.parent)


def read_settings(file: Path, rules: Collection[str]) -> Settings:
    """The settings in a named file. Any but a pyproject.toml may hold the keys at its top."""
    document = _load(file)
    table = _table(document)
    if table is None:
        table = {} if file.name == "pyproject.toml" else document
    return _settings(table, file, rules)


def known_rules(names: Iterable[str], rules: Collection[str], where: str) -> frozenset[str]:
    chosen: set[str] = set()
    for name in names:
        if name not in rules and name != "all":
            advice = suggestion(name, rules) or " `loopfuse explain` lists the rules."
            raise InputError(f"{where}: there is no rule `{name}`.{advice}")
        chosen.update(rules if name == "all" else [name])
    return frozenset(chosen)


def read_assumptions(table: Any, key: str) -> Assumptions:
    readers: dict[str, Reader] = {
        "start-tokens": _whole,
        "step-tokens": _whole,
        "reply-tokens": _whole,
        "bill-retries": _boolean,
        "model": _string,
        "prices": lambda value, key: _entries(value, key, _price),
        "sizes": lambda value, key: _entries(value, key, _count),
    }
    return Assumptions(**_fields(table, key, readers))


def _load(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{os.path.relpath(file)} is not valid TOML: {error}") from error


def _table(document: dict[str, Any]) -> Any:
    tools = document.get("tool")
    return tools.get("loopfuse") if isinstance(tools, dict) else None


def _settings(table: Any, file: Path, rules: Collection[str]) -> Settings:
    def rule_list(value: Any, key: str) -> frozenset[str]:
        return known_rules(_strings(value, key), rules, key)

    def severities(value: Any, key: str) -> dict[str, Severity]:
        levels = _entries(value, key, _severity)
        return {rule: level for name, level in levels.items() for rule in known_rules([name], rules, key)}

    limits: dict[str, Reader] = dict.fromkeys(Limits.__annotations__, _count)
    readers: dict[str, Reader] = {
        "select": rule_list,
        "extend-select": rule_list,
        "ignore": rule_list,
        "severity": severities,
        "per-file-ignores": lambda value, key: _entries(value, key, rule_list),
        "fail-on": _severity,
        "exclude": _strings,
        "force-exclude": _boolean,
        "baseline": _string,
        "limits": lambda value, key: Limits(**_fields(value, key, limits)),
        "guard-module": _module,
        "model-calls": _strings,
        "guard-calls": _strings,
        "pacing-calls": _strings,
        "max-calls": _count,
        "max-usd": _amount,
        "assume": read_assumptions,
    }
    try:
        return Settings(root=file.parent, **_fields(table, "tool.loopfuse", readers))
    except InputError as error:
        raise InputError(f"{os.path.relpath(file)}: {error}") from None


def _fields(table: Any, key: str, readers: dict[str, Reader]) -> dict[str, Any]:
    _require(isinstance(table, dict), table, key, "a table")
    for name in table:
        if name not in readers:
            advice = suggestion(name, readers) or f" The keys are {', '.join(readers)}."
            raise InputError(f"{key} has no key `{name}`.{advice}")
    return {name.replace("-", "_"): readers[name](value, f"{key}.{name}") for name, value in table.items()}


def _entries(table: Any, key: str, read: Reader) -> dict[str, Any]:
    _require(isinstance(table, dict), table, key, "a table")
    return {name: read(value, f'{key}."{name}"') for name, value in table.items()}


def _require(holds: bool, value: Any, key: str, expected: str) -> Any:
    if not holds:
        raise InputError(f"{key} must be {expected}, not {value!r}.")
    return value


def _string(value: Any, key: str) -> Any:
    return _require(isinstance(value, str) and value != "", value, key, "a string with something in it")


def _strings(value: Any, key: str) -> tuple[str, ...]:
    holds = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return tuple(_require(holds, value, key, "a list of strings"))


def _boolean(value: Any, key: str) -> Any:
    return _require(isinstance(value, bool), value, key, "true or false")


def _count(value: Any, key: str) -> Any:
    return _require(type(value) is int and value > 0, value, key, "a whole number above 0")


def _whole(value: Any, key: str) -> Any:
    return _require(type(value) is int and 0 <= value < 10**12, value, key, "a whole number, 0 or more")


def _price(value: Any, key: str) -> tuple[float, ...]:
    holds = isinstance(value, list) and len(value) == 2
    holds = holds and all(type(rate) in (int, float) and 0 <= rate < math.inf for rate in value)
    return tuple(_require(holds, value, key, "the dollars for a million tokens in and out, such as [3, 15]"))


def _amount(value: Any, key: str) -> Any:
    return _require(type(value) in (int, float) and 0 < value < math.inf, value, key, "a finite number above 0")


def _severity(value: Any, key: str) -> Any:
    return _require(value in get_args(Severity), value, key, '"error", "warning" or "note"')


def _module(value: Any, key: str) -> Any:
    # A fix writes this into an import statement, and may make a folder of it.
    holds = all(part.isidentifier() and not keyword.iskeyword(part) for part in _string(value, key).split("."))
    return _require(holds, value, key, "a module's dotted name")
