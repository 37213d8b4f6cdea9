"""An exit from a wait that leaves the provider's job running.

## What it does

Reports a wait for a batch, run, background response, fine-tune or prediction that this program started, when some way
of giving up does not cancel it: a deadline, a count of polls, failed polls, a stop flag, or a timeout round the wait.

A cancel counts on that exit, after the loop, in a `finally` or a handler, in a helper, or in every caller. A wait is
not reported if it hands the job back to its caller, or says that the job is left to finish later.

## Why it matters

Giving up on a job does not stop it. It runs on and is billed in full, nobody collects the result, and a caller who
tries again pays for a second one beside it.

## Example

```python
while time.monotonic() < deadline:
    if client.batches.retrieve(batch.id).status == "completed":
        return results(batch)
    time.sleep(30)
raise TimeoutError(batch.id)
```

## Fix

`loopfuse fix --unsafe` cancels the job on each of those exits. It is unsafe because someone may be collecting such
jobs by hand. A cancel that fails, as it does for a job that has just ended, does not hide the reason for giving up.

```python
with contextlib.suppress(Exception):
    client.batches.cancel(batch.id)
raise TimeoutError(batch.id)
```
"""

from collections.abc import Iterator
from math import ceil

from loopfuse.api import Abandonment, Cycle, Edit, Finding, Fix, Guard, Project, WayOut, imported
from loopfuse_rules._bounded import bounded, on_the_way_out
from loopfuse_rules._guarding import HOUR

SEVERITY = "warning"


def check(project: Project) -> Iterator[Finding]:
    for cycle in bounded(project):
        found = project.traits.abandonment(cycle)
        if not found or not cycle.job or project.traits.is_guarded(cycle):
            continue
        edits = tuple(_cancel(cycle, found, way) for way in found.ways)
        yield Finding(
            "orphaned-job",
            "warning",
            cycle.place,
            f"This wait can give up and leave the provider's {cycle.job.kind} running, and billing.",
            cycle.scope,
            calls=cycle.calls,
            evidence=(found.started, *(way.note for way in found.ways)),
            advice=f"Cancel the {cycle.job.kind} on every exit that does not see it end.",
            fix=Fix(edits, safe=False) if found.cancel else None,
            no_fix="" if found.cancel else "the client and the job's id are not in reach where it gives up",
        )


def _cancel(cycle: Cycle, found: Abandonment, way: WayOut) -> Edit:
    if way.kind == "timeout":
        hours = ceil((cycle.job.window if cycle.job else HOUR) * 1.25 / HOUR)
        arguments = {"seconds": f"{hours} * {HOUR}", "cancel": f"lambda: {found.cancel}", "cancel_on_error": "True"}
        return Guard(cycle.place, "loop", "poll", tuple(arguments.items()), step=False)
    call = f"await {found.cancel}" if found.is_awaited else found.cancel
    return on_the_way_out(cycle, way, f"with {imported('contextlib')}.suppress(Exception):\n    {call}")
