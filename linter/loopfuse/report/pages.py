"""The rules' pages, as Markdown, for `explain`, SARIF and the manual."""

from collections.abc import Iterable

from loopfuse.gate import SEVERITIES
from loopfuse.scan.rules import Rule


def by_severity(rules: Iterable[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: (SEVERITIES.index(rule.severity), rule.opt_in, rule.name))


def level(rule: Rule) -> str:
    return f"{rule.severity}, opt-in" if rule.opt_in else rule.severity


def page(rule: Rule) -> str:
    when = f"Off unless selected, as by `--extend-select {rule.name}`." if rule.opt_in else "On by default."
    body = rule.page.removeprefix(rule.summary)
    return f"# {rule.name}\n\n{rule.summary}\n\nSeverity: {rule.severity}. {when}{body}\n"
