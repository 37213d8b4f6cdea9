"""Fixed code is being committed without the copy of the guard that it imports.

## What it does

Under `--tracked`, which both pre-commit hooks pass, reports a tracked file that imports a `_loopfuse/` folder with
files that git does not track. A copy that `guard-module` gives another name is not looked at.

## Why it matters

`git commit -a` takes the fix and leaves the new folder behind. The program then works for its author, and fails at the
import everywhere else.

## Example

```sh
loopfuse fix
git commit -am "Limit the agent"
```

## What to do

Add the folder. If an ignore file hides it, use `git add --force`.

```sh
git add app/_loopfuse
```

There is no automatic fix.
"""

SEVERITY = "error"
