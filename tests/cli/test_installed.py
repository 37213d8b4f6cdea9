"""loopfuse as users get it: built, and installed away from the checkout."""

import json
import shutil
import sys
import zipfile

import pytest
import yaml
from support.cli import git, run, write
from support.samples import BOUNDED, REPOSITORY

from loopfuse import __version__
from loopfuse.cli import COMMANDS

pytestmark = pytest.mark.slow


def succeed(folder, *command, **options):
    done = run(folder, *command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A repository that holds the work tree as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("origin")
    for name in ("linter", "rules"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Release")
    git(folder, "tag", "v1")
    return folder


@pytest.fixture(scope="module")
def wheel(origin):
    succeed(origin, sys.executable, "-m", "build")  # by way of the source archive, so that it is tested too
    return next(origin.glob("dist/*.whl"))


def smoke_test(requirement, folder):
    succeed(folder, sys.executable, "-m", "venv", "venv")
    succeed(folder, folder / "venv/bin/pip", "install", "--quiet", requirement)
    command = folder / "venv/bin/loopfuse"
    example = shutil.copytree(REPOSITORY / "examples/helpdesk", folder / "example")

    assert succeed(example, command, "--version") == f"loopfuse {__version__}\n"
    for name in COMMANDS:
        assert "Usage:" in succeed(example, command, name, "--help")
    assert succeed(example, command, "explain", "leaky-bound").startswith("# leaky-bound")
    assert "unbounded" in succeed(example, command, "bounds")
    found = json.loads(succeed(example, command, "check", "--exit-zero", "--format", "json"))["findings"]
    errors = [finding["rule"] for finding in found if finding["severity"] == "error"]
    assert errors == ["unbounded-loop", "unlimited-default", "leaky-bound"]
    succeed(example, command, "fix")
    assert list(example.rglob("_loopfuse/__init__.py"))
    succeed(example, folder / "venv/bin/python", "-m", "loopfuse", "check")


def test_the_wheel_claims_only_its_own_names(wheel):
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
    assert tops == {"loopfuse", "loopfuse_rules", f"loopfuse-{__version__}.dist-info"}


def test_the_wheel_works(wheel, tmp_path):
    smoke_test(wheel, tmp_path)


def test_an_install_from_a_git_url_works(origin, tmp_path):
    smoke_test(f"git+{origin.as_uri()}", tmp_path)


def test_pre_commit_installs_the_hook_from_a_repository(origin, project, tmp_path):
    config = {"repos": [{"repo": origin.as_uri(), "rev": "v1", "hooks": [{"id": "loopfuse"}]}]}
    write(project, {".pre-commit-config.yaml": yaml.safe_dump(config)})
    variables = {"PRE_COMMIT_HOME": str(tmp_path / "pre-commit")}
    succeed(project, sys.executable, "-m", "pre_commit", "install", env=variables)
    git(project, "add", "--all")
    blocked = run(project, "git", "commit", "--message", "Add an agent", env=variables)
    assert blocked.returncode == 1
    assert "agent.py:5:5: error[unbounded-loop]" in blocked.stderr
    write(project, {"agent.py": BOUNDED})
    succeed(project, "git", "commit", "--all", "--message", "Add an agent", env=variables)
