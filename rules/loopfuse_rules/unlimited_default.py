"""A limit whose default switches it off.

## What it does

Reports the default (`None`, `0`, `-1`, infinity or `sys.maxsize`) of a limit on a loop that calls a model, when the
loop's test treats that value as "no limit". The default may be on a parameter, a field, a command-line option or an
environment variable. There is one finding for each loop that it leaves open.

## Why it matters

The loop looks bounded in review, and is bounded in any test that passes a number. Everyone who takes the default gets
no limit at all.

## Example

```python
def run(task, max_steps=None):
    step = 0
    while max_steps is None or step < max_steps:
        step += 1
        ...
```

## Fix

The simplest cure is a finite default. That changes your API, so `loopfuse fix` leaves the default alone and guards the
loop. `limit` gives the caller's value when it is finite, and here 0 when it is not. So the run gets 50 steps with the
default, and a caller's own limit, of any size, is always reached first.

```python
with _loopfuse.guard("run", steps=_loopfuse.limit(max_steps, 0) + 50, tokens=5_000_000) as fuse:
    while max_steps is None or step < max_steps:
        fuse.step()
        ...
```
"""

from collections.abc import Iterator
from dataclasses import replace

from loopfuse.api import Finding, Note, Project
from loopfuse_rules._unbounded import faulty, report

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    for cycle in faulty(project, "sentinel"):
        owner = f"`{cycle.scope}`" if cycle.scope else "This loop"
        work = "wait" if cycle.repeats == "poll" else "call a model"
        claim = f"{owner} can {work} for ever."
        advice = "Make the default finite. A caller who needs more can pass a larger number."
        finding = report("unlimited-default", project, cycle, claim, advice)
        default = cycle.limit.set_at if cycle.limit else cycle.place
        loop = Note(cycle.place, "this repeats with no limit")
        others = (note for note in cycle.evidence if note.place not in (default, cycle.place))
        yield replace(finding, place=default, site=cycle.place, evidence=(loop, *others))
