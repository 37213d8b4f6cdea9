"""What the rules for unbounded cycles share: the finding, and the guard that suits each cycle."""

from collections.abc import Iterator
from math import ceil

from loopfuse.api import GUARD, Cycle, Finding, Fix, Guard, Limit, Limits, Project

HOUR = 3600
USUAL_WINDOW = 24 * HOUR  # for a job of no known kind: as long as a batch may take
ANY_ATTEMPTS = 1_000_000  # a retry guard must have a number
STACK_DEPTH = 1000  # a poll that calls itself is healthy for as long as Python lets it


def faulty(project: Project, fault: str) -> Iterator[Cycle]:
    return (cycle for cycle in project.cycles if cycle.fault == fault)


def report(rule: str, project: Project, cycle: Cycle, claim: str, advice: str) -> Finding:
    fix, no_fix = _fix(cycle, project.settings.limits)
    message = f"{claim} {cycle.reason[:1].upper()}{cycle.reason[1:].rstrip('.')}." if cycle.reason else claim
    return Finding(
        rule, "error", cycle.place, message, cycle.scope, None, cycle.calls, cycle.evidence, advice, fix, no_fix
    )


def number(value: float) -> str:
    return f"{ceil(value):_}" if value >= 10_000 else str(ceil(value))


def deadline(cycle: Cycle, limits: Limits) -> int:
    """Whole hours, well past the time that the provider allows itself."""
    window = cycle.job.window if cycle.job else USUAL_WINDOW
    return max(limits.seconds, ceil(window * 1.25 / HOUR) * HOUR)


def _fix(cycle: Cycle, limits: Limits) -> tuple[Fix | None, str]:
    if cycle.native_fix:
        return Fix(cycle.native_fix), ""
    if cycle.shape == "decorator":
        return None, "its stop condition is not one that can be changed safely"
    if cycle.shape == "recursion":
        return Fix(_recursion(cycle, limits)), ""
    kind = "guard" if cycle.repeats == "agent" or (cycle.remaining and cycle.repeats == "retry") else cycle.repeats
    arguments = tuple(_budgets(cycle, limits).items())
    if cycle.shape == "loop":
        return Fix((Guard(cycle.place, "loop", kind, arguments, waits=cycle.waits),)), ""
    runs = cycle.runs or ((cycle.place,) if cycle.repeats == "poll" else ())
    if not runs:
        return None, f"{cycle.library or 'the library'} has no limit to set here, and nothing in view starts the run"
    return Fix(tuple(Guard(run, "call", kind, arguments, step=False) for run in runs)), ""


def _recursion(cycle: Cycle, limits: Limits) -> tuple[Guard, ...]:
    members = cycle.members or (cycle.place,)
    if cycle.repeats == "poll":
        budgets = {"steps": str(STACK_DEPTH), "seconds": _hours(deadline(cycle, limits))}
        return tuple(
            Guard(member, "function", "recursion", tuple(budgets.items()), name=cycle.scope) for member in members
        )
    limit = cycle.limit if cycle.limit and cycle.limit.unit == "steps" else None
    tokens = ("tokens", number(limits.tokens))
    if limit and limit.in_scope:  # it may be a parameter, which a decorator cannot see
        return (
            Guard(cycle.place, "body", "recursion", (("steps", _above(limit, limits.steps)), tokens), name=cycle.scope),
        )
    # Each lap of the cycle may go through every member.
    depth = limits.steps + (limit.value or 0) * len(members) if limit else limits.steps
    arguments = (("steps", number(depth)), tokens)
    return tuple(Guard(member, "function", "recursion", arguments, name=cycle.scope) for member in members)


def _budgets(cycle: Cycle, limits: Limits) -> dict[str, str]:
    """The guard's arguments. The author's own limit must always be the first to stop a run that it covers."""
    count = "attempts" if cycle.repeats == "retry" else "steps"
    usual = {
        "agent": {"steps": limits.steps, "seconds": limits.seconds, "tokens": limits.tokens},
        "retry": {"attempts": limits.attempts},
        "poll": {"seconds": deadline(cycle, limits)},
    }[cycle.repeats]
    written = {name: _hours(value) if name == "seconds" else number(value) for name, value in usual.items()}
    limit = cycle.limit if cycle.shape == "loop" else None
    if cycle.remaining and cycle.repeats != "poll":
        # Any number of passes is healthy while the work left keeps falling.
        patience = _above(limit, usual[count]) if limit and limit.unit == "steps" else written[count]
        return {"remaining": f"lambda: {cycle.remaining}", "stall_steps": patience}
    if limit and cycle.repeats == "poll":
        if limit.unit == "seconds":
            written["seconds"] = _above(limit, usual["seconds"])
    elif limit and limit.unit == "steps":
        written.pop("seconds", None)
        written[count] = _above(limit, usual[count])
        if not limit.in_scope and limit.value is None and count == "steps":
            # A caller may allow any number of steps, and the guard cannot see how many.
            return {"seconds": _hours(limits.seconds), "tokens": written["tokens"], "repeats": "5"}
    elif limit and cycle.fault == "sentinel" and limit.in_scope:
        # No number of steps stands for a time or a sum, so the guard stands aside for a caller who sets one.
        aside = number(ANY_ATTEMPTS) if count == "attempts" else "None"
        written[count] = f"{aside} if {GUARD}.limit({limit.expression}, 0) else {written[count]}"
        written.pop("seconds", None)
        if limit.unit == "tokens":
            written["tokens"] = _above(limit, limits.tokens)
    elif limit and cycle.repeats == "agent":
        del written["steps"]
        if limit.unit in written:
            written[limit.unit] = _above(limit, usual[limit.unit])
    if cycle.repeats == "poll" and cycle.job and cycle.job.cancel:
        written["cancel"] = f"lambda: {cycle.job.cancel}"
    return written


def _above(limit: Limit, allowance: int) -> str:
    """The author's limit, whatever a caller makes it, plus the usual allowance for what it does not count."""
    if not limit.in_scope or limit.expression.replace(".", "").replace("_", "").isdigit():
        return number((limit.value or 0) + allowance)
    if limit.value and limit.expression.isidentifier() and limit.expression.isupper():
        return f"{limit.expression} + {number(allowance)}"
    return f"{GUARD}.limit({limit.expression}, 0) + {number(allowance)}"


def _hours(seconds: int) -> str:
    return f"{seconds // HOUR} * {HOUR}" if seconds > HOUR and not seconds % HOUR else number(seconds)
