import pytest
from support.cli import findings, git, loopfuse, write
from support.samples import BOUNDED, BUDGET, BUDGETED, LLM, LOOP, NO_BUDGET, RUNAWAY, places


def new(folder, ref="HEAD"):
    return [(path, line) for _, path, line in places(findings(folder, "--changed-since", ref))]


def test_old_findings_are_left_out_even_in_an_edited_or_renamed_file(project, commit):
    commit()
    assert new(project) == []
    git(project, "mv", "agent.py", "solver é.py")
    write(project, {"solver é.py": f"import os\n{RUNAWAY}"})
    assert new(project) == []


def test_committed_staged_and_untracked_changes_all_count(project, commit):
    commit()
    commit({"committed.py": RUNAWAY})
    write(project, {"staged.py": RUNAWAY, "untracked.py": RUNAWAY})
    git(project, "add", "staged.py")
    status = git(project, "status", "--porcelain")
    assert new(project, "HEAD~") == [("committed.py", 5), ("staged.py", 5), ("untracked.py", 5)]
    assert git(project, "status", "--porcelain") == status


@pytest.mark.parametrize(
    ("before", "change"),
    [
        ({"agent.py": BUDGETED, "budget.py": BUDGET}, {"budget.py": NO_BUDGET}),
        ({"llm.py": "def ask(prompt):\n    return prompt\n"}, {"llm.py": LLM}),
    ],
)
def test_a_change_in_one_file_that_unbounds_a_loop_in_another_fails(project, commit, before, change):
    commit(before)
    assert findings(project) == []
    commit(change)
    assert [path for path, _ in new(project, "HEAD~")] == ["agent.py"]
    assert loopfuse(project, "check", "--changed-since", "HEAD~").returncode == 1


def test_removing_a_suppression_is_a_change(project, commit):
    commit({"agent.py": RUNAWAY.replace("True:", "True:  # loopfuse: ignore[unbounded-loop] it ends")})
    write(project, {"agent.py": RUNAWAY})
    assert new(project) == [("agent.py", 5)]


def test_a_later_fix_on_the_base_branch_is_not_held_against_this_one(project, commit):
    commit()
    git(project, "branch", "feature")
    commit({"agent.py": BOUNDED})
    git(project, "switch", "feature")
    assert new(project, "main") == []


def test_one_old_loop_does_not_excuse_two_through_the_baseline(project, commit):
    loopfuse(project, "baseline")
    commit()
    write(project, {"agent.py": RUNAWAY + LOOP.replace("(task)", "(task + task)")})
    assert new(project) == [("agent.py", 8)]


def test_from_a_subfolder_with_its_own_settings(project, commit):
    settings = "[tool.loopfuse]\nmodel-calls = ['gateway.ask']"
    text = RUNAWAY.replace("from llm", "from gateway")
    commit({"app/pyproject.toml": settings, "app/old.py": text, ".gitattributes": "app/old.py export-ignore"})
    write(project, {"app/new.py": text})
    assert new(project / "app") == [("new.py", 5)]


def test_a_submodules_old_findings_are_old(project, commit):
    commit()
    git(project, "clone", "--quiet", ".", "../library")
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor")
    commit()
    assert len(findings(project)) == 2
    assert new(project) == []


@pytest.mark.parametrize("ref", ["absent", "", "--all"])
def test_an_unknown_ref_fails_even_a_clean_project(project, commit, ref):
    commit({"agent.py": BOUNDED})
    done = loopfuse(project, "check", f"--changed-since={ref}")
    assert done.returncode == 2
    assert "fetch-depth: 0" in done.stderr


def test_outside_a_repository(tmp_path):
    done = loopfuse(tmp_path, "check", "--changed-since", "main")
    assert done.returncode == 2
    assert "in a git repository" in done.stderr


def test_tracked_leaves_out_scratch_files(project):
    assert findings(project, "--tracked") == []
    git(project, "add", "agent.py")
    assert places(findings(project, "--tracked")) == [("unbounded-loop", "agent.py", 5)]
