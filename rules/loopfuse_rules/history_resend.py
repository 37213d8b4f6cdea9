"""A loop that sends its whole, untrimmed history again on each pass.

## What it does

Notes a loop that adds to a transcript and sends all of it to a paid model, with no cap on tokens or money. It covers
what `missing-budget` leaves alone: short loops, loops through a collection, and chat sessions. A transcript that the
provider keeps, through `previous_response_id` or a chat object, is billed in the same way.

This rule is opt-in: `--extend-select history-resend`.

## Why it matters

Each pass pays for all that went before, so the cost grows with the square of the passes, until the context window
overflows and every request fails.

## Example

```python
for question in questions:
    messages.append({"role": "user", "content": question})
    messages.append(client.chat.completions.create(model=model, messages=messages).choices[0].message)
```

## Fix

`loopfuse fix` adds a guard with a token limit: round the loop or, in a chat session, round each request. To spend less,
send a window such as `messages[-20:]`, or summarise the older turns.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._bounded import costly

SEVERITY = "note"
OPT_IN = True


def check(project: Project) -> Iterator[Finding]:
    claim = "This loop resends its whole history on each pass, with no token cap."
    return costly("history-resend", project, project.traits.history, claim, "Trim or summarise the older turns.")
