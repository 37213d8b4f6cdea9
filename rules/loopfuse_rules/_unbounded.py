"""What the rules for unbounded cycles share: the finding."""

from collections.abc import Iterator

from loopfuse.api import Cycle, Finding, Project
from loopfuse_rules._guarding import fix_for


def faulty(project: Project, fault: str) -> Iterator[Cycle]:
    return (cycle for cycle in project.cycles if cycle.fault == fault)


def report(rule: str, project: Project, cycle: Cycle, claim: str, advice: str) -> Finding:
    fix, no_fix = fix_for(cycle, project.settings.limits)
    message = f"{claim} {cycle.reason[:1].upper()}{cycle.reason[1:].rstrip('.')}." if cycle.reason else claim
    evidence = cycle.evidence + project.traits.costs(cycle)
    return Finding(rule, "error", cycle.place, message, cycle.scope, None, cycle.calls, evidence, advice, fix, no_fix)
