"""A suppression comment with no reason, no rule, or a rule that does not exist.

## What it does

Reports a `# loopfuse:` comment that is not of the form `# loopfuse: ignore[rule] reason`. One that only lacks its
reason still suppresses. One that names no rule, or misspells it, does not.

## Why it matters

A suppression claims that something loopfuse cannot see ends the loop. A reviewer can check that claim only if it is
written down.

## Example

```python
while True:  # loopfuse: ignore
    reply = ask(messages)
```

## What to do

Name the rule, and say what ends the loop:

```python
while True:  # loopfuse: ignore[unbounded-loop] the gateway stops a session at 200 calls
    reply = ask(messages)
```

To make reasons compulsory, set this rule to `error` in `[tool.loopfuse.severity]`.

There is no automatic fix.
"""

SEVERITY = "warning"
