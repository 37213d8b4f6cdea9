"""The fixed file finds its guard in every layout, however it is run, where loopfuse is not installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.fixing import apply, fixed, loop_guard, save

from loopfuse.fix import copies
from loopfuse.fix.fixer import Fixer
from loopfuse.fix.packaging import unshipped
from loopfuse.model.settings import Settings

LOOP = "def run():\n    while True:\n        return 'ran'\n"
SCRIPT = LOOP + "\n\nif __name__ == '__main__':\n    run()\n"

# The files, of which the first is fixed; where the copy belongs; and how the file is run: a folder and arguments.
LAYOUTS = {
    "script": ({"app.py": SCRIPT}, "", [(".", "app.py"), (".", "-m app")]),
    "loose script": ({"tools/app.py": SCRIPT}, "tools", [(".", "tools/app.py"), (".", "-m tools.app")]),
    "script with a sibling": (
        {"tools/app.py": "import util\n" + SCRIPT, "tools/util.py": ""},
        "tools",
        [(".", "tools/app.py")],
    ),
    "flat package": (
        {"pkg/a/app.py": LOOP, "pkg/__init__.py": "", "pkg/a/__init__.py": ""},
        "pkg",
        [(".", "-m pkg.a.app")],
    ),
    "the package's own __init__": ({"pkg/__init__.py": LOOP, "pkg/b.py": ""}, "pkg", [(".", "-m pkg.b")]),
    "imported by its __init__": (
        {"pkg/app.py": "from pkg.b import x\n" + LOOP, "pkg/b.py": "x = 1", "pkg/__init__.py": "from pkg import app"},
        "pkg",
        [(".", "-m pkg.b")],
    ),
    "src layout with a stray __init__": (
        {
            "src/pkg/a/app.py": "from ..b import x\n" + LOOP,
            "src/pkg/b.py": "x = 1",
            "src/pkg/__init__.py": "",
            "src/__init__.py": "",
            "pyproject.toml": "",
        },
        "src/pkg",
        [("src", "-m pkg.a.app"), (".", "-m src.pkg.a.app")],
    ),
    "src as the package": (
        {"src/a/app.py": "import src.b\n" + LOOP, "src/b.py": "", "pyproject.toml": ""},
        "src",
        [(".", "-m src.a.app")],
    ),
    "a stray __init__ above the import root": (
        {"back/pkg/app.py": LOOP, "back/pkg/__init__.py": "", "back/__init__.py": "", "back/main.py": "import pkg.app"},
        "back/pkg",
        [(".", "back/main.py")],
    ),
    "namespace package": (
        {"acme/bill/app.py": "from acme.bill import b\n" + LOOP, "acme/bill/b.py": ""},
        "acme/bill",
        [(".", "-m acme.bill.app")],
    ),
    "namespace package with relative imports": (
        {"acme/app.py": "from . import b\n" + LOOP, "acme/b.py": ""},
        "acme",
        [(".", "-m acme.app")],
    ),
    "a script inside a package": (
        {"pkg/app.py": SCRIPT, "pkg/__init__.py": ""},
        "pkg",
        [(".", "pkg/app.py"), (".", "-m pkg.app")],
    ),
    "a package's module that a script beside it imports": (
        {"pkg/app.py": LOOP, "pkg/__init__.py": "", "pkg/main.py": "import app"},
        "pkg",
        [(".", "pkg/main.py"), (".", "-m pkg.app")],
    ),
    "a script that extends its path": (
        {
            "pkg/a/app.py": "import sys\nsys.path.append('.')\nfrom pkg import b\n" + SCRIPT,
            "pkg/b.py": "",
            "pkg/__init__.py": "",
        },
        "pkg",
        [(".", "pkg/a/app.py")],
    ),
    "the guard's name is taken": (
        {"app.py": "_loopfuse = fuse = 1\n" + SCRIPT + "assert _loopfuse == 1\n"},
        "",
        [(".", "app.py")],
    ),
}


@pytest.mark.parametrize(("files", "home", "runs"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_fixed_file_can_import_its_guard(files, home, runs):
    for name, text in files.items():
        save(name, text)
    path = next(iter(files))
    assert "_loopfuse" in fixed(loop_guard(path), path=path)
    assert list(Path().rglob("_loopfuse")) == [Path(home, "_loopfuse")]
    for folder, arguments in runs:
        done = subprocess.run([sys.executable, "-BSE", *arguments.split()], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_guard_module_names_the_installed_guard():
    save("app.py", LOOP)
    text = fixed(loop_guard(), guard_module="loopfuse.guard")
    assert text.startswith("from loopfuse import guard as _loopfuse\n")
    assert os.listdir() == ["app.py"]


def test_guard_module_names_one_place_for_the_copy():
    save("src/pkg/__init__.py", "")
    save("tools/app.py", LOOP)
    text = fixed(loop_guard("tools/app.py"), path="tools/app.py", guard_module="pkg.fuses")
    assert text.startswith("from pkg import fuses as _loopfuse\n")
    assert copies.state(Path("src/pkg/fuses")) == "current"
    assert os.listdir("tools") == ["app.py"]


def test_someone_elses_module_of_that_name_is_not_taken_for_the_guard():
    save("app.py", LOOP)
    save("_loopfuse.py", "")
    assert "is not loopfuse's" in apply(loop_guard()).reasons[0]


def refreshed(version, change=lambda data: data):
    """The files of a copy that another release made, after a `fix` that has nothing else to do."""
    for name in ("__init__.py", "gone.py"):
        save(f"_loopfuse/{name}", change(copies.stamped(b"old = 1\n", version)))
    Fixer(Settings(), unsafe=False, dry=False).refresh(["app.py"])
    return {path.name: path.read_bytes() for path in Path("_loopfuse").iterdir()}


def test_an_older_copy_is_refreshed_whatever_git_did_to_its_line_ends():
    assert refreshed("0.0.1", lambda data: data.replace(b"\n", b"\r\n")) == copies.shipped()


def test_an_edited_copy_is_never_overwritten():
    assert refreshed("0.0.1", lambda data: data + b"mine = 1\n")["gone.py"].endswith(b"mine = 1\n")


def test_a_newer_copy_is_not_downgraded():
    assert "gone.py" in refreshed("999.0.0")


@pytest.mark.parametrize(
    ("name", "text", "lacks"),
    [
        ("pyproject.toml", '[tool.setuptools]\npackages = ["pkg"]\n', True),
        ("pyproject.toml", '[tool.setuptools]\npackages = ["pkg", "pkg._loopfuse"]\n', False),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["pkg"]\n', False),
        ("setup.py", "setup(packages=['pkg'])", True),
        ("setup.py", "setup(packages=find_packages(include=['pkg', 'pkg.*']))", False),
        ("setup.cfg", "[options]\npackages =\n    pkg\n", True),
    ],
)
def test_a_manifest_that_would_leave_the_copy_out_is_noticed(name, text, lacks):
    save(name, text)
    save("pkg/__init__.py", "")
    assert unshipped(Path.cwd() / "pkg/_loopfuse") == ((Path.cwd() / name, "pkg._loopfuse") if lacks else None)


def test_an_emptied_folder_gets_a_fresh_copy_but_leftover_bytecode_does_not():
    Path("a/_loopfuse").mkdir(parents=True)
    Path("b/_loopfuse/__pycache__").mkdir(parents=True)
    Fixer(Settings(), unsafe=False, dry=False).refresh(["a/app.py", "b/app.py"])
    assert [copies.state(Path(name, "_loopfuse")) for name in "ab"] == ["current", "absent"]
