"""A line for each finding."""

from click import style

from loopfuse.gate import Review
from loopfuse.model.findings import Finding
from loopfuse.report.places import spell
from loopfuse.report.terminal import visible
from loopfuse.scan.result import ScanResult

COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def render(review: Review) -> str:
    return "".join(f"{heading(finding, review.result)} {visible(finding.message)}\n" for finding in review.findings)


def heading(finding: Finding, result: ScanResult) -> str:
    place = style(visible(spell(finding.place, result, column=True)), bold=True)
    return f"{place}: {style(f'{finding.severity}[{finding.rule}]', COLOURS[finding.severity], bold=True)}"
