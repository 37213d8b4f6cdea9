"""A loop that can send, post or write the same thing again.

## What it does

Notes a loop that the model drives and that sends a message, posts to a service, moves money or inserts a record, in its
body or in a function that it calls, with no check on whether it has already done so.

This rule is opt-in: `--extend-select repeated-side-effect`.

## Why it matters

A model that does not recognise success asks for the same action again. A limit of 50 steps then allows 50 copies of one
email, or of one refund.

## Example

```python
for _ in range(50):
    reply = client.chat.completions.create(model=model, messages=messages, tools=tools).choices[0].message
    for call in reply.tool_calls:
        smtp.sendmail(sender, **json.loads(call.function.arguments))
```

## Fix

`loopfuse fix` adds a guard that stops the run when the model asks for the same action, with the same result, 5 times
running. Where twice is already too often, give the action an idempotency key.

```python
with _loopfuse.guard("notify", repeats=5):
    for _ in range(50):
        ...
```
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Fix, Guard, Project
from loopfuse_rules._bounded import without_error

SEVERITY = "note"
OPT_IN = True
_REPEATS = 5


def check(project: Project) -> Iterator[Finding]:
    traits = project.traits
    for cycle in without_error(project):
        if cycle.verdict == "paced" or cycle.passes == 1 or not traits.is_open_ended(cycle):
            continue
        if (note := traits.side_effect(cycle)) and not traits.checks_repeats(cycle):
            # In a short loop, the usual count would never be reached.
            repeats = str(_REPEATS if (cycle.passes or _REPEATS + 1) > _REPEATS else 2)
            guard = Guard(cycle.place, "loop", arguments=(("repeats", repeats),), step=False, waits=cycle.waits)
            yield Finding(
                "repeated-side-effect",
                "note",
                cycle.place,
                "This loop can repeat an action on the outside world, and nothing checks for a repeat.",
                cycle.scope,
                calls=cycle.calls,
                evidence=(note,),
                advice="Remember what has been done, or give the action an idempotency key.",
                fix=Fix((guard,)),
            )
