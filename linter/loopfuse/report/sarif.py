"""SARIF 2.1.0, as GitHub's code scanning reads it."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from loopfuse import __version__
from loopfuse.gate import Review
from loopfuse.model.findings import Finding
from loopfuse.model.places import Note, Place
from loopfuse.report.fingerprints import fingerprints
from loopfuse.report.pages import page
from loopfuse.report.places import hosted, located
from loopfuse.scan.result import ScanResult
from loopfuse.scan.rules import load_rule

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
Json = dict[str, Any]


def render(review: Review) -> str:
    result = review.result
    rules = sorted({finding.rule for finding in review.findings})
    notifications = [
        {"level": "error", "message": _message(message), "locations": [_location(Place(path, 1), result)]}
        for path, message, _ in result.failures
    ]
    run = {
        "tool": {"driver": {"name": "loopfuse", "semanticVersion": __version__, "rules": [*map(_rule, rules)]}},
        "invocations": [{"executionSuccessful": not result.failures, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(finding, rules.index(finding.rule), fingerprint, result)
            for finding, fingerprint in zip(review.findings, fingerprints(review), strict=True)
        ],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _rule(name: str) -> Json:
    rule = load_rule(name)
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.page, "markdown": page(rule)},
        "defaultConfiguration": {"level": rule.severity, "enabled": not rule.opt_in},
        "properties": {"tags": ["reliability"], "problem.severity": rule.severity.replace("note", "recommendation")},
    }


def _result(finding: Finding, index: int, fingerprint: str, result: ScanResult) -> Json:
    flows = {"The calls down to the model": finding.calls, "The evidence": finding.evidence}
    return {
        "ruleId": finding.rule,
        "ruleIndex": index,
        "level": finding.severity,
        "message": _message(located(f"{finding.message} {finding.advice}".strip(), finding.place, result)),
        "locations": [_location(finding.place, result)],
        "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:1"},
        "relatedLocations": [{"id": n, **_step(note, result)} for n, note in enumerate(finding.related, 1)],
        "codeFlows": [_flow(title, notes, result) for title, notes in flows.items() if notes],
    }


def _flow(title: str, notes: Sequence[Note], result: ScanResult) -> Json:
    steps = [{"location": _step(note, result)} for note in notes]
    return {"message": _message(title), "threadFlows": [{"locations": steps}]}


def _step(note: Note, result: ScanResult) -> Json:
    return {**_location(note.place, result), "message": _message(located(note.message, note.place, result))}


def _location(place: Place, result: ScanResult) -> Json:
    path, line, column = hosted(place, result)
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line, "startColumn": column}}}


def _message(text: str) -> Json:
    # In a SARIF message `[text](target)` is a link, and quoted code such as `tools[name](1)` must not become one.
    return {"text": re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text)}
