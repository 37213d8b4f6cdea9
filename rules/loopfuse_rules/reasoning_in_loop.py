"""A loop that allows long thinking on each pass.

## What it does

Notes a loop whose model call has a thinking budget of 8,000 tokens or more, or a high reasoning effort, with no cap on
tokens or money.

This rule is opt-in: `--extend-select reasoning-in-loop`.

## Why it matters

Thinking is billed as output, the dearest kind of token, and does not show in the reply. A pass that only picks the next
tool can cost as much as the one that solves the problem.

## Example

```python
for _ in range(10):
    reply = client.messages.create(..., thinking={"type": "enabled", "budget_tokens": 32_000})
```

## Fix

`loopfuse fix` adds a guard with a token limit, which counts thinking too. To spend less, think hard only on the passes
that need it.
"""

from collections.abc import Iterator

from loopfuse.api import Finding, Project
from loopfuse_rules._bounded import costly

SEVERITY = "note"
OPT_IN = True


def check(project: Project) -> Iterator[Finding]:
    claim = "This loop allows long thinking on each pass, with no token cap."
    advice = "Lower the thinking budget for routine passes."
    return costly("reasoning-in-loop", project, project.traits.reasoning, claim, advice)
