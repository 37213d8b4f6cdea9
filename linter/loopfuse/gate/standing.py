"""Applies what a project says about its findings: comments, ignores by path, and severities."""

import os
from collections.abc import Sequence
from dataclasses import replace

from loopfuse.discover.patterns import Patterns
from loopfuse.discover.walk import Filter, as_prefix
from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
from loopfuse.scan.result import ScanResult
lazy from loopfuse.gate.suppressions import suppress


def standing(result: ScanResult, settings: Settings, further: Sequence[Finding] = ()) -> tuple[list[Finding], int]:
    """The findings that stand, in order, and how many were suppressed. No comment suppresses the `further` ones."""
    found, about_comments = list(result.findings), list[Finding]()
    if result.directives:
        found, about_comments = suppress(result, settings)
    ignores = [
        (Filter(as_prefix(settings.root), Patterns([p])), rules) for p, rules in settings.per_file_ignores.items()
    ]

    def stands(finding: Finding) -> bool:
        path = finding.place.path
        return not any(finding.rule in rules and paths.matches(os.path.abspath(path)) for paths, rules in ignores)

    found = list(filter(stands, found))
    suppressed = len(result.findings) - len(found)
    found += filter(stands, (*about_comments, *further))
    found = [replace(f, severity=settings.severity[f.rule]) if f.rule in settings.severity else f for f in found]
    return sorted(found, key=lambda finding: (finding.place, finding.rule)), suppressed
