"""A retry with no cap on its attempts.

## What it does

Reports a model call that is tried again, after an error or after a reply that fails to parse or validate, with no
limit on attempts or time. The retry may be a loop, or a decorator: tenacity, backoff, retry and retrying all try for
ever unless they are told otherwise.

## Why it matters

Some failures never heal: a revoked key, a spent quota, a prompt that is too long, a schema that the model cannot
meet. The program then hangs, and where the failed attempts are billed, it spends while it hangs.

## Example

```python
@retry(wait=wait_random_exponential(max=45))
def ask(prompt):
    return client.responses.create(model=model, input=prompt)
```

## Fix

`loopfuse fix` gives a decorator its library's own stop, such as `stop=stop_after_attempt(6)`. A loop gets a guard
that counts the attempts, backs off between them, and raises `Halted` after the last:

```python
with _loopfuse.retry("ask", attempts=6) as fuse:
    while True:
        fuse.step()
        ...
```

A loop that works through many items, and stays on one when it fails, gets a guard that counts only the passes since
it last got further. A decorator over a loop that is itself being fixed also gets a guard above it, so that it cannot
restart a halted run.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._unbounded import faulty, report

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    for cycle in faulty(project, "retry"):
        own_stop = f"Give {cycle.library} a limit on attempts, so that the last error reaches the caller."
        by_hand = "Cap the attempts, wait longer after each, and let the last error reach the caller."
        claim = "This retries a model call for ever."
        yield report("unbounded-retry", project, cycle, claim, own_stop if cycle.library else by_hand)
