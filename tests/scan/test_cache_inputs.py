"""A warm scan equals a cold one after seeded edits to notebooks, and to the files that state libraries' versions."""

import ast
import json
import os
import random
from itertools import pairwise
from pathlib import Path

import pytest
from support.cli import write
from support.edits import KINDS, edited
from support.programs import AGENT, LLM, RUNAWAY, notebook
from support.scanning import outcome

from loopfuse.model.settings import Settings
from loopfuse.scan import scan
from loopfuse.scan.rules import rule_names

FIXTURES = Path(__file__).parents[2] / "fixtures"
SETTINGS = Settings(select=frozenset(rule_names()))
WITH_WORST_CASES = Settings(select=frozenset(rule_names()), max_calls=5)


def compared(settings, edit):
    """The findings, on which a warm scan and a cold one must agree."""
    cold = scan(["."], settings, jobs=1, cache=False)
    assert not cold.failures, edit
    assert outcome(scan(["."], settings, jobs=1)) == outcome(cold), edit
    return cold.findings


def save(project, name, text):
    """None removes the file."""
    if text is None:
        (project / name).unlink(missing_ok=True)
    else:
        write(project, {name: text})
        os.utime(project / name, (0, 0))  # only the content may count


MARKDOWN = {"cell_type": "markdown", "source": "# Why `while True`?"}
MAGICS = ["%pip install openai", "!ls \\\n  -l", "files = !ls", "%%bash\nwhile true; do :; done", "ask?", ""]


def cut_into_cells(text, chance):
    """Cells end at random between statements, and those of other kinds come between them."""
    lines = text.split("\n")
    ends = sorted({node.end_lineno for node in ast.parse(text).body if chance.random() < 0.5})
    cells = []
    for first, last in pairwise([0, *ends, len(lines)]):
        cells += chance.sample([MARKDOWN, *MAGICS], chance.random() < 0.3)
        cells.append("\n".join(lines[first:last]))
    return cells


@pytest.mark.parametrize("seed", range(3))
def test_warm_equals_cold_after_edits_to_a_notebooks_code(project, seed):
    chance = random.Random(seed)
    programs = [path.read_text("utf-8") for path in sorted(FIXTURES.glob("unbounded-*/*.py"))]
    text = program = chance.choice(
        [each for each in programs if "# expect: unbounded" in each and each.count("\n") < 80]
    )
    seen = set()
    for kind in chance.sample(KINDS, len(KINDS)):
        text = edited(text, kind, chance, [program, AGENT])
        save(project, "lab.ipynb", notebook(*cut_into_cells(text, chance)))
        seen.add(findings := compared(WITH_WORST_CASES if seed % 2 else SETTINGS, (kind, text)))
        if not findings:
            text = program  # the rest of the edits would have nothing to get wrong
    assert len(seen) > 2


LIMITED = """\
def work(task):
    steps = 0
    while MAX_STEPS is None or steps < MAX_STEPS:
        steps += 1
        if "DONE" in ask(task):
            return"""
# The forms that each cell of one notebook can take. None leaves it out.
CELLS = [
    [None, MARKDOWN, *MAGICS],
    ["from llm import ask", LLM, "%%capture\nfrom llm import ask", "%%writefile gateway.py\n" + LLM],
    ["MAX_STEPS = None", "MAX_STEPS = 9", "MAX_STEPS = !cat limit", "from config import MAX_STEPS"],
    [LIMITED, "%%time\n" + LIMITED, LIMITED.replace("STEPS:", "STEPS:  # loopfuse: ignore[unlimited-default] known")],
    [None, "work('go')", "%time work('go')", "%timeit work('go')", "await work('go')"],
    [None, "while 'DONE' not in ask('go'):\n    !date", "  while ask('go'):\n      pass", "MAX_STEPS = 3"],
]
MODULES = {
    "llm.py": [LLM, "\n" + LLM, "def ask(prompt):\n    return prompt\n", None],
    "config.py": ["MAX_STEPS = None\n", "MAX_STEPS = 7\n", None],
}


def executed(text):
    """The same code, as it is saved after a run."""
    document = json.loads(text)
    for count, cell in enumerate(document["cells"], 1):
        if cell["cell_type"] == "code":
            output = {"output_type": "stream", "name": "stdout", "text": AGENT}
            cell.update(execution_count=count, outputs=[output], source="".join(cell["source"]))
    return json.dumps(document)


