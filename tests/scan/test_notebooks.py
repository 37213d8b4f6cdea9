import pytest
from support.programs import AGENT, LLM, notebook

from loopfuse.discover.sources import load_source
from loopfuse.discover.syntax import parse
from loopfuse.model.settings import Settings
from loopfuse.scan import scan

MARKDOWN = {"cell_type": "markdown", "source": "# It's `while True`"}


def load(*cells, **options):
    return load_source("n.ipynb", notebook(*cells, **options).encode())


@pytest.mark.parametrize(
    ("written", "python"),
    [
        ("%pip install x\n!echo don't (\nx = 1", "pass\npass\nx = 1"),
        ("if x:\n    !ls \\\n  -l\n    y = 1", "if x:\n    pass\n\n    y = 1"),
        ("files = !ls\na, b = %env HOME", "files = get_ipython()\na, b = get_ipython()"),
        ("%%time\nx = 1", "pass\nx = 1"),
        ("%time ask(1)\nx = %time ask(2)\n%timeit -n 3 f()", "pass; ask(1)\nx =       ask(2)\npass"),
        ("ask?\n??ask\nos.*path*?", "pass\npass\npass"),
        ("pip install -U x\ncd ..\nls -l", "pass\npass\npass"),
        ("  x = 1\n  if x:\n      y = 2", "x = 1\nif x:\n    y = 2"),
        ("x = 1\r\n!ls\r\n", "x = 1\npass\n"),
    ],
)
def test_magics_are_masked_line_for_line(written, python):
    source = load(written)
    assert source.text == python + "\n"
    assert source.lines[:-1] == written.replace("\r", "").split("\n")
    assert parse(source.text).body


@pytest.mark.parametrize(
    "code",
    [
        "x = (a\n     % b\n     != c)",
        "x = a \\\n  % b",
        "prompt = '''\n!important\n%s\nwhy?\n'''",
        "x = 1  # why?",
        "print('a = !b')\nprint('x=%s' % y)\nx['a=%d' % n] = 1",
        "run = 1\nrun += 1\nrun -= 1\nrun (x)\nenv if x else y\ncat and dog",
        "async with a:\n    await b()",
    ],
)
def test_python_is_left_alone(code):
    assert load(code).text == code + "\n"


def test_other_languages_are_left_out():
    sql = {"cell_type": "code", "metadata": {"vscode": {"languageId": "sql"}}, "source": "select 1"}
    assert load("%%bash\nwhile true; do :; done", MARKDOWN, sql, "x = 1").text == "x = 1\n"
    assert not load("x <- 1", language="R").cells


def test_a_finding_names_its_cell_and_line(project):
    loop = AGENT.replace("from llm import ask", "await setup()")
    (project / "n.ipynb").write_text(notebook("%pip install openai", MARKDOWN, LLM, "", loop))
    result = scan(["."], Settings(select=frozenset({"unbounded-loop"})))
    [finding] = result.findings
    assert result.cell(finding.place) == (5, 5)
    assert result.lines("n.ipynb")[finding.place.line - 1] == "    while True:"


def test_a_syntax_error_names_its_cell_and_line(project):
    (project / "n.ipynb").write_text(notebook("x = 1", MARKDOWN, "!ls\nx = = 2"))
    result = scan(["."], Settings())
    assert [(finding.rule, result.cell(finding.place)) for finding in result.findings] == [("unreadable-file", (3, 2))]
