"""Checks the verdict on every marked site in `programs/`."""

from pathlib import Path

import pytest
from support.analysing import check_marked_verdicts, cycles_of

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_marked_verdicts(program):
    check_marked_verdicts(program.read_text())


GATEWAY = """
from acme import budgets, gateway, jobs

def unlimited():
    while not gateway.send_prompt("go").final:
        pass

def checked():
    while not gateway.send_prompt("go").final:
        budgets.spend_one()

def enclosed():
    with budgets.Scope():
        while not gateway.send_prompt("go").final:
            pass

def worker():
    while not gateway.send_prompt(jobs.block()).final:
        pass
"""


def test_a_team_names_its_own_gateway_guard_and_pacing():
    assert cycles_of({"app.py": GATEWAY}) == []
    cycles = cycles_of(
        {"app.py": GATEWAY},
        model_calls=("acme.gateway.*",),
        guard_calls=("acme.budgets.spend_one", "acme.budgets.Scope"),
        pacing_calls=("acme.jobs.block",),
    )
    verdicts = {cycle.scope: cycle.verdict for cycle in cycles}
    assert verdicts == {"unlimited": "unbounded", "checked": "bounded", "enclosed": "bounded", "worker": "paced"}


def test_the_escaping_path_is_told_line_by_line():
    program = """import litellm
tries = 0
while tries < 3:
    try:
        litellm.completion()
        break
    except litellm.Timeout:
        continue
    except litellm.RateLimitError:
        tries += 1
"""
    (cycle,) = cycles_of({"app.py": program})
    assert [note.place.line for note in cycle.evidence] == [3, 3, 5, 7, 8]
    assert (cycle.limit.value, cycle.repeats) == (3, "retry")


TANGLED = """
from openai import OpenAI

def step(agent, options):
{tests}
    reply = OpenAI().responses.create(model="gpt-5", input="go")
    if agent.steps > agent.max_steps:
        agent.warn()
{flags}
    return reply

class Agent:
    def run(self, options):
        report = options.report
        while report is None:  # is: bounded
            report = parse(step(self, options))
            if report is None:
                self.retries += 1
                if self.retries > 3:
                    raise RuntimeError
"""


def test_a_helpers_flags_do_not_crowd_out_what_the_loop_knows():
    numbers = range(7)
    flags = "\n".join(f"    options.on{n} = options.mode == {n}" for n in numbers)
    tests = "\n".join(f"    if options.on{n}:\n        agent.steps += 1" for n in numbers)
    check_marked_verdicts(TANGLED.format(flags=flags, tests=tests))


NO_RETRIES = """
from openai import OpenAI

def call(max_retries=0):
    attempt = 0
    while True:  # is: unbounded leaky
        try:
            return OpenAI().responses.create(model="gpt-5", input="go")
        except TimeoutError:
            continue
        except Exception:
            attempt += 1
            if attempt > max_retries:
                raise
"""


def test_a_limit_of_zero_that_works_is_not_blamed_for_another_path():
    check_marked_verdicts(NO_RETRIES)
