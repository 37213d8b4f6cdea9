"""A long run of paid calls with no cap on its tokens or money.

## What it does

Reports two things, when nothing on the way to the paid call caps tokens or money:

- a loop that may make more than 10 passes, and resends a growing transcript on each;
- a framework's run with tools that can pass 25 model calls.

A cap counts wherever it stands: in the loop, in a helper or wrapper that it calls, in a guard round it, in every
caller, or in the framework's own options. `max_tokens` on one reply, a budget that only logs, and one whose default
switches it off do not count. A local model needs no cap, and a transcript that is trimmed is not growing.

## Why it matters

A limit on steps is a weak limit on the bill. Each pass pays again for all that went before, so the cost grows with the
square of the steps, and one large tool result is paid for on every pass after it.

## Example

```python
for _ in range(500):
    reply = client.messages.create(model=model, max_tokens=1024, messages=history, tools=tools)
    if reply.stop_reason != "tool_use":
        return reply
    history += run_tools(reply)
```

## Fix

`loopfuse fix` puts a guard round the loop, or round each call that starts the run. It reads the usage from the
provider's replies, and raises `Halted` at the limit in `[tool.loopfuse.limits]`. A chat gets that budget for each
request, not for its life.

```python
with _loopfuse.guard("research", tokens=5_000_000):
    for _ in range(500):
        ...
```

The Claude Agent SDK makes its requests in another process, so there the fix sets `max_budget_usd`: to `max-usd`, or
else to the token limit at $5 a million.

If your gateway enforces the budget, name its call in the `guard-calls` setting.
"""

from collections.abc import Iterator

from loopfuse.api import Cycle, Finding, Project
from loopfuse_rules._bounded import token_guard, unbudgeted

SEVERITY = "warning"


def check(project: Project) -> Iterator[Finding]:
    for cycle in project.cycles:
        exposure = None if cycle.fault else unbudgeted(project, cycle)
        if not exposure or (cycle.shape == "loop" and _is_reported_inside(project, cycle)):
            continue
        yield Finding(
            "missing-budget",
            "warning",
            cycle.place,
            _message(cycle),
            cycle.scope,
            calls=cycle.calls,
            evidence=(*project.traits.costs(cycle), *exposure.evidence),
            advice="Add up the usage of each reply, and stop the run at a limit.",
            fix=token_guard(project, cycle, exposure),
        )


def _is_reported_inside(project: Project, cycle: Cycle) -> bool:
    inner = project.traits.inner_cycles(cycle)
    return any(project.traits.history(each) if each.fault else unbudgeted(project, each) for each in inner)


def _message(cycle: Cycle) -> str:
    if cycle.shape == "call":
        calls = cycle.requests or cycle.passes
        unit = "model calls" if cycle.requests else "steps"
        return f"One run can make {calls} {unit}, and nothing caps its tokens or cost."
    times = f"up to {cycle.passes} times" if cycle.passes else "on every pass"
    return f"This loop resends a growing transcript {times}, and nothing caps its tokens or cost."
