"""`loopfuse fix`, through the real command line."""

import os
import sys
import zipfile
from pathlib import Path

import pytest
from support.cli import git, loopfuse, run
from support.fixing import save
from support.programs import AGENT, LLM, RUNAWAY, RUNAWAY_LINE

SETTINGS = "from dataclasses import dataclass\n\n\n@dataclass\nclass Settings:\n    max_steps: int | None = None\n"
LIMITED = """\
from llm import ask
from settings import Settings


def work(task, settings: Settings):
    step = 0
    while settings.max_steps is None or step < settings.max_steps:
        step += 1
        if "DONE" in (task := ask(task)):
            return task
    raise TimeoutError
"""


def fix(*arguments, **options):
    return loopfuse(".", "fix", "--no-cache", *arguments, **options)


def test_the_summary_names_each_limit_where_it_now_is():
    save("app.py", RUNAWAY)
    save("pyproject.toml", "[tool.loopfuse.limits]\nsteps = 20\n")
    done = fix()
    line = RUNAWAY_LINE + 2
    assert (done.returncode, done.stderr) == (0, "")
    assert f"  app.py:{line} unbounded-loop: steps=20, seconds=3600, tokens=5_000_000\n" in done.stdout
    assert "git add _loopfuse\n" in done.stdout
    assert "with _loopfuse.guard(" in Path("app.py").read_text().split("\n")[line - 1]
    assert fix().stdout == "Nothing to fix.\n"


def test_a_diff_writes_nothing_and_is_the_patch_that_fix_would_make():
    save("my app.py", RUNAWAY.rstrip())
    done = fix("--diff")
    assert (done.returncode, os.listdir()) == (1, ["my app.py"])
    assert "Would fix 1 finding" in done.stderr
    git(".", "init")
    assert run(".", "git", "apply", stdin=done.stdout).returncode == 0
    patched = Path("my app.py").read_text()
    save("my app.py", RUNAWAY.rstrip())
    fix()
    assert Path("my app.py").read_text() == patched


def test_a_coloured_diff_does_not_let_the_file_drive_the_terminal():
    save("app.py", RUNAWAY.replace("DONE", "\x1b[2J"))
    assert "\x1b[2J" not in fix("--diff", "--color", "always").stdout


def test_standard_input_comes_back_fixed_or_as_it_was():
    done = fix("--stdin-filename", "app.py", stdin=RUNAWAY)
    assert (done.returncode, os.listdir()) == (0, ["_loopfuse"])
    assert "fuse.step()" in done.stdout
    assert fix("-", stdin=done.stdout).stdout == done.stdout


def test_a_suppressed_finding_is_not_fixed():
    save("app.py", RUNAWAY.replace("while True:", "while True:  # loopfuse: ignore[unbounded-loop] a demo"))
    assert (fix().stdout, os.listdir()) == ("Nothing to fix.\n", ["app.py"])


def test_a_file_that_was_not_named_is_not_changed():
    for name, text in {"llm.py": LLM, "settings.py": SETTINGS, "agent.py": LIMITED}.items():
        save(name, text)
    done = fix("settings.py")
    assert (done.returncode, Path("agent.py").read_text()) == (1, LIMITED)
    assert "its fix is in `agent.py`, which was not named" in done.stdout


def test_an_unreadable_file_is_reported_and_the_rest_are_fixed():
    for name, text in {"llm.py": LLM, "agent.py": AGENT, "broken.py": "def ("}.items():
        save(name, text)
    done = fix()
    assert done.returncode == 1
    assert "Fixed 1 finding" in done.stdout
    assert "broken.py:1 unreadable-file: This file was not checked" in done.stdout


def test_a_file_stays_as_it_was_when_its_guard_cannot_be_written():
    save("pyproject.toml", f'[tool.loopfuse]\nguard-module = "{"x" * 250}"\n')  # too long a name for the draft
    save("app.py", RUNAWAY)
    done = fix()
    assert (done.returncode, Path("app.py").read_text()) == (2, RUNAWAY)
    assert "app.py is as it was" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("requires", "backend"), [("hatchling", "hatchling.build"), ("setuptools", "setuptools.build_meta")]
)
def test_the_copy_ships_in_the_projects_wheel(requires, backend):
    project = '[project]\nname = "desk"\nversion = "1"\n'
    save("pyproject.toml", f'{project}[build-system]\nrequires = ["{requires}"]\nbuild-backend = "{backend}"\n')
    save("src/desk/__init__.py", "")
    save("src/desk/agent.py", RUNAWAY)
    assert fix().returncode == 0
    built = run(".", sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".")
    assert built.returncode == 0, built.stderr
    assert "desk/_loopfuse/fuse.py" in zipfile.ZipFile(next(Path("dist").iterdir())).namelist()
