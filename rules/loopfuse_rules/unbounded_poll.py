"""Waiting for a provider's job with no deadline.

## What it does

Reports a loop, or an SDK's helper such as `create_and_poll`, that waits for a batch, run, file, fine-tune or
generation job and has no deadline. A helper's `timeout` is usually for each request, not for the wait.

## Why it matters

Jobs stick in queues, and providers add final states that the code does not list. A loop that tests only for success
never sees a failed job end. The worker is lost, and a job that is still running goes on billing.

## Example

```python
while batch.status != "completed":
    time.sleep(30)
    batch = client.batches.retrieve(batch.id)
```

## Fix

`loopfuse fix` adds a deadline that is longer than the provider's own window for that kind of job, so a slow job is
never cut short. At the deadline the guard cancels the job, where the provider can, and raises `Halted`.

```python
with _loopfuse.poll("wait", seconds=30 * 3600, cancel=lambda: client.batches.cancel(batch.id)) as fuse:
    while batch.status != "completed":
        fuse.step()
        ...
```

Shorten the deadline to what your users will wait, and leave the loop on every final state.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._unbounded import faulty, report

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    for cycle in faulty(project, "poll"):
        job = cycle.job.kind if cycle.job else "job"
        advice = (
            "Set a deadline, and cancel the job when it passes."
            if cycle.job and cycle.job.cancel
            else "Set a deadline."
        )
        yield report("unbounded-poll", project, cycle, f"This can wait for the provider's {job} for ever.", advice)
