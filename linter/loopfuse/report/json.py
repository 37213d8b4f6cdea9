"""The report for programs. Fields may be added within a version, never changed or removed."""

import json
from typing import Any

from loopfuse.gate import Review
from loopfuse.model.findings import Finding
from loopfuse.model.places import Place
from loopfuse.scan.result import ScanResult

VERSION = 1


def render(review: Review) -> str:
    result = review.result
    document = {
        "version": VERSION,
        "files": len(result.checked),
        "findings": [_finding(finding, result) for finding in review.findings],
        "left_out": {
            "suppressed": review.suppressed,
            "baselined": review.baselined or 0,
            "unchanged": review.unchanged,
            "untracked": review.untracked,
        },
        "skipped": [skipped._asdict() for skipped in result.skipped],
        "failures": [{"path": failure.path, "message": failure.message} for failure in result.failures],
    }
    return json.dumps(document) + "\n"


def _finding(finding: Finding, result: ScanResult) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        **place_fields(finding.place, result),
        "message": finding.message,
        "scope": finding.scope,
        "site": place_fields(finding.site or finding.place, result),
        "related": [
            {**place_fields(place, result), "message": message, "kind": kind}
            for kind, notes in (("evidence", finding.evidence), ("call", finding.calls))
            for place, message in notes
        ],
        "advice": finding.advice,
        "fix": None if finding.fix is None else "safe" if finding.fix.safe else "unsafe",
        "no_fix": finding.no_fix or None,
    }


def place_fields(place: Place, result: ScanResult) -> dict[str, Any]:
    cell = result.cell(place)
    return {**place._asdict(), "cell": cell[0], "line": cell[1]} if cell else place._asdict()
