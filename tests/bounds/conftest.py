import json

import pytest
from click.testing import CliRunner
from support.cli import write

from loopfuse.cli import main


@pytest.fixture
def bounds(tmp_path, monkeypatch):
    """Write a project, or one file's text, and run `bounds` on it."""
    project = tmp_path / "project"
    project.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("LOOPFUSE_CACHE_DIR", str(tmp_path / "cache"))

    def run(files, *arguments, form="json", status=0):
        write(project, {"app.py": files} if isinstance(files, str) else files)
        done = CliRunner().invoke(main, ["bounds", "--jobs", "1", "--format", form, *arguments])
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if form == "json" and status < 2 else done.output

    return run
