"""A framework's own loop, with its limit off, absent, misplaced or huge.

## What it does

Reports an agent, team, runner or cyclic graph that can make 1,000 steps or more in one run: its limit is `None`, its
framework has none by default, or it is set where the framework does not read it. Defaults are those of the version
that the project pins, or else of the newest.

## Why it matters

No `while` shows in the code, so the loop is easy to miss, and defaults differ widely: 10 turns in one framework,
10,007 steps in another, no limit at all in a third. Some options look like a limit and only refuse tools or warn.

## Example

```python
builder.add_edge("write", "criticise")
builder.add_conditional_edges("criticise", after_critic, ["write", END])
graph = builder.compile()
```

## Fix

`loopfuse fix` sets the framework's own limit, where that really bounds the run:

```python
graph = builder.compile().with_config(recursion_limit=100)
```

Where there is none, it puts a guard round each call that starts a run. Each model request is then a step.

```python
with _loopfuse.guard("answer", steps=50, seconds=3600, tokens=5_000_000):
    reply = agent.run(question)
```
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._unbounded import faulty, report

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    for cycle in faulty(project, "framework"):
        library = cycle.library or "the framework"
        advice = f"Set {library}'s own limit." if cycle.native_fix else "Put a guard round each call that starts a run."
        yield report("unbounded-framework", project, cycle, "This run has no useful limit on its model calls.", advice)
