"""A suppression comment that suppresses nothing.

## What it does

Reports each rule in a `# loopfuse: ignore[...]` comment that has no finding on the statement that the comment covers.
A rule that did not run, because of `select` or `ignore`, is not judged.

## Why it matters

A comment left behind after its loop was mended hides the next fault in that loop. One on the wrong line looks as if it
works.

## Example

```python
for _ in range(10):  # loopfuse: ignore[unbounded-loop] the gateway stops a session at 200 calls
    reply = ask(messages)
```

## What to do

Remove the comment, or move it to the statement that is reported or the line above that.

There is no automatic fix.
"""

SEVERITY = "warning"
