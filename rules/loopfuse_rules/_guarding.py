"""The guard that suits an unbounded cycle. The author's own limit is always the first to stop a run it covers."""

import re
from collections.abc import Sequence
from math import ceil

from loopfuse.api import GUARD, Cycle, Fix, Guard, Limit, Limits

HOUR = 3600
USUAL_WINDOW = 24 * HOUR  # for a job of no known kind: as long as a batch may take
ANY_NUMBER = 1_000_000  # of attempts or levels, where a guard must be given one
STACK_DEPTH = 1000  # a poll or a chat that calls itself is healthy for as long as Python lets it
_FEW = 5
_SETTING = re.compile(r"(?i)max|limit|budget|timeout|deadline|turns|steps|rounds|iter|attempts|retr")

Arguments = dict[str, str]


def fix_for(cycle: Cycle, usual: Limits) -> tuple[Fix | None, str]:
    """The fix, or why there is none."""
    if cycle.native_fix:
        return Fix(cycle.native_fix), ""
    if cycle.shape == "decorator":
        return None, "its stop condition is not one that can be changed safely"
    if cycle.shape == "recursion":
        return Fix(_recursion(cycle, usual)), ""
    has_goal = bool(cycle.remaining) and cycle.repeats != "poll"
    kind = "guard" if cycle.repeats == "agent" or has_goal else cycle.repeats
    budgets = _goal if has_goal else {"agent": _agent, "retry": _retry, "poll": _poll}[cycle.repeats]
    arguments = tuple(budgets(cycle, usual).items())
    if cycle.shape == "loop":
        return Fix((Guard(cycle.place, "loop", kind, arguments, waits=cycle.waits),)), ""
    runs = cycle.runs or ((cycle.place,) if cycle.repeats == "poll" else ())
    if not runs:
        return None, f"{cycle.library or 'the library'} has no limit to set here, and nothing in view starts the run"
    return Fix(tuple(Guard(run, "call", kind, arguments, step=False) for run in runs)), ""


def number(value: float) -> str:
    return f"{ceil(value):_}" if value >= 10_000 else str(ceil(value))


def _agent(cycle: Cycle, usual: Limits) -> Arguments:
    arguments = {
        "steps": _count(cycle, usual.steps, "None"),
        "seconds": _above(_own(cycle, "seconds"), usual.seconds),
        "tokens": _above(_own(cycle, "tokens"), usual.tokens),
    }
    limit = _main_limit(cycle)
    if limit and limit.value is None and not limit.in_scope:
        # A caller may allow any amount, and the guard cannot see how much.
        arguments["repeats"] = "5"
        del arguments["steps"]
    elif limit and limit.value is not None and limit.unit != "steps":
        del arguments["steps"]
    elif _own(cycle):  # the author's many steps may take more than the usual time
        del arguments["seconds"]
    return arguments


def _retry(cycle: Cycle, usual: Limits) -> Arguments:
    # A limit that is not a number of attempts, or cannot be read here, may well allow more than the usual few.
    unclear = any(
        (limit.unit != "steps" and limit.value is not None) or (limit.value is None and not limit.in_scope)
        for limit in _own(cycle)
    )
    allowance = max(usual.steps, usual.attempts) if unclear else usual.attempts
    return {"attempts": _count(cycle, allowance, number(ANY_NUMBER))}


def _poll(cycle: Cycle, usual: Limits) -> Arguments:
    """The deadline is in whole hours, well past the time that the provider allows itself."""
    window = cycle.job.window if cycle.job else USUAL_WINDOW
    hours = max(ceil(usual.seconds / HOUR), ceil(window * 1.25 / HOUR))
    own = _own(cycle, "seconds")
    arguments = {"seconds": _above(own, hours * HOUR) if own or hours == 1 else f"{hours} * {HOUR}"}
    if cycle.job and cycle.job.cancel:
        arguments["cancel"] = f"lambda: {cycle.job.cancel}"
    return arguments


