"""Drives the fix engine with edits that a test builds."""

import textwrap
from pathlib import Path

from loopfuse.discover.sources import read_source
from loopfuse.fix.fixer import Fixer
from loopfuse.model.edits import Fix, Guard
from loopfuse.model.findings import Finding
from loopfuse.model.places import Place
from loopfuse.model.settings import Settings
from loopfuse.scan import ScanResult

STEPS = (("steps", "50"),)


def save(name, content):
    """Write a file under the working directory; text is dedented."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())


def at(text, path="app.py", occurrence=0):
    """The place where some text starts."""
    code = read_source(path).text
    offset = -1
    for _ in range(occurrence + 1):
        offset = code.index(text, offset + 1)
    return Place(path, code.count("\n", 0, offset) + 1, offset - code.rfind("\n", 0, offset))


def loop_guard(path="app.py", occurrence=0, **fields):
    return Guard(at("while", path, occurrence), "loop", **{"arguments": STEPS, **fields})


def apply(*fixes, **settings):
    """Each fix is an edit, or a tuple of edits that go together."""
    findings = []
    for number, fix in enumerate(fixes):
        edits = fix if type(fix) is tuple else (fix,)
        findings.append(Finding(f"rule-{number}", "error", edits[0].place, "", fix=Fix(edits)))
    checked = tuple(edit.place.path for finding in findings for edit in finding.fix.edits)
    fixer = Fixer(Settings(**settings), unsafe=False, dry=False)
    fixer.fix(ScanResult(checked=checked), findings)
    fixer.reasons = list(fixer.left.values())
    return fixer


def fixed(*fixes, path="app.py", **settings):
    """The file's text after fixes that must all succeed."""
    fixer = apply(*fixes, **settings)
    assert (fixer.reasons, fixer.failures) == ([], {})
    return Path(path).read_bytes().decode(errors="replace")
