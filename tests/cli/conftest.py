import pytest
from support.cli import git, write
from support.samples import LLM, RUNAWAY


@pytest.fixture
def project(tmp_path):
    """A repository with one runaway loop, at agent.py:5, and nothing committed."""
    folder = tmp_path / "project"
    write(folder, {"llm.py": LLM, "agent.py": RUNAWAY})
    git(folder, "init", "--quiet", "--initial-branch=main")
    return folder


@pytest.fixture
def commit(project):
    def commit(files=None):
        write(project, files or {})
        git(project, "add", "--all")
        git(project, "commit", "--quiet", "--message", "Change")

    return commit
