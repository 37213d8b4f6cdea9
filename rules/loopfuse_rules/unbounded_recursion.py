"""Recursion through a model call with no limit on its depth.

## What it does

Reports functions that call a model and then call themselves, directly or through each other, when no argument,
counter or shrinking input limits the depth. Agents that hand work to new agents are the same thing.

## Why it matters

Python's stack limit is no budget. It allows hundreds of paid calls down one branch, each level may start several
branches, and an `except Exception` on the way turns the `RecursionError` into one more try.

## Example

```python
def extract(prompt):
    try:
        return Receipt.model_validate_json(ask(prompt))
    except ValidationError as error:
        return extract(f"{prompt} Correct this: {error}")
```

## Fix

`loopfuse fix` decorates each function of the cycle. They share one budget by name: `steps` is the depth, and `tokens`
covers every branch.

```python
@_loopfuse.recursion("extract", steps=50, tokens=5_000_000)
def extract(prompt): ...
```

By hand, pass a depth down through every call of the cycle, and raise an error at a limit.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._unbounded import faulty, report

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    for cycle in faulty(project, "recursion"):
        yield report(
            "unbounded-recursion",
            project,
            cycle,
            f"`{cycle.scope}` can call a model and recurse without limit.",
            "Pass a depth through every call of the cycle, and raise an error at a limit.",
        )
