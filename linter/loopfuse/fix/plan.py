"""Works out, in memory, what a set of findings changes. A fix is made whole or not at all."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from loopfuse.discover.sources import Source
from loopfuse.discover.stack import run_deep
from loopfuse.fix import copies
from loopfuse.fix.homes import Homes
from loopfuse.fix.unfixable import Unfixable
from loopfuse.model.edits import Edit
from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
lazy from loopfuse.fix.rewrite import rewrite  # libcst is slow to load


class Changed(NamedTuple):
    source: Source
    data: bytes
    copy: Path | None  # the copy of the guard that it now imports
    growth: list[tuple[int, int]]  # the lines after each of these old ones move down by so many


@dataclass
class Plan:
    files: list[Changed] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    declined: dict[Finding, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # errors of loopfuse's own, by file


class Planner:
    def __init__(self, settings: Settings, source: Callable[[str], Source | None]) -> None:
        self._settings = settings
        self._source = source
        self._homes = Homes(settings)
        self._tried: dict[tuple[str, str], Changed | Unfixable] = {}
        self._failures: dict[str, str] = {}

    def plan(self, findings: Sequence[Finding]) -> Plan:
        return run_deep(self._plan, findings)

    def _plan(self, findings: Sequence[Finding]) -> Plan:
        plan = Plan(fixed=[finding for finding in findings if finding.fix], failures=self._failures)
        while True:
            by_path: dict[str, list[Finding]] = defaultdict(list)
            for finding in plan.fixed:
                for path in dict.fromkeys(edit.place.path for edit in _edits([finding])):
                    by_path[path].append(finding)
            outcomes = {path: self._attempt(path, own) for path, own in sorted(by_path.items())}
            failed = [path for path, outcome in outcomes.items() if isinstance(outcome, Unfixable)]
            if not failed:
                plan.files = [
                    new for new in outcomes.values() if isinstance(new, Changed) and new.data != new.source.data
                ]
                return plan
            for path in failed:
                kept: list[Finding] = []
                for finding in by_path[path]:
                    if isinstance(outcome := self._attempt(path, [*kept, finding]), Unfixable):
                        plan.declined.setdefault(finding, str(outcome))
                    else:
                        kept.append(finding)
            plan.fixed = [finding for finding in plan.fixed if finding not in plan.declined]

    def _attempt(self, path: str, findings: Sequence[Finding]) -> Changed | Unfixable:
        edits = [edit for edit in _edits(findings) if edit.place.path == path]
        key = (path, repr(edits))
        if key not in self._tried:
            try:
                self._tried[key] = self._rewrite(path, edits)
            except Unfixable as refusal:
                self._tried[key] = refusal
            except Exception as error:
                self._failures[path] = f"{type(error).__name__}: {error}"
                self._tried[key] = Unfixable("loopfuse failed on this file")
        return self._tried[key]

    def _rewrite(self, path: str, edits: Sequence[Edit]) -> Changed:
        if not (source := self._source(path)):
            raise Unfixable(f"`{path}` cannot be read")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise Unfixable(f"`{path}` is read-only")
        data, home, growth = rewrite(source, edits, self._homes, self._settings.guard_module)
        copy = home.folder if home else None
        if copy and copies.state(copy) == "foreign":
            if not self._settings.guard_module:
                raise Unfixable(f"`{os.path.relpath(copy)}` is not loopfuse's; set `guard-module` to another place")
            copy = None
        return Changed(source, data, copy, growth)


def _edits(findings: Sequence[Finding]) -> list[Edit]:
    return [edit for finding in findings if finding.fix for edit in finding.fix.edits]
