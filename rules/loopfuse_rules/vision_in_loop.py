"""A loop that sends an image on each pass.

## What it does

Notes a loop that puts an image or a screenshot into a message on each pass, to a paid model, with no cap on tokens or
money.

This rule is opt-in: `--extend-select vision-in-loop`.

## Why it matters

One screenshot costs about as much as a thousand words. If it stays in the transcript, it is paid for again on every
later pass.

## Example

```python
for _ in range(10):
    messages.append({"role": "user", "content": [{"type": "image_url", "image_url": {"url": screenshot()}}]})
    act(client.chat.completions.create(model=model, messages=messages))
```

## Fix

`loopfuse fix` adds a guard with a token limit. To spend less, scale images down, and keep only the latest few.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._bounded import costly

SEVERITY = "note"
OPT_IN = True


def check(project: Project) -> Iterator[Finding]:
    claim = "This loop sends an image on each pass, with no token cap."
    return costly(
        "vision-in-loop", project, project.traits.image, claim, "Scale images down, and keep only the latest."
    )
