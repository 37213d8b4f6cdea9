"""Running out of steps looks the same as being done.

## What it does

Reports a loop that ends either when the model is done or when its limit is reached, where the code after it cannot
tell which. It goes on to the same result, returns the last reply as the answer, claims success, or falls off the end
with a `None` that no caller looks for.

A loop is not reported if running out raises, sets a state, returns something that says so, or is tested for
afterwards; nor if it always makes a fixed number of passes. A log line alone does not tell a caller.

## Why it matters

A limit measures effort, not progress. The half-done plan, the draft that never passed review and the code that still
fails its tests all reach the user as finished work, and no alarm shows that the limit is too low.

## Example

```python
for _ in range(max_steps):
    draft = revise(draft)
    if approved(draft):
        break
return Outcome(success=True, text=draft)
```

## Fix

`loopfuse fix --unsafe` raises `Halted` where the loop runs out. It is unsafe because a run that used to return now
raises.

```python
for _ in range(max_steps):
    ...
else:
    raise _loopfuse.exhausted("polish", max_steps)
```

Where a best effort is worth having, return it with a status that says it is unfinished.
"""

from collections.abc import Iterator

from loopfuse.api import GUARD, Cycle, Finding, Fix, Project
from loopfuse_rules._bounded import bounded, on_the_way_out

SEVERITY = "warning"


def check(project: Project) -> Iterator[Finding]:
    for cycle in bounded(project):
        found = project.traits.exhaustion(cycle)
        if not found or project.traits.is_guarded(cycle):
            continue
        edits = tuple(on_the_way_out(cycle, way, _halt(cycle), replaces=True) for way in found.ways)
        limit = "time" if cycle.limit and cycle.limit.unit == "seconds" else "steps"
        yield Finding(
            "silent-exhaustion",
            "warning",
            cycle.place,
            f"When this loop runs out of {limit}, it goes on as if it were done.",
            cycle.scope,
            calls=cycle.calls,
            evidence=found.evidence,
            advice="Raise an error when the limit is reached, or mark the result as unfinished.",
            fix=Fix(edits, safe=False),
        )


def _halt(cycle: Cycle) -> str:
    name = cycle.scope.rpartition(".")[2] or "main"
    limit = cycle.limit
    is_count = limit and limit.unit == "steps" and limit.in_scope and limit.expression != limit.measure
    steps = limit.expression if limit and is_count and not limit.expression.startswith("len(range") else cycle.passes
    return f'raise {GUARD}.exhausted("{name}", {steps})' if steps else f'raise {GUARD}.exhausted("{name}")'
