import json

import pytest
from support.cli import findings, loopfuse, write
from support.samples import BOUNDED, RUNAWAY, places

COMMENT = "# loopfuse: ignore[unbounded-loop] the gateway ends it"
SENTINEL = """\
from llm import ask


def solve(
    task,
    limit=None,{at_default}
):
    steps = 0
    while limit is None or steps < limit:{at_loop}
        steps += 1
        if "DONE" in ask(task):
            break
"""


def rules(project, text, *arguments):
    write(project, {"agent.py": text})
    return [finding["rule"] for finding in findings(project, *arguments)]


@pytest.mark.parametrize(
    "header",
    [
        f"while True:  {COMMENT}",
        f"while True:  # noqa: E501 {COMMENT}",
        f"{COMMENT}\n    # and more about why\n    while True:",
        f"while (\n        True\n    ):  {COMMENT}",
        f"while (\n        {COMMENT}\n        True\n    ):",
    ],
)
def test_a_comment_covers_the_statement_that_it_is_in_or_above(project, header):
    assert rules(project, RUNAWAY.replace("while True:", header)) == []
    assert "Not shown: 1 suppressed." in loopfuse(project, "check").stdout


@pytest.mark.parametrize("where", ["at_default", "at_loop"])
def test_a_finding_at_a_default_can_be_suppressed_there_or_at_its_loop(project, where):
    bare = {"at_default": "", "at_loop": ""}
    assert rules(project, SENTINEL.format(**bare)) == ["unlimited-default"]
    assert rules(project, SENTINEL.format(**bare | {where: "  # loopfuse: ignore[unlimited-default] by design"})) == []


def test_a_comment_above_decorators_covers_the_def(project):
    text = """\
        import functools
        from llm import ask

        # loopfuse: ignore[unbounded-recursion] the gateway ends it
        @functools.cache
        def solve(task):
            reply = ask(task)
            return reply if "DONE" in reply else solve(reply)
    """
    assert rules(project, text) == []


def test_text_in_a_string_is_no_comment(project):
    assert rules(project, RUNAWAY.replace("while True:", f'while "{COMMENT}":')) == ["unbounded-loop"]


@pytest.mark.parametrize("line", ["def solve(task):", "break"])
def test_a_comment_elsewhere_covers_nothing(project, line):
    assert sorted(rules(project, RUNAWAY.replace(line, f"{line}  {COMMENT}"))) == [
        "unbounded-loop",
        "unused-suppression",
    ]


def test_a_comment_that_outlives_its_finding_is_reported(project):
    write(project, {"agent.py": BOUNDED.replace("range(5):", f"range(5):  {COMMENT}")})
    assert places(findings(project)) == [("unused-suppression", "agent.py", 5)]
    assert findings(project, "--ignore", "unbounded-loop") == []
    assert findings(project, "--ignore", "unused-suppression") == []
    assert findings(project, "llm.py") == []


@pytest.mark.parametrize(
    ("comment", "suppresses", "complaint"),
    [
        ("ignore[unbounded-loop]", True, "gives no reason"),
        ("ignore[unbounded-loop]  # noqa: E501", True, "gives no reason"),
        ("ignore", False, "names no rule"),
        ("ignore[] because", False, "names no rule"),
        ("ignore[unbounded-lop] because", False, "Did you mean `unbounded-loop`?"),
        ("ignore[leaky-bound, unbounded-loop] because", True, "no `leaky-bound` finding"),
    ],
)
def test_a_faulty_comment(project, comment, suppresses, complaint):
    write(project, {"agent.py": RUNAWAY.replace("True:", f"True:  # loopfuse: {comment}")})
    *loop, warning = findings(project)
    assert bool(loop) != suppresses
    assert complaint in warning["message"]
    assert warning["severity"] == "warning"


def test_in_a_notebook(project):
    source = f"%time 1\n{RUNAWAY.replace('True:', f'True:  {COMMENT}')}"
    notebook = {"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": source}]}
    write(project, {"demo.ipynb": json.dumps(notebook)})
    assert findings(project, "demo.ipynb") == []


def test_fix_leaves_a_suppressed_loop_alone(project):
    text = RUNAWAY.replace("True:", f"True:  {COMMENT}")
    write(project, {"agent.py": text})
    assert loopfuse(project, "fix").returncode == 0
    assert (project / "agent.py").read_text() == text
