"""Small programs for the command line's tests."""

from pathlib import Path

REPOSITORY = Path(__file__).parents[2]

LLM = """\
from openai import OpenAI

client = OpenAI()


def ask(prompt):
    return client.responses.create(model="gpt-4o", input=prompt).output_text
"""

LOOP = """\
    while True:
        if "DONE" in ask(task):
            break
"""

# The loop is on line 5.
RUNAWAY = f"from llm import ask\n\n\ndef solve(task):\n{LOOP}"
BOUNDED = RUNAWAY.replace("while True", "for _ in range(5)") + "    else:\n        raise RuntimeError(task)\n"

# A loop whose only limit is in another file.
BUDGETED = """\
from budget import check
from llm import ask


def solve(task):
    steps = 0
    while True:
        steps += 1
        check(steps)
        if "DONE" in ask(task):
            break
"""
BUDGET = 'def check(steps):\n    if steps > 10:\n        raise RuntimeError("too many steps")\n'
NO_BUDGET = "def check(steps):\n    print(steps)\n"


def places(findings):
    return [(finding["rule"], finding["path"], finding["line"]) for finding in findings]
