"""Edits to one file each, for timing the hook."""

import ast
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Edit(NamedTuple):
    file: Path
    before: bytes
    after: bytes


def released_changes(project: Path, earlier: Path, count: int) -> list[Edit]:
    """A seeded sample of the files that a release changed, each with all that changed in it."""
    pairs = ((project / old.relative_to(earlier), old) for old in sorted(earlier.rglob("*.py")))
    edits = [Edit(new, old.read_bytes(), new.read_bytes()) for new, old in pairs if new.exists()]
    changed = [edit for edit in edits if edit.before != edit.after]
    return random.Random(0).sample(changed, min(count, len(changed)))


def inside_sites(project: Path, findings: list[dict]) -> Iterator[Edit]:
    """The worst case: a statement is added to each loop that has a finding, and before the model call that it makes."""
    places = [(each["path"], each["line"]) for each in findings]
    places += [(note["path"], note["line"]) for each in findings for note in each["related"] if _is_request(note)]
    for path, line in dict.fromkeys(places):
        before = (project / path).read_bytes()
        holders = [node for node in ast.walk(ast.parse(before)) if _holds(node, line)]
        if holders:
            first = getattr(holders[-1], "body", holders)[-1]
            lines = before.split(b"\n")
            lines.insert(first.lineno - 1, b" " * first.col_offset + b'print("working")')
            yield Edit(project / path, before, b"\n".join(lines))


def _is_request(note: dict) -> bool:
    return note["message"] == "the model call"


def _holds(node: ast.AST, line: int) -> bool:
    return isinstance(node, ast.stmt) and node.lineno <= line <= node.end_lineno
