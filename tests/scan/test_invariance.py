"""Reformatting, renaming locals and adding prose change no verdict, over every fixture."""

import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support.analysing import files_of
from support.cli import write
from support.respelling import CHANGES, rename_locals

from loopfuse.discover.sources import read_source
from loopfuse.model.settings import Settings
from loopfuse.scan import survey
from loopfuse.scan.analysing import run_rules
from loopfuse.scan.rules import rule_names

FIXTURES = Path(__file__).parents[2] / "fixtures"
CASES = sorted(
    path
    for path in FIXTURES.glob("*/*")
    if (path.is_dir() or path.suffix == ".py") and ".fixed" not in path.name and path.name != "__pycache__"
)
PROGRAMS = sorted(Path(__file__).parents[1].glob("analyse/programs/*.py"))


def verdicts_of(project):
    cycles = [(one.place.path, one.scope, one.shape, one.verdict, one.fault, one.passes) for one in project.cycles]
    return cycles + [(finding.place.path, finding.scope, finding.rule) for finding in run_rules(project)]


def verdicts():
    result, groups = survey(["."], Settings(select=frozenset(rule_names())), verdicts_of, jobs=1, cache=False)
    assert not result.findings + result.failures
    return Counter(verdict for group in groups for verdict in group)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_no_verdict_depends_on_spelling(case, project):
    if case.is_dir():
        shutil.copytree(case, project, dirs_exist_ok=True)
    else:
        shutil.copy(case, project)
    check_changes(project, case.name, CHANGES)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_no_marked_verdict_depends_on_layout(program, project):
    write(project, files_of(program.read_text()))
    check_changes(project, program.name, [change for change in CHANGES if change is not rename_locals])


def check_changes(project, seed, changes):
    originals = {file: read_source(str(file)).text for file in sorted(project.rglob("*.py"))}
    expected = verdicts()
    for change in changes:
        chance = random.Random(f"{seed} {change.__name__}")
        for file, code in originals.items():
            file.write_text(change(code, chance), encoding="utf-8")
        assert verdicts() == expected, change.__name__
