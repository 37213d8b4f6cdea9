import json
import os
import shutil
import sys

import pytest
from support.cli import findings, loopfuse, run, write
from support.samples import BOUNDED, REPOSITORY, RUNAWAY, places

from loopfuse import __version__
from loopfuse.cli import COMMANDS
from loopfuse.cli.run import FORMATS
from loopfuse.scan.rules import rule_names


def test_version(tmp_path):
    assert loopfuse(tmp_path, "--version").stdout == f"loopfuse {__version__}\n"


def test_help_lists_every_command(tmp_path):
    listed = loopfuse(tmp_path, "--help").stdout.partition("Commands:\n")[2]
    assert [line.split()[0] for line in listed.splitlines()] == COMMANDS


@pytest.mark.parametrize("form", FORMATS)
def test_the_status_is_the_same_in_every_format(project, form):
    assert loopfuse(project, "check", "--format", form).returncode == 1
    write(project, {"agent.py": BOUNDED})
    assert loopfuse(project, "check", "--format", form).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["chekc"], "Did you mean `check`?"),
        (["agent.py"], "run `loopfuse check agent.py`"),
        (["check", "--exit-zero", "absent.py"], "absent.py"),
        (["check", "--select", "unbounded-lop"], "Did you mean `unbounded-loop`?"),
        (["check", "--select", ""], "no rule"),
        (["check", "--jobs", "0"], "--jobs"),
        (["check", "-", "agent.py"], "Standard input"),
        (["check", "--output-file", "agent.py/report.txt"], "agent.py"),
        (["explain", "leaky"], "Did you mean `leaky-bound`?"),
    ],
)
def test_a_mistake_exits_with_2_and_says_why(project, arguments, complaint):
    done = loopfuse(project, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr


def with_broken(project, module, function, *arguments):
    script = f"import {module} as m; m.{function} = lambda *_: 1 / 0; from loopfuse.cli import main; main()"
    return run(project, sys.executable, "-I", "-c", script, *arguments, "--no-cache")


def test_a_crash_is_not_taken_for_findings(project):
    done = with_broken(project, "loopfuse.report.text", "render", "check", "--exit-zero")
    assert done.returncode == 2
    assert "bug in loopfuse" in done.stderr


@pytest.mark.parametrize("form", FORMATS)
def test_an_incomplete_scan_never_passes(project, form):
    done = with_broken(project, "loopfuse_rules.unbounded_loop", "check", "check", "--exit-zero", "--format", form)
    assert done.returncode == 2
    assert ".py was not checked" in done.stderr


def test_an_incomplete_scan_writes_no_baseline(project):
    assert with_broken(project, "loopfuse_rules.unbounded_loop", "check", "baseline").returncode == 2
    assert not (project / "loopfuse-baseline.json").exists()


def test_exit_zero_and_output_file(project):
    done = loopfuse(project, "check", "--exit-zero", "--format", "json", "-o", "out/report.json")
    assert (done.returncode, done.stdout) == (0, "")
    assert len(json.loads((project / "out/report.json").read_text())["findings"]) == 1


def test_a_flag_may_be_given_twice(project):
    assert len(findings(project, "--force-exclude", "--force-exclude", "--format", "json")) == 1


def test_standard_input_stands_for_the_named_file(project):
    assert findings(project, "-", "--stdin-filename", "agent.py", stdin=BOUNDED) == []
    done = loopfuse(project, "check", "-", "--stdin-filename", "agent.py", stdin=RUNAWAY.replace("True", "1 == 1"))
    assert "5 |     while 1 == 1:" in done.stdout


def test_an_unreadable_file_fails_and_the_rest_is_checked(project):
    write(project, {"broken.py": "def (:\n"})
    assert [rule for rule, _, _ in places(findings(project))] == ["unbounded-loop", "unreadable-file"]


def test_it_says_what_it_checked_and_skipped(project):
    write(project, {".gitignore": "scratch.py\n", "scratch.py": RUNAWAY})
    assert "in 2 files.\nSkipped 1 path (ignored by git: 1)" in loopfuse(project, "check").stdout
    assert "checked llm.py\nskipped scratch.py (ignored by git)\n" in loopfuse(project, "check", "-v").stdout


def test_an_empty_folder_is_not_called_clean(tmp_path):
    assert loopfuse(tmp_path, "check").stdout == "No Python files or notebooks to check.\n"


def test_python_dash_m_runs_none_of_the_checked_code(project):
    write(project, dict.fromkeys(["click.py", "json.py", "dataclasses.py"], "open('ran', 'w')\n"))
    assert len(findings(project)) == 1
    assert not (project / "ran").exists()


@pytest.mark.parametrize("form", FORMATS)
def test_a_warm_check_loads_no_heavy_library(project, form):
    loopfuse(project, "check")
    imports = loopfuse(project, "check", "--format", form, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"rich", "libcst", "astroid", "pygments"}


def test_explain(tmp_path):
    listed = [line.split()[0] for line in loopfuse(tmp_path, "explain").stdout.splitlines()]
    assert sorted(listed) == rule_names()
    page = loopfuse(tmp_path, "explain", "unbounded-loop").stdout
    assert page == (REPOSITORY / "docs/rules/unbounded-loop.md").read_text(encoding="utf-8").partition("\n")[2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("bas", ["baseline"]), ("explain leak", ["leaky-bound"]), ("check --select a,leak", ["a,leaky-bound"])],
)
def test_completion_in_bash(tmp_path, typed, offered):
    script = f"""
        eval "$(loopfuse completion bash)"
        COMP_WORDS=(loopfuse {typed}); COMP_CWORD={len(typed.split())}
        _loopfuse_completion loopfuse; echo "${{COMPREPLY[@]}}"
    """
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    assert run(tmp_path, "bash", "-c", script, env={"PATH": path}).stdout.split() == offered


def test_the_example_has_findings_that_fix_clears(tmp_path):
    example = shutil.copytree(REPOSITORY / "examples/helpdesk", tmp_path / "example")
    errors = [finding["rule"] for finding in findings(example) if finding["severity"] == "error"]
    assert errors == ["unbounded-loop", "unlimited-default", "leaky-bound"]
    assert loopfuse(example, "fix").returncode == 0
    assert loopfuse(example, "check").returncode == 0
