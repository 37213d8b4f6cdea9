"""One group's analysis is divided among processes. That may show neither in the result nor in the cache."""

import multiprocessing
import os
import sys
import time

import pytest
from support.cli import write
from support.programs import AGENT, LLM

from loopfuse.analyse import project as analysis
from loopfuse.model.settings import Settings
from loopfuse.scan import scan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="helpers are forked")

AGENTS = [f"agent{number}.py" for number in range(8)]
FILES = {"llm.py": LLM} | dict.fromkeys(AGENTS, AGENT)
TEAM = """\
import llm
from langgraph.prebuilt import create_react_agent

create_react_agent("openai:gpt-5", [print]).invoke({})
"""


@pytest.fixture
def before_a_helpers_verdict(monkeypatch, tmp_path, eager_workers):
    """Holds the leader back until a helper has begun a verdict, which then calls what the test gives."""
    leader, begun, real, actions = os.getpid(), tmp_path / "begun", analysis.loop_cycles, []

    def loop_cycles(tools, scope):
        if os.getpid() != leader:
            begun.touch()
            for action in actions:
                action()
        for _ in range(1000):
            if not begun.exists():
                time.sleep(0.01)
        return real(tools, scope)

    monkeypatch.setattr(analysis, "loop_cycles", loop_cycles)
    yield actions.append
    assert begun.exists()


def findings(**options):
    return scan(["."], Settings(), **options).findings


def throw():
    raise KeyError("oops")


@pytest.mark.parametrize("jobs", [2, 4])
@pytest.mark.parametrize("action", [lambda: None, lambda: os._exit(9), throw], ids=["works", "dies", "throws"])
def test_the_findings_are_those_of_one_process(project, before_a_helpers_verdict, capfd, action, jobs):
    write(project, FILES)
    before_a_helpers_verdict(action)
    divided = scan(["."], Settings(), jobs=jobs, cache=False)
    assert [finding.place.path for finding in divided.findings] == AGENTS
    assert (divided.findings, divided.failures) == (findings(jobs=1, cache=False), ())
    assert capfd.readouterr() == ("", "")
    assert not multiprocessing.active_children()


def test_an_edit_breaks_what_a_helper_concluded(project, before_a_helpers_verdict):
    write(project, FILES)
    findings(jobs=4)
    for mended, path in enumerate(AGENTS, 1):
        write(project, {path: AGENT.replace("while True:", "for _ in range(3):")})
        errors = [each for each in findings(jobs=4) if each.severity == "error"]
        assert [finding.place.path for finding in errors] == AGENTS[mended:]


def test_a_version_that_a_helper_read_is_watched(project, before_a_helpers_verdict):
    write(project, FILES | {"team.py": TEAM, "requirements.txt": "langgraph==0.6.0\n"})
    before = findings(jobs=4)
    write(project, {"requirements.txt": "langgraph==1.0.8\n"})
    assert before != findings(jobs=4) == findings(jobs=1, cache=False)
