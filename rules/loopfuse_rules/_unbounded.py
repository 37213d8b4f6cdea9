"""What the rules for unbounded cycles share: the finding."""

from collections.abc import Iterator
from dataclasses import replace

from loopfuse.api import Cycle, Finding, Fix, Guard, Project
from loopfuse_rules._bounded import token_guard, unbudgeted
from loopfuse_rules._guarding import fix_for, number


def faulty(project: Project, fault: str) -> Iterator[Cycle]:
    return (cycle for cycle in project.cycles if cycle.fault == fault)


def _retries_a_runaway(project: Project, retry: Cycle) -> bool:
    """Whether the way from a retry to the model goes through a loop or recursion that is getting a guard."""
    return any(
        inner.fault and inner.shape in ("loop", "recursion") and inner.calls and inner.calls[0] in retry.calls
        for inner in project.cycles
    )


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
    if fix and cycle.shape == "decorator" and _retries_a_runaway(project, cycle):
        # The library would take the inner guard's halt for one more failure. A guard above it refuses the restart.
        usual = project.settings.limits
        budget = (("tokens", number(usual.tokens * usual.attempts)),)
        fix = Fix((*fix.edits, Guard(cycle.place, "decorators", arguments=budget, step=False)))
    message = f"{claim} {cycle.reason[:1].upper()}{cycle.reason[1:].rstrip('.')}." if cycle.reason else claim
    evidence = cycle.evidence + project.traits.costs(cycle)
    return Finding(rule, "error", cycle.place, message, cycle.scope, None, cycle.calls, evidence, advice, fix, no_fix)
