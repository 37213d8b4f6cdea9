"""A limit that some path gets round.

## What it does

Reports a cycle that has a limit, when one way round it skips the count, jumps over an `==` test, resets the counter,
swallows the error that the limit raises, or never receives the value. The finding shows that path.

## Why it matters

The limit holds in every ordinary test, so everyone trusts it. The path that escapes is usually the one for errors,
fallbacks or overflow: just where a runaway begins.

## Example

```python
while attempts < MAX_ATTEMPTS:
    try:
        return ask(notes)
    except ContextWindowExceededError:
        notes = shorten(notes)
        continue  # not counted
    except RateLimitError:
        time.sleep(2**attempts)
    attempts += 1
```

## Fix

`loopfuse fix` adds a guard that counts every pass, and that nothing inside can reset or swallow. It allows your own
limit in full, and the usual allowance on top for the passes that your limit does not count.

```python
with _loopfuse.retry("write_minutes", attempts=MAX_ATTEMPTS + 6) as fuse:
    while attempts < MAX_ATTEMPTS:
        fuse.step()
        ...
```

By hand, count at the top of the loop, compare with `>=`, and keep one total that nothing resets.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._unbounded import faulty, report

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    for cycle in faulty(project, "leaky"):
        limit = f"The limit `{cycle.limit.expression}`" if cycle.limit else "The limit"
        advice = "Count every pass in one total that nothing resets, test it with `>=`, and let its error out."
        yield report("leaky-bound", project, cycle, f"{limit} does not always hold.", advice)
