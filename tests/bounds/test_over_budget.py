"""The rule as a gate, and its fix at run time. Its other cases are fixtures."""

import sys

import pytest
from support.cli import findings, loopfuse, run, write
from support.provider import Provider

APP = """\
from openai import OpenAI

client = OpenAI()


def answer(task):
    return [client.responses.create(model="gpt-4o", input=task) for _ in range(ROUNDS)]


ROUNDS = 3
answer("Go.")
"""


def over_budget(folder):
    return findings(folder, "--select", "over-budget")


def test_a_change_that_lifts_the_worst_case_fails_the_check(tmp_path):
    write(tmp_path, {"app.py": APP, "pyproject.toml": "[tool.loopfuse]\nmax-calls = 10"})
    assert loopfuse(tmp_path, "check").returncode == 0
    write(tmp_path, {"app.py": APP.replace("ROUNDS = 3", "ROUNDS = 4")})
    assert loopfuse(tmp_path, "check").returncode == 1
    (finding,) = over_budget(tmp_path)
    assert "12 model calls (4 \N{MULTIPLICATION SIGN} 3), and `max-calls` is 10" in finding["message"]
    assert [note["message"] for note in finding["related"]] == ["up to 4 times", "the model call, with 3 attempts"]


def test_no_limit_is_above_any_budget(tmp_path):
    endless = APP + "while answer('More.'):\n    pass\n"
    write(tmp_path, {"app.py": endless, "pyproject.toml": "[tool.loopfuse]\nmax-usd = 1000"})
    (finding,) = over_budget(tmp_path)
    assert "any amount" in finding["message"]


# A reply is 900 tokens in and 100 out, which is a dollar at these prices.
@pytest.mark.parametrize("budget", ["max-calls = 7", "max-usd = 7\nassume.prices.gpt-4o = [1000, 1000]"])
def test_the_fixed_program_stops_at_the_budget(tmp_path, budget):
    write(
        tmp_path, {"app.py": APP.replace("ROUNDS = 3", "ROUNDS = 30"), "pyproject.toml": f"[tool.loopfuse]\n{budget}"}
    )
    assert loopfuse(tmp_path, "fix").returncode == 0
    assert over_budget(tmp_path) == []
    with Provider("wanders") as provider:
        done = run(tmp_path, sys.executable, "app.py", env=provider.env)
    assert "Halted" in done.stderr
    assert len(provider.requests) == 7
