"""What the rules for unbounded cycles share: the finding."""

from collections.abc import Iterator
from dataclasses import replace

from loopfuse.api import Cycle, Finding, Fix, Project
from loopfuse_rules._bounded import token_guard, unbudgeted
from loopfuse_rules._guarding import fix_for


def faulty(project: Project, fault: str) -> Iterator[Cycle]:
    return (cycle for cycle in project.cycles if cycle.fault == fault)


def report(rule: str, project: Project, cycle: Cycle, claim: str, advice: str) -> Finding:
    fix, no_fix = fix_for(cycle, project.settings.limits)
    if (
        fix
        and cycle.native_fix
        and cycle.shape == "call"
        and not cycle.usd_option
        and project.settings.enables("missing-budget")
    ):
        # The library's limit counts only steps. One fix covers the tokens too, so that no new warning follows it.
        limited = replace(cycle, verdict="bounded", fault=None, requests=project.settings.limits.steps)
        if exposure := unbudgeted(project, limited):
            fix = Fix(fix.edits + token_guard(project, limited, exposure).edits)
    message = f"{claim} {cycle.reason[:1].upper()}{cycle.reason[1:].rstrip('.')}." if cycle.reason else claim
    evidence = cycle.evidence + project.traits.costs(cycle)
    return Finding(rule, "error", cycle.place, message, cycle.scope, None, cycle.calls, evidence, advice, fix, no_fix)