@pytest.mark.parametrize("seed", range(2))
def test_warm_equals_cold_after_edits_to_a_notebooks_cells(project, seed):
    chance = random.Random(seed)
    write(project, {name: texts[0] for name, texts in MODULES.items()})
    forms, order, name = [each[0] for each in CELLS], list(range(len(CELLS))), "lab.ipynb"
    edits = ["cell"] * 5 + ["module"] * 2 + ["move", "rename", "run", "kernel", "syntax", "cut off", "remove"]
    seen = set()
    for edit in chance.sample(edits * 2, len(edits) * 2):
        if edit == "cell":
            at = chance.randrange(len(CELLS))
            forms[at] = chance.choice([each for each in CELLS[at] if each != forms[at]])
        elif edit == "module":
            module = chance.choice(sorted(MODULES))
            save(project, module, chance.choice(MODULES[module]))
        elif edit == "move":
            order.insert(chance.randrange(len(order)), order.pop())
        elif edit == "rename":
            save(project, name, None)
            name = chance.choice(sorted({"lab.ipynb", "llm.ipynb", "notes/lab.ipynb"} - {name}))
        cells = [forms[at] for at in order if forms[at] is not None]
        text = notebook(*cells)
        # These last for one scan, so the next edit undoes them too.
        passing = {
            "run": executed(text),
            "kernel": notebook(*cells, language="R"),
            "syntax": notebook(*cells, "def broken(:"),
            "cut off": text[: len(text) // 2],
            "remove": None,
        }
        save(project, name, passing.get(edit, text))
        seen.add(compared(WITH_WORST_CASES if seed % 2 else SETTINGS, (edit, cells)))
    assert len(seen) > 5


GRAPH = """\
from langgraph.prebuilt import create_react_agent

agent = create_react_agent("openai:gpt-5", [print])


def answer(question):
    return agent.invoke({"messages": [question]})
"""
# LangGraph's default limit is 25 in the first, 10,000 in the second and 10,007 in the last.
VERSIONS = ["1.0.5", "1.1.0", "1.3.6"]
LOCK = '[[package]]\nname = "langgraph"\nversion = "VERSION"\n'
PINS = ["langgraph==VERSION\n", "langgraph<=VERSION\n", "langgraph>=VERSION\n"]
STATEMENTS = {
    "requirements.txt": [*PINS, "-r deps/base.txt\n", "langgraph\n-c deps/base.txt\n"],
    "requirements/base.in": [*PINS, "-r ../deps/base.txt\n"],
    "constraints.txt": PINS,
    "deps/base.txt": PINS,
    "pyproject.toml": [
        '[project]\ndependencies = ["langgraph==VERSION"]\n',
        '[dependency-groups]\ndev = ["langgraph>=VERSION"]\n',
        '[tool.poetry.dependencies]\nlanggraph = "VERSION"\n',
    ],
    "uv.lock": [LOCK],
    "poetry.lock": [LOCK],
    "pdm.lock": [LOCK],
    "pylock.toml": [LOCK.replace("package", "packages")],
    "Pipfile.lock": ['{"default": {"langgraph": {"version": "==VERSION"}}}'],
    "app-1.0.dist-info/METADATA": ["Name: app\nRequires-Dist: langgraph==VERSION\n"],
}
# One group spans two folders, whose versions can differ. The notebook is a group of its own.
SOURCES = {
    "main.py": ["import app.graph\n", "import app.graph\n" + RUNAWAY, "import app.graph\n" + GRAPH, GRAPH],
    "app/graph.py": [GRAPH, "\n" + GRAPH, GRAPH.replace("]})", ']}, {"recursion_limit": 9})'), "import langgraph\n"],
    "app/other.py": [None, "import app.graph\n" + GRAPH],
    "lab/try.ipynb": [notebook("%pip install langgraph", GRAPH), notebook(GRAPH), None],
}


def statement(name, chance):
    if chance.random() < 0.1:
        return chance.choice(["", "<<<<<<< HEAD\n"])
    return chance.choice(STATEMENTS[name]).replace("VERSION", chance.choice(VERSIONS))


@pytest.mark.parametrize("name", STATEMENTS)
def test_each_file_of_versions_is_noticed_when_added_edited_and_removed(project, name):
    write(project, {"app/graph.py": GRAPH} | ({"requirements.txt": f"-r {name}"} if name == "deps/base.txt" else {}))
    reported = []
    for version in (None, "1.0.5", "1.3.6", "1.0.5", None):
        save(project, name, version and STATEMENTS[name][0].replace("VERSION", version))
        reported.append("unbounded-framework" in [finding.rule for finding in compared(SETTINGS, version)])
    assert reported == [True, False, True, False, True]


@pytest.mark.parametrize("main", SOURCES["main.py"][1:3], ids=["a loop", "a graph"])
def test_a_lock_is_still_watched_after_an_edit_that_kept_the_verdict_on_it(project, main):
    write(project, {"main.py": "import app.graph, openai\n", "app/graph.py": GRAPH})
    save(project, "app/uv.lock", LOCK.replace("VERSION", "1.0.5"))
    compared(SETTINGS, "none")
    save(project, "main.py", main)
    before = compared(SETTINGS, "source")
    save(project, "app/uv.lock", None)
    assert compared(SETTINGS, "lock") != before


@pytest.mark.parametrize("seed", range(3))
def test_warm_equals_cold_after_edits_to_versions_and_sources(project, seed):
    """A lock hides the files above it, and an edit to a source carries over conclusions that read a version."""
    chance = random.Random(seed)
    for name, texts in SOURCES.items():
        save(project, name, texts[0])
    stated, history, seen = {}, [], set()
    for _ in range(25):
        edits = {}
        for edit in chance.sample(["add", "change", "remove", "source"], chance.randint(1, 2)):
            if edit == "source":
                path = chance.choice(sorted(SOURCES))
                edits[path] = chance.choice(SOURCES[path])
            elif edit == "remove" and stated:
                del stated[path := chance.choice(sorted(stated))]
                edits[path] = None
            elif edit == "change" and stated:
                path = chance.choice(sorted(stated))
                edits[path] = statement(stated[path], chance)
            else:
                name = chance.choice(sorted(STATEMENTS))
                stated[path := chance.choice(["", "", "app/", "lab/"]) + name] = name
                edits[path] = statement(name, chance)
        for path, text in edits.items():
            save(project, path, text)
        history.append(edits)
        # Each has its own entry in the cache, which may be several edits old.
        seen.add(compared(chance.choice([SETTINGS, SETTINGS, WITH_WORST_CASES]), history))
    assert len(seen) > 5
