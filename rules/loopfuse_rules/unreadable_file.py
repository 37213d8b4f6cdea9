"""A file that could not be checked.

## What it does

Reports each file that loopfuse could not read or parse, with the cause: a syntax error, a merge conflict, bytes that
are not in the file's encoding, a notebook that is cut off, a broken link, a missing permission, or a size or nesting
past the limits (5 MB of code, 200 MB for a notebook with its outputs, 2,000 levels). The other files are still checked.

The syntax is that of the Python that runs loopfuse.

## Why it matters

An unread file may hold a runaway loop, or the model call that makes a loop in another file one. So it never passes for
a clean file, and this rule runs whatever `--select` says.

## Example

```python
<<<<<<< HEAD
MAX_STEPS = 20
=======
MAX_STEPS = None
>>>>>>> feature
```

## What to do

Mend the file. If it is not meant to be valid Python, as with a template or a parser's test data, exclude it:

```toml
[tool.loopfuse]
exclude = ["templates/"]
```

There is no automatic fix.
"""

SEVERITY = "error"
