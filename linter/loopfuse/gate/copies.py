"""Catches a commit that takes a fix but leaves its copy of the guard behind."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from loopfuse.gate.git import tracked_files
from loopfuse.model.findings import Finding
from loopfuse.model.places import Place
from loopfuse.scan.result import ScanResult

_IMPORT = re.compile(r"\s*(lazy\s+)?(from\s+\S+\s+)?import\s[^#]*\b_loopfuse\b")


def untracked_guards(result: ScanResult, copies: list[Path]) -> Iterator[Finding]:
    """A finding for each copy that git lacks a part of, at its first import in a tracked file."""
    parts = {str(file) for copy in copies for file in copy.glob("*.py")}
    lacking = {Path(file).parent for file in parts - tracked_files(parts)}
    for path in sorted(tracked_files(result.checked)) if lacking else ():
        copy = next((folder / "_loopfuse" for folder in Path(path).parents if folder / "_loopfuse" in copies), None)
        if copy is None or copy not in lacking:
            continue
        for number, line in enumerate(result.lines(path), 1):
            if _IMPORT.match(line):
                place = Place(path, number, len(line) - len(line.lstrip()) + 1)
                message = f"This imports the guard in {copy.as_posix()}, which git does not track."
                advice = f"Run `git add {shlex.quote(copy.as_posix())}`, or this import will fail in other checkouts."
                yield Finding("untracked-guard", "error", place, message, advice=advice)
                lacking.remove(copy)
                break
