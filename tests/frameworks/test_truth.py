"""Runs the fixtures on the real libraries, against a model that never stops, and holds each verdict and fix to that."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.analysing import cycles_of
from support.cli import ENVIRONMENT, loopfuse
from support.provider import Provider, Say

from loopfuse.model.settings import Limits

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[2] / "fixtures"
RUNAWAY = 130  # requests: more than twice what any fix or default here allows
QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "AGNO_TELEMETRY": "false",
    "HF_HUB_OFFLINE": "1",
    "OTEL_SDK_DISABLED": "true",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
}
WANDERS, REVISES, FAILS = "wanders", Say("Not yet."), "fails"
UNBOUNDED = {
    "unbounded-framework/agno_tool_call_limit": WANDERS,
    "unbounded-framework/anthropic_tool_runner": WANDERS,
    "unbounded-framework/autogen_text_mention": WANDERS,
    "unbounded-framework/create_agent_high_limit": WANDERS,
    "unbounded-framework/create_agent_misplaced": WANDERS,
    "unbounded-framework/create_agent_tool_limit": WANDERS,
    "unbounded-framework/langgraph_lost_count": REVISES,
    "unbounded-framework/langgraph_tools": WANDERS,
    "unbounded-framework/openai_agents_none": WANDERS,
    "unbounded-framework/pydantic_ai_none": WANDERS,
    "unbounded-retry/library_backoff": FAILS,
    "unbounded-retry/library_retry": FAILS,
    "unbounded-retry/library_retrying": FAILS,
    "unbounded-retry/library_stamina": FAILS,
    "unbounded-retry/library_tenacity_bare": FAILS,
    "unbounded-retry/library_tenacity_loop": FAILS,
}
BOUNDED = {
    "unbounded-framework/autogen_message_limit": WANDERS,
    "unbounded-framework/create_agent_call_limit": WANDERS,
    "unbounded-framework/create_agent_recursion_limit": WANDERS,
    "unbounded-framework/langgraph_counted": REVISES,
    "unbounded-framework/openai_agents_default": WANDERS,
    "unbounded-framework/pydantic_ai_default": WANDERS,
    "unbounded-framework/smolagents_steps": WANDERS,
    "unbounded-retry/library_tenacity_stop": FAILS,
}


def run(program, behaviour, *, heals=False):
    """The program's requests and output. A model that heals ends the run at the third; a runaway is killed."""
    started = threading.Event()

    def answer(_):
        if len(provider.requests) >= RUNAWAY and started.wait():
            process.kill()
        return Say("Done.") if heals and len(provider.requests) > 2 else behaviour

    with Provider(answer) as provider:
        environment = {**ENVIRONMENT, **QUIET, **provider.env}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([sys.executable, program], cwd=program.parent, env=environment, **pipes) as process:
            started.set()
            try:
                output, errors = process.communicate(timeout=300)
            finally:
                process.kill()
    assert provider.requests, errors
    return provider.requests, output


def verdict_on(program):
    """That of the outermost loop, which is the last to be built."""
    return cycles_of({program.name: program.read_text()})[-1]


@pytest.fixture
def program(name, tmp_path):
    return Path(shutil.copy(FIXTURES / f"{name}.py", tmp_path / "program.py"))


@pytest.mark.parametrize("name", BOUNDED)
def test_a_bounded_run_makes_the_requests_that_we_count(name, program):
    cycle = verdict_on(program)
    requests, _ = run(program, BOUNDED[name])
    # A team counts its task as a message, which the bound leaves in.
    spare = name.endswith("message_limit")
    assert (cycle.verdict, cycle.requests or cycle.passes) == ("bounded", len(requests) + spare)


@pytest.mark.parametrize("name", UNBOUNDED)
def test_an_unbounded_run_runs_away_until_it_is_fixed(name, program):
    behaviour = UNBOUNDED[name]
    assert verdict_on(program).verdict == "unbounded"
    assert len(run(program, behaviour)[0]) >= RUNAWAY
    healthy = run(program, behaviour, heals=True)
    assert healthy[1] == "Done.\n"

    # Only this rule, so that no guard for tokens hides a native limit that does not hold.
    assert loopfuse(program.parent, "fix", "--select", name.partition("/")[0], ".").returncode == 0
    assert verdict_on(program).verdict == "bounded"
    allowed = Limits().attempts if behaviour == FAILS else Limits().steps
    assert allowed <= len(run(program, behaviour)[0]) <= 2 * allowed
    assert run(program, behaviour, heals=True) == healthy
