"""The real pre-commit, with the hooks as published but run from this environment. test_installed.py installs them."""

import os
import sys

import pytest
import yaml
from support.cli import git, loopfuse, run, write
from support.samples import BOUNDED, BUDGET, BUDGETED, NO_BUDGET, REPOSITORY, RUNAWAY


@pytest.fixture
def hooked(project, tmp_path):
    """Installs a hook, and gives a function that tries to commit."""
    variables = {
        "PRE_COMMIT_HOME": str(tmp_path / "pre-commit"),
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
    }

    def try_commit(files):
        write(project, files)
        git(project, "add", ".pre-commit-config.yaml", "llm.py", *files)
        return run(project, "git", "commit", "--message", "Change", env=variables)

    def install(name):
        published = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
        hooks = [hook | {"language": "system"} for hook in published if hook["id"] == name]
        write(project, {".pre-commit-config.yaml": yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]})})
        assert run(project, sys.executable, "-m", "pre_commit", "install", env=variables).returncode == 0
        return try_commit

    return install


def test_it_blocks_a_runaway_loop_and_passes_once_that_is_fixed(project, hooked):
    try_commit = hooked("loopfuse")
    blocked = try_commit({"agent.py": RUNAWAY})
    assert blocked.returncode == 1
    assert "agent.py:5:5: error[unbounded-loop]" in blocked.stderr
    assert loopfuse(project, "fix").returncode == 0
    git(project, "add", "--all")
    assert try_commit({}).returncode == 0


def test_it_blocks_a_change_that_unbounds_a_loop_in_another_file(hooked):
    try_commit = hooked("loopfuse")
    assert try_commit({"agent.py": BUDGETED, "budget.py": BUDGET}).returncode == 0
    blocked = try_commit({"budget.py": NO_BUDGET})
    assert blocked.returncode == 1
    assert "agent.py:7:5: error" in blocked.stderr


@pytest.mark.parametrize("name", ["loopfuse", "loopfuse-fix"])
def test_an_untracked_file_neither_blocks_nor_is_rewritten(project, hooked, name):
    write(project, {"scratch.py": RUNAWAY})
    assert hooked(name)({"agent.py": BOUNDED}).returncode == 0
    assert (project / "scratch.py").read_text() == RUNAWAY


def test_the_fixing_hook_stops_the_commit_so_that_the_fix_is_seen(project, hooked):
    try_commit = hooked("loopfuse-fix")
    stopped = try_commit({"agent.py": RUNAWAY})
    assert stopped.returncode == 1
    assert "git add" in stopped.stderr
    assert "_loopfuse" in (project / "agent.py").read_text()
    git(project, "add", "--all")
    assert try_commit({}).returncode == 0


@pytest.mark.parametrize("name", ["loopfuse", "loopfuse-fix"])
def test_a_fix_cannot_be_committed_without_its_guard(project, hooked, name):
    try_commit = hooked(name)
    loopfuse(project, "fix")
    assert try_commit({}).returncode == 0  # while no tracked file imports the copy
    git(project, "add", "agent.py")
    blocked = try_commit({})
    assert blocked.returncode == 1
    assert "untracked-guard" in blocked.stderr
    git(project, "add", "_loopfuse")
    assert try_commit({}).returncode == 0
