import os
import random
from pathlib import Path

import pytest
from support.cli import git, write

from loopfuse.discover.files import find_files, is_input
from loopfuse.model.errors import InputError
from loopfuse.model.settings import Settings


def touch(folder, *names):
    write(folder, dict.fromkeys(names, ""))


def find(*paths, stdin=None, **settings):
    return find_files(paths, Settings(**settings), stdin)


def test_finds_sources_and_says_what_it_skipped(project):
    touch(project, "a.py", "b.ipynb", "c.txt", "tests/test_a.py", "build/kept.py", "gen/x.py", "old/y.py", "z_pb2.py")
    touch(project, "anyname/pyvenv.cfg", "anyname/lib/m.py", "app/_loopfuse/core.py", ".ipynb_checkpoints/b.ipynb")
    write(project, {".gitignore": "gen/\n*_pb2.py\n*.log\n", "run.log": ""})
    files = find(".", exclude=("/old",))
    assert files.checked == files.in_view == ("a.py", "b.ipynb", "build/kept.py", "tests/test_a.py")
    assert dict(files.skipped) == {
        "anyname/": "virtual environment",
        "app/_loopfuse/": "copy of the guard",
        "gen/": "ignored by git",
        "old/": "excluded",
        "z_pb2.py": "ignored by git",
    }


@pytest.mark.parametrize("seed", range(40))
def test_ignores_what_git_ignores(project, seed):
    chance = random.Random(seed)
    git(project, "init", "-q")
    folders = ["", "a/", "a/b/", "a/b/a/", "b/", "b/c d/"]
    touch(project, *(folder + name for folder in folders for name in ("x.py", "y.py", "[z].py", "#é.py")))
    patterns = ["a", "a/", "/a", "b/", "a/b", "a/*", "a/**", "**/b", "a/**/x.py", "*.py", "x.py", "/x.py", "?.py", "*/"]
    patterns += ["[xy].py", "[!x].py", r"\[z\].py", r"\#é.py", "#é.py", "c d", "y.py  ", "*.py[cod]", "[", "b/*/", "*"]
    for file in (".git/info/exclude", ".gitignore", "a/.gitignore", "b/.gitignore"):
        lines = [chance.choice(["", "!"]) + pattern for pattern in chance.sample(patterns, 3)]
        lines += ["!/keep.py"] * (file == ".gitignore")
        (project / file).write_bytes(chance.choice(["\n", "\r\n"]).join(lines).encode())
    touch(project, "keep.py")
    expected = git(project, "ls-files", "-z", "--others", "--exclude-standard", "*.py").split("\0")[:-1]
    assert list(find(".").checked) == sorted(expected)


def test_an_inner_repository_is_free_of_the_outer_ignore_file(project):
    write(project, {".gitignore": "lib/", "inner/.git": "gitdir: elsewhere", "inner/lib/a.py": "", "lib/b.py": ""})
    assert find(".").checked == ("inner/lib/a.py",)


def test_links_neither_loop_nor_double(project):
    touch(project, "pkg/a.py", "../outside.py")
    (project / "pkg/again").symlink_to("..")
    (project / "twin.py").symlink_to("pkg/a.py")
    (project / "linked.py").symlink_to("../outside.py")
    (project / "self.py").symlink_to("self.py")
    files = find(".")
    assert files.checked == ("linked.py", "pkg/a.py", "self.py")
    assert dict(files.skipped) == {"pkg/again/": "link to a folder", "twin.py": "link to a checked file"}


@pytest.mark.parametrize("named", ["one/src/app/a.py", "one/src/app", "one"])
def test_a_named_path_has_its_whole_repository_in_view(project, named):
    touch(project, "one/pyproject.toml", "one/src/app/a.py", "two/pyproject.toml", "two/lib/b.py", "gen/c.py")
    write(project, {".gitignore": "gen"})
    files = find(named)
    assert (files.checked, files.in_view) == (("one/src/app/a.py",), ("one/src/app/a.py", "two/lib/b.py"))
    assert not files.skipped


def test_paths_are_relative_to_the_working_directory(project, monkeypatch):
    touch(project, "app/a.py", "b.py")
    monkeypatch.chdir("app")
    assert find(project / "app/a.py", "./a.py", ".").in_view == ("../b.py", "a.py")


def test_a_manifest_marks_a_project_with_no_repository(project):
    touch(project.parent, "p/setup.py", "p/app/a.py", "p/b.py", "unrelated.py")
    assert find("../p/app/a.py").in_view == ("../p/app/a.py", "../p/b.py", "../p/setup.py")


def test_a_small_working_directory_is_a_project(project):
    (project / ".git").rmdir()
    touch(project, "app/a.py", "main.py")
    assert find("app/a.py").in_view == ("app/a.py", "main.py")


