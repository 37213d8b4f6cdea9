"""A fix changes nothing but what it must, however the file was saved."""

import ast
import json
import os
import random
import re
import stat
from pathlib import Path

import pytest
from support.fixing import STEPS, apply, at, fixed, loop_guard, save
from support.programs import notebook

from loopfuse.model.edits import Guard, SetKeyword

BEFORE = "import os\n\n\ndef run():\n    while ask('é'):\n        act()\n"
AFTER = """\
import os

import _loopfuse


def run():
    with _loopfuse.guard("run", steps=50) as fuse:
        while ask('é'):
            fuse.step()
            act()
"""
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "coding line": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feed": lambda text: re.sub(r"\n( *act|def)", "\n\f\\1", text).encode(),
    "mixed line ends": lambda text: text.replace("act()\n", "act()\r\n").encode(),
    "line separator in a string": lambda text: text.replace("é", "\u2028\x1c").encode(),
}


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_the_way_a_file_was_saved_survives(saved):
    save("app.py", saved(BEFORE))
    fixed(loop_guard())
    assert Path("app.py").read_bytes() == saved(AFTER)


@pytest.mark.parametrize(
    "statement",
    [
        "try: a()\nexcept E : b()",
        "x = (\n" + "".join(f"    'part {n}'\n" for n in range(1000)) + ")",
        "x = " + " + ".join(["a"] * 1000),
        "a()  # ends in a backslash \\",
        "type X[T] = list[T]",
        'x = f"{a["b"]}" + t\'{c}\'',
        "try: a()\nexcept A, B: b()",
    ],
    ids=lambda statement: statement[:20],
)
def test_what_libcst_or_this_python_finds_hard_is_only_indented(statement):
    lines = statement.split("\n")
    save("app.py", ("while a:\n" + "".join(f"    {line}\n" for line in lines)).encode())
    assert fixed(loop_guard()).split("\n")[5:-1] == [f"        {line}" for line in lines]


def test_a_call_after_a_newer_f_string_on_its_line():
    save("app.py", 'go(f"{a["b"]}", 1)\n')
    assert fixed(SetKeyword(at("go"), "n", "5")) == 'go(f"{a["b"]}", 1, n=5)\n'


PIECES = [
    "a()",
    "b = '''x\n  y\n\n'''",
    "c(1,\n2)",
    "d = 1 + \\\n   2",
    "# note",
    "",
    "if e: f()",
    "g = f'''{h}\n i'''",
]


@pytest.mark.parametrize("seed", range(25))
def test_a_guarded_loop_is_the_same_loop(seed):
    chance = random.Random(seed)
    indent, end = chance.choice(["  ", "    ", "\t"]), chance.choice(["\n", "\r\n"])
    lines = [indent * 2 + piece for piece in [*chance.choices(PIECES, k=5), "z()"]]
    save("app.py", "\n".join(["def run():", f"{indent}while a:", *lines, ""]).replace("\n", end).encode())
    loop = ast.parse(Path("app.py").read_bytes()).body[0].body[0]
    text = fixed(loop_guard())
    guarded = ast.parse(text).body[1].body[0].body[0]
    assert ast.unparse(guarded.body.pop(0)) == "fuse.step()"
    assert ast.dump(guarded) == ast.dump(loop)
    assert text.count(end) == text.count("\n")


def test_only_the_source_of_a_notebooks_cells_changes():
    output = {"output_type": "stream", "name": "stdout", "text": ['"source": [1.0, 1e3]']}
    loop = "%%time\nwhile await ask('é'):\n    !echo hi\n    x = %pwd\n    pass  # really\n    act()"
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": ["while"]},
        "%pip install openai\nimport os",
        {"cell_type": "code", "metadata": {"source": 1}, "outputs": [output], "source": loop.splitlines(True)},
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": "go()\n"},
    ]
    save("app.ipynb", notebook(*cells).replace("\n", "\r\n").encode())
    text = fixed(loop_guard("app.ipynb", kind="retry"), SetKeyword(at("go", "app.ipynb"), "n", "5"), path="app.ipynb")
    cells[1] += "\n\nimport _loopfuse"
    cells[2]["source"] = [
        "%%time\n",
        'with _loopfuse.retry("app", steps=50) as fuse:\n',
        "    while await ask('é'):\n",
        "        await fuse.astep()\n",
        "        !echo hi\n",
        "        x = %pwd\n",
        "        pass  # really\n",
        "        act()",
    ]
    cells[3]["source"] = "go(n=5)\n"
    assert text == notebook(*cells).replace("\n", "\r\n")
    assert Path("_loopfuse/__init__.py").exists()


def test_a_notebook_with_no_imports_gets_one_in_the_cell_that_needs_it():
    save("app.ipynb", notebook("x = 1", "%%time\nwhile a: b()\n").encode())
    cells = json.loads(fixed(loop_guard("app.ipynb"), path="app.ipynb"))["cells"]
    assert cells[0]["source"] == ["x = 1"]
    assert cells[1]["source"][:2] == ["%%time\n", "import _loopfuse\n"]


def test_a_timed_statement_is_not_rewritten():
    save("app.ipynb", notebook("%time go()").encode())
    assert "magic" in apply(SetKeyword(at("go", "app.ipynb"), "n", "5")).reasons[0]


def test_a_link_and_a_mode_survive():
    save("real.py", BEFORE)
    os.chmod("real.py", 0o750)
    os.symlink("real.py", "app.py")
    fixed(loop_guard())
    assert Path("app.py").is_symlink()
    assert Path("real.py").read_text("utf-8") == AFTER
    assert stat.S_IMODE(os.stat("real.py").st_mode) == 0o750


def test_a_read_only_file_is_left(monkeypatch):
    save("app.py", BEFORE)
    os.chmod("app.py", 0o444)
    monkeypatch.setattr(os, "access", lambda path, mode: os.stat(path).st_mode & 0o200)  # root may write to anything
    assert apply(loop_guard()).reasons == ["`app.py` is read-only"]
    assert os.listdir() == ["app.py"]


@pytest.mark.parametrize("step", range(3))
def test_an_interrupt_leaves_every_file_whole_and_no_import_without_the_guard(step, monkeypatch):
    save("app.py", BEFORE)
    save("other.py", BEFORE)
    moves = iter(range(3))

    def move(source, target, real=os.replace):
        if next(moves) == step:
            raise KeyboardInterrupt
        real(source, target)

    monkeypatch.setattr(os, "replace", move)
    with pytest.raises(KeyboardInterrupt):
        apply(loop_guard(), loop_guard("other.py"))
    assert Path("app.py").read_text("utf-8") == (AFTER if step == 2 else BEFORE)
    assert Path("other.py").read_text("utf-8") == BEFORE
    assert sorted(os.listdir()) == ["_loopfuse"] * bool(step) + ["app.py", "other.py"]


def test_a_cell_still_shows_the_value_of_its_last_expression():
    save("app.ipynb", notebook("import os", "agent.run(q)").encode())
    text = fixed(Guard(at("agent", "app.ipynb"), "call", arguments=STEPS), path="app.ipynb")
    assert json.loads(text)["cells"][1]["source"] == ['_loopfuse.guard("app", steps=50).run(agent.run, q)']


def test_a_statement_that_libcst_refuses_is_left_with_the_reason():
    save("app.py", "while a:\n    b(" + "'part' " * 4000 + ")\n")
    assert apply(loop_guard()).reasons == ["libcst cannot parse the statement at line 1"]
