"""`# loopfuse: ignore[rule, ...] reason`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopfuse.discover.comments import Directive
from loopfuse.model.errors import suggestion
from loopfuse.model.findings import Finding
from loopfuse.model.places import Place
from loopfuse.model.settings import Settings
from loopfuse.scan.result import ScanResult
from loopfuse.scan.rules import load_rule, rule_names

_FORM = re.compile(r"ignore\s*\[([^\]]*)\](.*)")
_ANOTHER_TOOL = re.compile(r"#\s*(noqa|nosec|(type|pragma|pylint|pyright|fmt|ruff):).*")
_SPELLING = "Write `# loopfuse: ignore[rule] reason`."


class Suppression(NamedTuple):
    place: Place
    lines: range
    rules: tuple[str, ...]
    has_reason: bool


def suppress(result: ScanResult, settings: Settings) -> tuple[list[Finding], list[Finding]]:
    """The findings that no comment covers, and findings about the comments themselves."""
    by_path = {path: [_parse(path, found) for found in comments] for path, comments in result.directives.items()}
    used: set[tuple[Place, str]] = set()
    kept = []
    for finding in result.findings:
        covering = {
            (suppression.place, finding.rule)
            for place in filter(None, (finding.place, finding.site))
            for suppression in by_path.get(place.path, ())
            if place.line in suppression.lines and finding.rule in suppression.rules
        }
        used |= covering
        if not covering:
            kept.append(finding)

    known = rule_names()

    def faults(suppression: Suppression) -> Iterator[tuple[str, str, str]]:
        if not suppression.rules:
            yield "invalid-suppression", "This comment names no rule, so it suppresses nothing.", _SPELLING
        elif not suppression.has_reason:
            advice = "After the `]`, say what ends the loop, so that a reviewer can check it."
            yield "invalid-suppression", "This suppression gives no reason.", advice
        for rule in suppression.rules:
            if rule not in known:
                message = f"There is no rule `{rule}`.{suggestion(rule, known)}"
                yield "invalid-suppression", message, "`loopfuse explain` lists the rules."
            elif (suppression.place, rule) not in used and not result.failures and runs(rule, settings):
                advice = "Remove it, or move it to the statement that is reported."
                yield "unused-suppression", f"There is no `{rule}` finding here to suppress.", advice

    return kept, [
        Finding(rule, load_rule(rule).severity, suppression.place, message, advice=advice)
        for path in by_path.keys() & result.checked
        for suppression in by_path[path]
        for rule, message, advice in faults(suppression)
        if settings.enables(rule)
    ]


def runs(rule: str, settings: Settings) -> bool:
    """Only a rule that ran can show that a suppression, or an entry of the baseline, is no longer needed."""
    return rule in rule_names() and settings.enables(rule, opt_in=load_rule(rule).opt_in)


def _parse(path: str, directive: Directive) -> Suppression:
    line, column, first, last, body = directive
    form = _FORM.match(body)
    names, reason = form.groups() if form else ("", "")
    has_reason = any(map(str.isalnum, _ANOTHER_TOOL.sub("", reason)))
    rules = tuple(dict.fromkeys(names.replace(",", " ").split()))
    return Suppression(Place(path, line, column), range(first, last + 1), rules, has_reason)
