"""Each way to read a file notices the edits that change what it gave, and no other."""

import ast

import pytest

from loopfuse.analyse.codebase import Codebase
from loopfuse.index import questions, summarise
from loopfuse.index.ledger import Ledger
from loopfuse.index.replay import Edit

TEXT = '''\
import openai
from tools import search

LIMIT = 5


class Agent:
    def run(self, task):
        """Does it."""
        return self.step(task, 1)


def other(text):
    return text.strip()
'''
NEW_METHOD = "class Agent:\n", "class Agent:\n    def stop(self):\n        pass\n\n"
NEW_BODY = "text.strip()", "text.lower()"


def summary(text):
    return summarise("a.py", text, ast.parse(text))


def agent(module):
    return module.scope.contents.bindings["Agent"][0].defined


def run(module):
    return agent(module).contents.bindings["run"][0].defined


def survives(read, edit):
    """The second of two conclusions must rest on all that it reads, although the first has had it worked out."""
    ledger = Ledger()
    codebase = Codebase([summary(TEXT)], ledger)
    first, second = (ledger.watch(read, codebase, codebase.modules["a.py"])[1] for _ in range(2))
    assert first == second
    assert TEXT.count(edit[0]) == 1
    return all(map(Edit(summary(TEXT), summary(TEXT.replace(*edit)), None).keeps, second))


READS = {
    "text": (lambda _, module: run(module).text, ("Does it.", "Tries."), NEW_METHOD),
    "length": (lambda _, module: run(module).last_line, ("1)\n", "1)\n        pass\n"), ("task, 1", "task, 2")),
    "tree": (lambda _, module: run(module).node, ("task, 1", "task, True"), ("Does it.", "Does\n        it.")),
    "end of a tree": (lambda _, module: run(module).node, ("1)\n", "1)\n        pass\n"), NEW_BODY),
    "place of a module": (lambda _, module: module.scope.place(), ("import openai", "\nimport openai"), NEW_BODY),
    "constant": (lambda _, module: module.scope.contents.bindings["LIMIT"], ("= 5", "= 5\nLIMIT = 6"), NEW_METHOD),
    "imported name": (
        lambda _, module: module.scope.contents.bindings["search"],
        ("import search", "import find as search"),
        ("import search", "import (\n    fetch,\n    search,\n)"),
    ),
    "size": (lambda _, module: run(module).is_at_most(1), ("1)\n", "1)\n        pass\n"), ("task, 1", "\n\ntask, 2")),
    "absent name": (lambda _, module: "stop" in agent(module).contents.bindings, NEW_METHOD, NEW_BODY),
    "all names": (lambda _, module: list(agent(module).contents.bindings), NEW_METHOD, ("= 5", "= 6")),
    "all scopes": (lambda _, module: list(agent(module).contents.nested), NEW_METHOD, ("= 5", "= 6")),
    "body": (lambda _, module: module.scope.body, NEW_METHOD, NEW_BODY),
    "part of a body": (lambda _, module: module.scope.body_for("LIMIT"), ("= 5", "= 5\nraise Exception"), NEW_METHOD),
    "bases": (lambda _, module: agent(module).header, ("Agent:", "Agent(dict):"), NEW_METHOD),
    "calls": (lambda _, module: module.scope.contents.calls, ("= 5", "= int()"), ("= 5", "= 6")),
    "scope of a line": (lambda _, module: module.scope.outermost_function(8), ("Agent", "Actor"), NEW_METHOD),
    "pattern": (lambda _, module: agent(module).matches("stop"), NEW_METHOD, ("strip", "stop")),
    "question": (lambda _, module: module.ask(questions.packages), ("openai", "litellm"), ("= 5", "= 5\nimport os")),
    "word": (lambda codebase, _: codebase.containing("lower"), NEW_BODY, NEW_METHOD),
    "function": (lambda codebase, _: codebase.is_function("stop"), NEW_METHOD, ("strip", "stop")),
    "mention": (
        lambda codebase, _: list(codebase.mentions("step", None, "attribute")),
        ("strip", "step"),
        ("strip()", "strip()  # a step"),
    ),
}


@pytest.mark.parametrize(("read", "noticed", "unnoticed"), READS.values(), ids=READS)
def test_a_read_notices_only_what_it_gave(read, noticed, unnoticed):
    assert not survives(read, noticed)
    assert survives(read, unnoticed)
