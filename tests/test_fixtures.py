"""Checks every fixture, unasked: its findings, and that its fix compiles, clears them and is final.

A fixture is `fixtures/<rule>/<name>.py` or a folder `fixtures/<rule>/<name>/`. It is checked with the default rules
and its folder's. Each reported line ends in `# expect: rule[, rule]`, followed by `# no-fix` if no fix is offered. The
fixed form, if `<name>.fixed.py` or `<name>.fixed/` exists, must match it; UPDATE_FIXTURES=1 rewrites those that exist.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from loopfuse.cli import main
from loopfuse.discover.sources import read_source
from loopfuse.discover.syntax import parse
from loopfuse.scan.rules import rule_names

FIXTURES = Path(__file__).parent.parent / "fixtures"
MARKER = re.compile(r"[ \t]*# expect: ([\w, -]*\w)( +# no-fix)?")
CASES = sorted(
    path
    for path in FIXTURES.glob("*/*")
    if (path.is_dir() or path.suffix == ".py") and ".fixed" not in path.name and path.name != "__pycache__"
)


def files_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    own = (path for path in paths if {"_loopfuse", "__pycache__"}.isdisjoint(path.parts))
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in own}


def loopfuse(case, *arguments):
    rule = ["--extend-select", case.parent.name] if case.parent.name in rule_names() else []
    done = CliRunner().invoke(main, [*arguments, *rule, "--no-cache", "--jobs", "1", "."], catch_exceptions=False)
    assert done.exit_code in (0, 1), done.output
    return done.stdout


def findings(case):
    found = json.loads(loopfuse(case, "check", "--format", "json"))["findings"]
    return sorted((one["path"], one["line"], one["rule"], one["fix"] is not None) for one in found)


def compare_with_stored(case, changed):
    stored = case.with_name(f"{case.name}.fixed") if case.is_dir() else case.with_suffix(".fixed.py")
    if not stored.exists():
        return
    if os.environ.get("UPDATE_FIXTURES"):
        shutil.rmtree(stored, ignore_errors=True)
        for name, text in changed.items():
            target = stored / name if case.is_dir() else stored
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, "utf-8")
    assert changed == (files_in(stored) if case.is_dir() else {case.name: stored.read_text("utf-8")})


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_fixture(case, tmp_path, monkeypatch):
    project = tmp_path / "project"
    expected = []
    for name, text in (files_in(case) if case.is_dir() else {case.name: case.read_text("utf-8")}).items():
        for number, line in enumerate(text.split("\n"), 1):
            if marker := MARKER.search(line):
                expected += [(name, number, rule.strip(), not marker[2]) for rule in marker[1].split(",")]
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(MARKER.sub("", text), "utf-8")
    monkeypatch.chdir(project)
    assert findings(case) == sorted(expected)
    if not any(fixable for *_, fixable in expected):
        return

    before = files_in(project)
    summary = loopfuse(case, "fix", "--unsafe")
    after = files_in(project)
    changed = {name: text for name, text in after.items() if text != before[name]}
    for name in changed:
        compile(parse(read_source(name).text), name, "exec", dont_inherit=True)
    left = sorted((path, rule, fixable) for path, _, rule, fixable in findings(case))
    assert left == sorted((path, rule, False) for path, _, rule, fixable in expected if not fixable), summary
    compare_with_stored(case, changed)
    loopfuse(case, "fix", "--unsafe")
    assert files_in(project) == after


@pytest.mark.parametrize("rule", sorted({case.parent.name for case in CASES} & set(rule_names())))
def test_a_rules_folder_shows_that_rule(rule):
    assert any(rule in marker[0] for text in files_in(FIXTURES / rule).values() for marker in MARKER.findall(text))
