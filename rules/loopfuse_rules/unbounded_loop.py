"""A loop that only the model can end.

## What it does

Reports a loop that calls a model, directly or through any depth of calls, when no limit on steps, time, tokens or
money covers every way round it.

## Why it matters

"Until the model stops asking for tools" is an opinion, not a limit. A model that is stuck on a failing tool asks
again and again, and each pass resends a longer transcript, so the bill grows faster than the steps do.

`max_tokens` on one reply, a counter that is only logged, and a cap on an inner or an outer loop do not end it. A loop
that waits for a person, a queue or a socket on every pass is meant to run on, and is not reported.

## Example

```python
while True:
    reply = client.chat.completions.create(model=model, messages=messages, tools=tools).choices[0].message
    if not reply.tool_calls:
        return reply.content
    messages += run_tools(reply)
```

## Fix

`loopfuse fix` puts a guard round the loop. It stops the run at a limit of steps, time or tokens, or when the model
repeats one action, and raises `Halted`. The numbers come from `[tool.loopfuse.limits]`.

```python
with _loopfuse.guard("answer", steps=50, seconds=3600, tokens=5_000_000) as fuse:
    while True:
        fuse.step()
        ...
```

By hand, `for _ in range(MAX_STEPS):` with an error after it does as well for the steps.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._unbounded import faulty, report

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    for cycle in faulty(project, "agent"):
        yield report(
            "unbounded-loop",
            project,
            cycle,
            "This loop can call a model for ever.",
            "Count every pass, and raise an error when the count reaches a limit.",
        )
