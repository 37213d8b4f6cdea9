"""GitLab's Code Quality report."""

import json

from loopfuse.gate import Review
from loopfuse.report.fingerprints import fingerprints
from loopfuse.report.places import hosted, located

_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}


def render(review: Review) -> str:
    issues = []
    for finding, fingerprint in zip(review.findings, fingerprints(review), strict=True):
        place = hosted(finding.place, review.result)
        issues.append(
            {
                "check_name": finding.rule,
                "description": f"{finding.rule}: {located(finding.message, finding.place, review.result)}",
                "fingerprint": fingerprint,
                "severity": _SEVERITIES[finding.severity],
                "location": {"path": place.path, "lines": {"begin": place.line}},
            }
        )
    return json.dumps(issues) + "\n"
