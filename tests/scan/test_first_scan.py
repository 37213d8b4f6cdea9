"""A first scan keeps the index's trees and guesses the groups. Neither may show in the result."""

import ast
from pathlib import Path

import pytest
from support.cli import write
from support.programs import AGENT, LLM, RUNAWAY, notebook

from loopfuse.index import Summary, summarise, trees
from loopfuse.model.settings import Settings
from loopfuse.scan import scan

LOOPS = Settings(select=frozenset({"unbounded-loop"}))
AWKWARD = '''\
class Outer:
\tclass Inner:
\t\t@(
\t\t\tstaticmethod
\t\t)
\t\tasync def é(): "only a docstring"
\t\tdef paged(): pass  # page\x0cone
try:
    def tried(): pass
except* OSError:
    def handled():
        """Documented."""
        return f"""{
            1}"""
finally:
    last = lambda: 1
match last:
    case 1:
        def matched(): pass
for _ in ():
    if last:
        pass
    elif not last:
        @last
        def nested(): x = 1; y = 2;
def before_a_page_break():  # page\x0c one
    pass
\x0cdef after_a_page_break(): pass
'''
SOURCES = {"awkward": AWKWARD} | {
    path.name: path.read_text() for path in sorted(Path(__file__).parents[1].glob("analyse/programs/*.py"))
}


def described(summary):
    outline = trees.outline(summary)
    for node in ast.walk(outline):
        if isinstance(node, ast.FunctionDef):
            node.body = []  # nothing reads a stub's
    functions = (trees.function(summary, first) for first, _, _ in summary.functions)
    return [ast.dump(tree, include_attributes=True) for tree in (outline, *functions)]


@pytest.mark.parametrize("name", SOURCES)
def test_a_kept_tree_is_what_parsing_again_gives(name):
    kept = summarise("a.py", SOURCES[name], ast.parse(SOURCES[name]))
    assert described(kept) == described(Summary(*kept.plain()))


@pytest.fixture
def parsed_again(monkeypatch):
    paths, parse = set(), trees._parse_function
    monkeypatch.setattr(trees, "_parse_function", lambda *given: paths.add(given[0].path) or parse(*given))
    return paths


def test_nothing_is_parsed_twice(project, parsed_again):
    write(project, {"agent.py": AGENT, "lab.ipynb": notebook(AGENT), "llm.py": LLM, "solo.py": RUNAWAY})
    assert [finding.place.path for finding in scan(["."], LOOPS).findings] == ["agent.py", "lab.ipynb", "solo.py"]
    assert not parsed_again


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_import_that_the_guess_misses_is_followed(project, eager_workers, jobs):
    write(project, {"agent.py": AGENT.replace("from llm ", "from \\\n  llm "), "llm.py": LLM, "solo.py": "#" * 130})
    assert [finding.place.path for finding in scan(["."], LOOPS, jobs=jobs).findings] == ["agent.py"]


def test_an_import_in_a_string_joins_nothing(project):
    helper = LLM + "class Helper:\n    def consult(self):\n        return ask('?')\n"
    loop = "def work(helper):\n    while helper.consult():\n        pass\n"
    for header, expected in (("import llm\n", 1), ("'import llm'\n", 0)):
        write(project, {"agent.py": header + loop, "llm.py": helper})
        assert len(scan(["."], LOOPS, cache=False).findings) == expected