def _goal(cycle: Cycle, usual: Limits) -> Arguments:
    """Any number of passes is healthy while the work left keeps falling."""
    remaining = cycle.remaining or ""
    counts_items = cycle.repeats == "retry" or "len(" in remaining
    caps = [limit for limit in _own(cycle, "steps") if not (counts_items and limit.expression in remaining)]
    allowance = usual.attempts if cycle.repeats == "retry" else usual.steps
    stall = _above(caps, allowance)
    if cycle.requeues and cycle.repeats == "agent":
        stall += f" + {usual.attempts} * {remaining}"  # every item may go to the back of the list a few times
    return {"remaining": f"lambda: {remaining}", "stall_steps": stall}


def _recursion(cycle: Cycle, usual: Limits) -> tuple[Guard, ...]:
    members = cycle.members or (cycle.place,)
    depth = usual.attempts * len(members) if cycle.repeats == "retry" and not _own(cycle) else usual.steps
    if cycle.repeats == "poll":
        arguments = {"steps": str(STACK_DEPTH), **_poll(cycle, usual)}
    elif cycle.waits:  # each request goes deeper, so only its tokens can be limited
        arguments = {"steps": str(STACK_DEPTH), "tokens": number(usual.tokens), "per_turn": "True"}
    elif any(map(_is_named, _own(cycle))):
        arguments = {"steps": _count(cycle, depth, number(ANY_NUMBER)), "tokens": number(usual.tokens)}
    else:
        # Each lap of the cycle may go through every member.
        laps = sum(limit.value or 0 for limit in _own(cycle, "steps"))
        arguments = {"steps": number(depth + laps * len(members)), "tokens": number(usual.tokens)}
    if "cancel" in arguments or any(map(_is_named, _own(cycle))):  # a decorator cannot see the parameters
        return (Guard(cycle.place, "body", "recursion", tuple(arguments.items()), name=cycle.scope),)
    return tuple(
        Guard(member, "function", "recursion", tuple(arguments.items()), name=cycle.scope) for member in members
    )


def _main_limit(cycle: Cycle) -> Limit | None:
    """A library's own limit is in its own units, and has no bearing on a guard round its run."""
    return cycle.limit if cycle.shape != "call" else None


def _own(cycle: Cycle, unit: str = "") -> list[Limit]:
    # Of the others, a test of a queue is no allowance, and a small count of errors fits in the usual one.
    others = [
        limit
        for limit in cycle.other_limits
        if (limit.value or 0) > _FEW or (_is_named(limit) and _SETTING.search(limit.expression))
    ]
    limits = {limit.expression: limit for limit in (_main_limit(cycle), *others) if limit}
    return [limit for limit in limits.values() if unit in ("", limit.unit)]


def _count(cycle: Cycle, allowance: int, no_count: str) -> str:
    """No number of passes stands for a time or a sum, so the count stands aside for a caller who sets one of those."""
    count = _above(_own(cycle, "steps"), allowance)
    unset = [limit for limit in _own(cycle) if limit.unit != "steps" and limit.value is None and limit.in_scope]
    return f"{no_count} if {' or '.join(map(_read, unset))} else {count}" if unset else count


def _above(limits: Sequence[Limit], allowance: int) -> str:
    """The author's limits, whatever a caller makes them, plus the usual allowance for what they do not count."""
    named = list(filter(_is_named, limits))
    known = sum(limit.value or 0 for limit in limits if limit not in named)
    return " + ".join([*map(_read, named), number(max(known, 0) + allowance)])


def _is_named(limit: Limit) -> bool:
    """Whether the guard can read a limit that is more than a number written out."""
    return limit.in_scope and not limit.expression[0].isdigit()


def _read(limit: Limit) -> str:
    """Code for a limit's value, or 0 where it is switched off."""
    is_constant = (limit.value or 0) > 0 and limit.expression.isidentifier() and limit.expression.isupper()
    is_length = re.fullmatch(r"len\([\w.]+\)", limit.expression)
    return limit.expression if is_constant or is_length else f"{GUARD}.limit({limit.expression}, 0)"
