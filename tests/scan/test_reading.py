import os
import sys

import pytest
from support.cli import findings, loopfuse
from support.programs import RUNAWAY, RUNAWAY_LINE, notebook

from loopfuse.model.settings import Settings
from loopfuse.scan import scan

LOOPS = Settings(select=frozenset({"unbounded-loop"}))
ACCENTED = RUNAWAY.replace("DONE", "terminé")
CONFLICT = "x = 1\n<<<<<<< HEAD\ny = 1\n=======\ny = 2\n>>>>>>> other\n"

SAVED = {
    "crlf": RUNAWAY.replace("\n", "\r\n").encode(),
    "lone cr": RUNAWAY.replace("\n", "\r").encode(),
    "mixed ends": RUNAWAY.replace("\n", "\r\n", 3).replace("):\n", "):\r").encode(),
    "bom": ACCENTED.encode("utf-8-sig"),
    "coding line": ("# coding: latin-1\n" + ACCENTED.replace("\n\n", "\n", 1)).encode("latin-1"),
    "tabs": RUNAWAY.replace("    ", "\t").encode(),
    "form feeds": RUNAWAY.replace("\n\n\ndef", "\n\f\n\n\fdef").encode(),
    "line separators in a string": RUNAWAY.replace("gpt-5", "gpt\u2028\x1c\x85-5").encode(),
    "no final newline": RUNAWAY.rstrip().encode(),
    "a thousand adjacent strings": RUNAWAY.replace('"DONE"', '"DONE" ' * 1000).encode(),
    "a thousand terms": RUNAWAY.replace("ask(task)", "ask(task" + " + task" * 1000 + ")").encode(),
    "a thousand branches": (RUNAWAY + "        elif task == 'x':\n            task = ''\n" * 1000).encode(),
    "newer syntax": RUNAWAY.replace("work(", "work[T](").replace("ask(task)", 'ask(t"{task["a"]}")').encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_any_way_of_saving_gives_the_same_finding(project, way):
    (project / "agent.py").write_bytes(SAVED[way])
    result = scan(["."], LOOPS)
    assert [(finding.rule, finding.place.line) for finding in result.findings] == [("unbounded-loop", RUNAWAY_LINE)]
    assert result.lines("agent.py")[RUNAWAY_LINE - 1].strip() == "while True:"
    assert not result.failures


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse some of these names")
@pytest.mark.parametrize(
    "name", ["my agent (1).py", "-x.py", "агент.py", "a.b.py", "A.PY", "a\nb.py", "\udcff.py", "d.py/a.py"]
)
def test_odd_names(project, name):
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text(RUNAWAY)
    for _ in ("cold", "warm"):
        assert [finding.place.path for finding in scan(["."], LOOPS).findings] == [name]


@pytest.mark.parametrize(
    ("name", "content", "cause", "line"),
    [
        ("a.py", b"x = 1\ndef f(:\n", "not valid Python", 2),
        ("a.py", b"\nprint 'two'\n", "Missing parentheses", 2),
        ("a.py", CONFLICT.encode(), "merge conflict", 2),
        ("a.py", b"\n\n\nx = '\xe9'", "cannot be decoded", 1),
        ("a.py", "x = 1".encode("utf-16"), "cannot be decoded", 1),
        ("a.py", b"# coding: nonsense", "unknown encoding", 1),
        ("a.py", b"# coding: hex\n", "cannot be decoded", 1),
        ("a.py", b"x\0", "null byte", 1),
        ("a.py", b"\n\nx\0", "null byte", 3),
        ("a.py", b"#" * 5_000_001, "larger than the limit of 5 MB", 1),
        ("a.py", b"x = a" + b"+a" * 2_500, "nests deeper", 1),
        ("a.ipynb", notebook(RUNAWAY).encode()[:200], "cut off", 1),
        ("a.ipynb", notebook(RUNAWAY).encode()[:-1], "cut off", 1),
        ("a.ipynb", CONFLICT.encode(), "merge conflict", 2),
        ("a.ipynb", b"", "empty", 1),
        ("a.ipynb", b"{'cells': []}", "not valid JSON", 1),
        ("a.ipynb", b"[" * 100_000, "notebook", 1),
        ("a.ipynb", b'{"worksheets": []}', "format 4", 1),
        ("a.ipynb", b'{"cells": [{"cell_type": "code", "source": [1]}]}', "cell 1 is not text", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_the_cause(project, name, content, cause, line):
    (project / name).write_bytes(content)
    (project / "fine.py").write_text(RUNAWAY)
    unreadable, other = scan(["."], LOOPS).findings
    assert (unreadable.rule, unreadable.place[:2]) == ("unreadable-file", (name, line))
    assert cause in unreadable.message
    assert other.rule == "unbounded-loop"


@pytest.mark.skipif(sys.platform == "win32", reason="no named pipes")
def test_what_is_not_a_file_is_not_opened(project):
    os.mkfifo("pipe.py")
    os.symlink("absent", "broken.py")
    broken, pipe = scan(["."], LOOPS).findings
    assert "broken link" in broken.message
    assert "not a regular file" in pipe.message


def test_an_unreadable_file_that_was_not_named_is_not_reported(project):
    (project / "a.py").write_text("x = 1")
    (project / "b.py").write_text(CONFLICT)
    assert not findings(project, "a.py")


def test_no_warning_leaks_from_checked_code(project):
    noisy = r'print("\d", 1if task is 1 else "\777"); return task'
    (project / "a.py").write_text(RUNAWAY.replace("return task", noisy))
    for action in ("always", "error"):
        done = loopfuse(project, "check", "--no-cache", env={"PYTHONWARNINGS": action})
        assert "unbounded-loop" in done.stdout
        assert "Warning" not in done.stderr