@pytest.mark.parametrize("place", ["home", "temporary", "crowded"])
def test_a_loose_file_brings_only_what_it_imports(project, monkeypatch, place):
    folder = project.parent / place
    touch(folder, "other.py", "deep/other.py", "pkg/__init__.py", "pkg/m.py", "space/other.py", "space/keys.py")
    write(folder, {"agent.py": "import os, pkg\nfrom llm import ask", "llm.py": "from space import (\n keys)"})
    monkeypatch.chdir(folder)
    if place == "temporary":
        monkeypatch.setenv("TMPDIR", str(folder))
    if place == "crowded":
        touch(folder, *(f"downloads/{number}.jpg" for number in range(301)))
    else:
        touch(folder, ".git/HEAD", "setup.py")
    assert find("agent.py").in_view == ("agent.py", "llm.py", "pkg/__init__.py", "pkg/m.py", "space/keys.py")


@pytest.mark.parametrize("pattern", ["*", "vendor/", "vendor/*", "vendor/lib/**", "*.py"])
def test_an_enclosing_repository_cannot_hide_a_named_folder(project, pattern):
    write(project, {".gitignore": pattern, "vendor/lib/.gitignore": "gen.py"})
    touch(project, "unrelated.py", "vendor/lib/a.py", "vendor/lib/sub/b.py", "vendor/lib/gen.py")
    files = find("vendor/lib")
    assert files.checked == files.in_view == ("vendor/lib/a.py", "vendor/lib/sub/b.py")


def test_an_ignore_file_in_the_home_folder_hides_nothing(project):
    home = Path.home()
    write(home, {".git/HEAD": "", ".gitignore": "agents/", "code/main.py": "", "code/agents/a.py": ""})
    assert find(home / "code").checked == ("../home/code/agents/a.py", "../home/code/main.py")


def test_a_named_environment_is_checked(project):
    write(project, {".venv/.gitignore": "*", ".venv/pyvenv.cfg": "", ".venv/lib/site-packages/p/a.py": "", "b.py": ""})
    assert find(".venv/lib/site-packages").in_view == (".venv/lib/site-packages/p/a.py",)


@pytest.mark.parametrize("named", ["old/a.py", "old"])
def test_what_is_named_is_checked_unless_exclusion_is_forced(project, named):
    touch(project, "old/a.py", "old/b_pb2.py", "c.py")
    exclude = ("old", "*_pb2.py")
    assert find(named, exclude=exclude).checked == ("old/a.py",)
    forced = find(named, exclude=exclude, force_exclude=True)
    assert not forced.in_view
    assert [reason for _, reason in forced.skipped] == ["excluded"]


def test_forced_exclusion_drops_a_copied_guard_but_not_an_ignored_file(project):
    write(project, {".gitignore": "tracked.py", "tracked.py": "", "_loopfuse/core.py": ""})
    assert find("tracked.py", "_loopfuse/core.py", force_exclude=True).checked == ("tracked.py",)


def test_excludes_start_at_the_root(project, monkeypatch):
    touch(project.parent, "build/node_modules/p/a.py")
    monkeypatch.chdir(project.parent / "build/node_modules/p")
    assert find("a.py", exclude=("build",), force_exclude=True).checked == ("a.py",)


def test_named_files_of_other_kinds(project):
    touch(project, "script", "README.md")
    files = find("script", "README.md")
    assert (files.checked, files.skipped) == (("script",), (("README.md", "not Python"),))


def test_standard_input_sees_the_project_only_when_it_has_a_name(project):
    touch(project, "llm.py")
    assert find("new/unsaved.py", stdin=b"").in_view == ("llm.py", "new/unsaved.py")
    assert find("-", stdin=b"").in_view == ("-",)


def test_a_missing_path_is_an_error(project):
    with pytest.raises(InputError, match="no file or folder `absent`"):
        find("absent")


def test_a_folder_that_cannot_be_listed_is_not_passed_over(project, monkeypatch):
    touch(project, "locked/a.py")
    scandir = os.scandir
    # Permissions would not stop the superuser, whom containers run as.
    monkeypatch.setattr(os, "scandir", lambda path: scandir("absent" if path.endswith("locked/") else path))
    assert find(".").checked == ("locked/",)


def test_inputs():
    assert all(map(is_input, ["a/b.py", "a/uv.lock", "requirements/dev.txt", ".gitignore", "x-1.dist-info/METADATA"]))
    assert not any(map(is_input, ["README.md", "a/notes.txt", "yarn.lock"]))


def test_what_git_tracks_is_checked_although_a_pattern_matches_it(project):
    git(project, "init", "-q")
    write(project, {".gitignore": "paper*\nlib/\n"})
    touch(project, "main.py", "papersolver.py", "paper_draft.py", "lib/kept.py", "lib/built.py", "lib/old.py")
    git(project, "add", "--force", "papersolver.py", "lib/kept.py", "lib/old.py")
    assert find(".", exclude=("old.py",)).checked == ("lib/kept.py", "main.py", "papersolver.py")
