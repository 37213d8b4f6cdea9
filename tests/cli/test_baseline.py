import json

import pytest
from support.cli import findings, loopfuse, write
from support.samples import BOUNDED, LOOP, RUNAWAY, places

FILE = "loopfuse-baseline.json"
OTHER_LOOP = LOOP.replace("ask(task)", "ask(task + task).upper()")
# As the first release wrote it. Every later one must read it.
VERSION_1 = """\
{"version": 1, "findings": [
  {"path": "agent.py", "scope": "solve", "rule": "unbounded-loop", "code": "while True", "count": 1, \
"contexts": ["50e700cc"]}
]}
"""


def take(folder, *arguments):
    done = loopfuse(folder, "baseline", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def accepted(project):
    return [(entry["path"], entry["count"]) for entry in json.loads((project / FILE).read_text())["findings"]]


def test_only_new_findings_fail(project):
    assert "accepts 1 finding" in take(project)
    done = loopfuse(project, "check")
    assert (done.returncode, done.stdout) == (0, "No new findings in 2 files.\nNot shown: 1 in the baseline.\n")
    write(project, {"new.py": RUNAWAY})
    assert places(findings(project)) == [("unbounded-loop", "new.py", 5)]
    assert len(findings(project, "--no-baseline")) == 2


def test_the_first_version_is_written_and_read(project):
    take(project)
    assert (project / FILE).read_text() == VERSION_1
    assert findings(project) == []


def test_it_survives_moved_lines_reformatting_and_reworded_prompts(project):
    write(project, {"agent.py": RUNAWAY.replace("True", "'no' in ask('Go on?')")})
    take(project)
    reformatted = RUNAWAY.replace("True", '(  # why\n        "no" in ask(\n "Carry on: yes, or no?",\n)\n    )')
    write(project, {"agent.py": f"import os\n\n\n{reformatted}"})
    assert findings(project) == []
    assert findings(project, "--no-baseline")


@pytest.mark.parametrize(("text", "line"), [(RUNAWAY + OTHER_LOOP, 8), (RUNAWAY.replace(LOOP, OTHER_LOOP + LOOP), 5)])
def test_a_second_loop_like_the_first_is_the_one_reported(project, text, line):
    take(project)
    write(project, {"agent.py": text})
    assert places(findings(project)) == [("unbounded-loop", "agent.py", line)]
    take(project)
    assert accepted(project) == [("agent.py", 2)]


def test_mending_one_function_excuses_no_loop_in_another(project):
    take(project)
    write(project, {"agent.py": f"{BOUNDED}\n\ndef other(task):\n{LOOP}"})
    assert [finding["scope"] for finding in findings(project)] == ["other"]


def test_it_is_found_from_a_subfolder_and_keeps_other_paths_and_rules(project):
    write(project, {"app/a.py": RUNAWAY})
    take(project / "app")
    assert accepted(project) == [("app/a.py", 1)]
    take(project, "agent.py")
    take(project, "--select", "leaky-bound")
    assert accepted(project) == [("agent.py", 1), ("app/a.py", 1)]
    assert findings(project / "app") == []


def test_prune_drops_what_has_gone_and_accepts_nothing(project):
    write(project, {"gone.py": RUNAWAY, "kept.py": RUNAWAY, "conflicted.py": RUNAWAY})
    take(project)
    (project / "gone.py").unlink()
    write(project, {"agent.py": BOUNDED, "new.py": RUNAWAY, "conflicted.py": "def (:\n"})
    assert "lists 2 findings now gone" in loopfuse(project, "check").stdout
    assert "(0 added, 2 dropped)" in take(project, "--prune")
    assert accepted(project) == [("conflicted.py", 1), ("kept.py", 1)]


def test_an_accepted_unreadable_file_is_checked_once_it_is_mended(project):
    write(project, {"agent.py": "print 'old'\n"})
    assert "not checked for loops" in take(project)
    assert findings(project) == []
    write(project, {"agent.py": RUNAWAY})
    assert findings(project)


def test_the_file_can_be_named(project):
    take(project, "--baseline", "ci/accepted.json")
    assert findings(project)
    assert findings(project, "--baseline", "ci/accepted.json") == []
    write(project, {"pyproject.toml": "[tool.loopfuse]\nbaseline = 'ci/accepted.json'"})
    assert findings(project) == []
    assert "There is no baseline absent.json" in loopfuse(project, "check", "--baseline", "absent.json").stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("<<<<<<< HEAD\n", "not a valid baseline"),
        ("[]", "not a valid baseline"),
        ('{"name": "another tool"}', "'version' is missing"),
        (VERSION_1.replace('"count": 1', '"count": 1e99'), "agent.py is malformed"),
        (VERSION_1.replace('"version": 1', '"version": 2'), "needs a newer loopfuse"),
    ],
)
def test_a_bad_file_is_an_error_and_is_not_overwritten(project, text, complaint):
    write(project, {FILE: text})
    for command in ("check", "baseline"):
        done = loopfuse(project, command)
        assert done.returncode == 2
        assert complaint in done.stderr
    assert (project / FILE).read_text() == text


def test_fix_leaves_accepted_findings_alone_unless_told(project):
    take(project)
    loopfuse(project, "fix")
    assert (project / "agent.py").read_text() == RUNAWAY
    loopfuse(project, "fix", "--no-baseline")
    assert findings(project, "--no-baseline") == []
