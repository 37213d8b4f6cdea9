"""What `fix` tells its user: what changed, which limits to review, and what was left and why."""

import difflib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from loopfuse.fix.fixer import Fixer
from loopfuse.fix.packaging import unshipped
from loopfuse.fix.plan import Changed
from loopfuse.model.edits import FUSE, GUARD, MARK, AddItem, AppendCall, Edit, Guard, Replace, SetKeyword
from loopfuse.model.findings import Finding
from loopfuse.report.terminal import plural, visible

_MANY_COPIES = 3


def diff(new: Changed) -> bytes:
    """In the form that `git apply` and `patch -p1` read."""
    name = os.fsencode(new.source.path)
    before, after = (re.findall(rb"[^\n]*\n|[^\n]+", data) for data in (new.source.data, new.data))
    tab = b"\t" * (b" " in name)
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name + tab, b"b/" + name + tab)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def coloured_diff(new: Changed) -> Iterator[str]:
    """For a terminal, where the file's control characters must not act."""
    for line in diff(new).decode(new.source.encoding, "replace").split("\n")[:-1]:
        colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
        yield click.style(visible(line.rstrip("\r").expandtabs()), fg=colour, bold=line.startswith(("+++ ", "--- ")))


def summary(fixer: Fixer) -> Iterator[str]:
    if fixer.fixed:
        files = plural(len({new.source.path for new in fixer.changed}), "file")
        heading = f"{'Would fix' if fixer.dry else 'Fixed'} {plural(len(fixer.fixed), 'finding')} in {files}."
        yield click.style(heading, fg="green", bold=True) + " Check that each limit suits your longest healthy run:"
        for finding in sorted(fixer.fixed, key=lambda finding: finding.site or finding.place):
            edits = finding.fix.edits if finding.fix else ()
            yield _line(finding, "; ".join(dict.fromkeys(map(_described, edits))))
    elif not fixer.left and not fixer.failures:
        yield "Nothing to fix."
    yield from _copies(fixer)
    if fixer.left:
        yield click.style(f"Left {plural(len(fixer.left), 'finding')}:", fg="yellow", bold=True)
        for finding, why in sorted(fixer.left.items(), key=lambda item: item[0].site or item[0].place):
            yield _line(finding, why)
    for path, cause in fixer.failures.items():
        yield click.style("error: ", fg="red", bold=True) + visible(f"{path} is as it was: {cause}")


def _line(finding: Finding, text: str) -> str:
    path, line, _ = finding.site or finding.place
    where = visible(path if path.endswith(".ipynb") else f"{path}:{line}")
    return f"  {click.style(where, bold=True)} {finding.rule}: {visible(text)}"


def _described(edit: Edit) -> str:
    if isinstance(edit, Guard):
        text = ", ".join("cancels the job" if name == "cancel" else f"{name}={code}" for name, code in edit.arguments)
    elif isinstance(edit, SetKeyword):
        text = f"{edit.keyword}={edit.code}" if edit.code else f"without {edit.keyword}"
    elif isinstance(edit, AddItem):
        text = f"{edit.key}={edit.code}" if edit.key else edit.code
    elif isinstance(edit, AppendCall | Replace):
        text = edit.code
    else:
        text = "adds " + " ".join(edit.code.split())
    text = text.replace(f"{GUARD}.", "").replace(FUSE, "fuse")
    return re.sub(f"{MARK}([^:]*):([^{MARK}]*){MARK}", lambda need: need[2] or need[1], text)


def _copies(fixer: Fixer) -> Iterator[str]:
    def shown(copy: Path) -> str:
        return visible(os.path.relpath(copy).replace(os.sep, "/"))

    created = sorted(copy for copy, state in fixer.copies.items() if state == "absent")
    if created and fixer.dry:
        yield f"Would copy the guard, which the diff leaves out, to {', '.join(map(shown, created))}."
    elif created:
        yield "The fixed code imports a copy of the guard. Commit it too:"
        yield click.style(f"  git add {shlex.join(map(shown, created))}", bold=True)
    if len(created) >= _MANY_COPIES:
        yield "To share one copy instead, set `guard-module` in [tool.loopfuse]."
    for copy in created:
        if missing := unshipped(copy):
            manifest, package = missing
            yield f"{shown(manifest)} lists its packages by name: add `{visible(package)}`, or the wheel will lack it."
    for copy, state in sorted(fixer.copies.items()):
        if state == "outdated":
            yield f"{'Would update' if fixer.dry else 'Updated'} the guard in {shown(copy)}."
        elif state == "edited":
            yield f"Kept the guard in {shown(copy)}, which was edited. To replace it, empty it and run this again."
