"""What the warnings and notes share: the cycles that they may speak of, and the guard that caps tokens."""

from collections.abc import Callable, Iterator

from loopfuse.api import AddElse, Cycle, Edit, Exposure, Finding, Fix, Guard, Insert, Note, Project, SetKeyword, WayOut
from loopfuse_rules._guarding import number

FEW_PASSES = 10  # a transcript has no time to grow costly in these
MANY_CALLS = 25
_ERROR_RULES = {"agent": "unbounded-loop", "sentinel": "unlimited-default", "leaky": "leaky-bound"}


def without_error(project: Project) -> Iterator[Cycle]:
    """A site that draws an error gets no lesser finding: the error shows what they would, and its fix covers them."""
    for cycle in project.cycles:
        if not (cycle.fault and project.settings.enables(_ERROR_RULES.get(cycle.fault, f"unbounded-{cycle.fault}"))):
            yield cycle


def bounded(project: Project) -> Iterator[Cycle]:
    return (cycle for cycle in project.cycles if cycle.verdict == "bounded")


def unbudgeted(project: Project, cycle: Cycle) -> Exposure | None:
    """What `missing-budget` finds at a cycle, leaving aside the loops inside it."""
    traits = project.traits
    if cycle.shape == "call":
        is_long = cycle.has_tools and (cycle.requests or cycle.passes or 0) > MANY_CALLS
        return traits.exposure(cycle) if is_long and cycle.usd_option != "" else None
    if (cycle.passes is not None and cycle.passes <= FEW_PASSES) or cycle.verdict == "paced":
        return None
    if not traits.is_open_ended(cycle) or traits.is_guarded(cycle, as_retry=True) or not traits.history(cycle):
        return None
    exposure = traits.exposure(cycle, of_history=True)
    return exposure if exposure and not exposure.is_session else None


def token_guard(project: Project, cycle: Cycle, exposure: Exposure) -> Fix:
    """One budget for the run; in a session, one for each request."""
    if cycle.usd_option:
        return Fix((SetKeyword(cycle.place, cycle.usd_option, project.settings.usd_for_a_run),))
    tokens = (("tokens", number(project.settings.limits.tokens)),)
    if cycle.shape == "loop" and not exposure.is_session:
        return Fix((Guard(cycle.place, "loop", arguments=tokens, step=False, waits=exposure.waits),))
    return Fix(tuple(Guard(call, "call", arguments=tokens, step=False) for call in exposure.calls))


def costly(
    rule: str, project: Project, load: Callable[[Cycle], Note | None], claim: str, advice: str
) -> Iterator[Finding]:
    """The notes on loops that carry a certain load with no token cap."""
    seen: set[tuple[Note, str, str]] = set()
    for cycle in reversed(list(without_error(project))):  # an inner loop before the one round it
        if cycle.shape != "loop" or cycle.repeats == "retry" or cycle.passes == 1 or not (note := load(cycle)):
            continue
        is_outer = (note, cycle.place.path, cycle.scope) in seen
        seen.add((note, cycle.place.path, cycle.scope))
        if is_outer or (project.settings.enables("missing-budget") and unbudgeted(project, cycle)):
            continue
        if exposure := project.traits.exposure(cycle, of_history=rule == "history-resend"):
            fix = token_guard(project, cycle, exposure)
            yield Finding(rule, "note", cycle.place, claim, cycle.scope, None, cycle.calls, (note,), advice, fix)


def on_the_way_out(cycle: Cycle, way: WayOut, code: str, *, replaces: bool = False) -> Edit:
    """The edit that runs some code when a loop gives up, and at no other time."""
    if way.only_if:
        code = f"if {way.only_if}:\n" + "\n".join(f"    {line}" for line in code.split("\n"))
    if way.kind == "header":
        return AddElse(cycle.place, code)
    if way.kind == "handler":
        return Insert(way.note.place, "start", code)
    if way.kind == "end":
        return Insert(cycle.place, "after", code)
    return Insert(way.note.place, "instead" if replaces and not way.only_if else "before", code)
