"""Decides which of a scan's findings are reported, and whether they fail the run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from loopfuse.gate.standing import standing
from loopfuse.model.findings import Finding, Severity
from loopfuse.model.settings import Settings
from loopfuse.scan.result import ScanResult
lazy from loopfuse.gate.baseline import in_scope, read_baseline
lazy from loopfuse.gate.copies import untracked_guards
lazy from loopfuse.gate.git import tracked_files
lazy from loopfuse.gate.history import already_present
lazy from loopfuse.gate.identity import identify, match

SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # the worst first


class Review(NamedTuple):
    result: ScanResult
    settings: Settings
    findings: Sequence[Finding]
    # How many findings were left out, for each reason.
    suppressed: int = 0
    baselined: int | None = None  # None where there is no baseline
    unchanged: int = 0
    untracked: int = 0
    stale: int = 0  # how many that the baseline accepts no longer occur

    @property
    def failing(self) -> list[Finding]:
        levels = SEVERITIES[: SEVERITIES.index(self.settings.fail_on) + 1]
        return [finding for finding in self.findings if finding.severity in levels]

    @property
    def status(self) -> int:
        return 2 if self.result.failures else 1 if self.failing else 0


def review(
    result: ScanResult,
    settings: Settings,
    *,
    baseline: Path | None = None,
    since: str | None = None,
    tracked: bool = False,
    jobs: int | None = None,
) -> Review:
    """`since` is a commit. The modules for each option are imported only when it is used."""
    copies = [Path(path) for path, _ in result.skipped if f"/{path}".endswith("/_loopfuse/")]
    further: list[Finding] = []
    if tracked and copies and settings.enables("untracked-guard"):
        further += untracked_guards(result, copies)
    found, suppressed = standing(result, settings, further)
    left, counts = dict(enumerate(found)), {}

    def leave_out(reason: str, positions: set[int]) -> None:
        counts[reason] = sum(left.pop(position, None) is not None for position in positions)

    if tracked and left:
        known = tracked_files({finding.place.path for finding in found})
        leave_out("untracked", {position for position in left if found[position].place.path not in known})
    # Each of these sees every finding: otherwise one old loop would excuse two, one through each.
    if baseline:
        accepted = read_baseline(baseline)
        positions, unmatched = match(identify(found, result, settings.root), accepted)
        leave_out("baselined", positions)
        counts["stale"] = len(in_scope(unmatched, result, settings))
    if since and left:
        leave_out("unchanged", already_present(found, list(left.values()), result, settings, since, jobs))
    return Review(result, settings, list(left.values()), suppressed, **counts)
