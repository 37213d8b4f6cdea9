"""The verdicts on each library's sites, and what they tell the other stages."""

from pathlib import Path

import pytest
from support.analysing import check_marked_verdicts, cycles_of

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))
REACT = "from langgraph.prebuilt import create_react_agent\ncreate_react_agent(model, [search])"
CREATE = "from langchain.agents import create_agent\ncreate_agent(model, [search])"
ADK_LOOP = "from google.adk.agents import LoopAgent\nLoopAgent(max_iterations=0)"


def only_cycle(program, **options):
    (cycle,) = cycles_of({"app.py": program}, **options)
    return cycle


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_marked_verdicts(program):
    check_marked_verdicts(program.read_text())


@pytest.mark.parametrize(
    ("program", "pins", "verdict", "passes"),
    [
        (REACT, {"langgraph": "1.0.5"}, "bounded", 25),
        (REACT, {"langgraph": "1.0.6"}, "unbounded", None),
        (CREATE, {"langgraph": "1.0.5", "langchain": "1.0.4"}, "bounded", 25),
        (CREATE, {"langgraph": "1.0.5", "langchain": "1.0.5"}, "unbounded", None),
        (ADK_LOOP, {"google-adk": "2.8.0"}, "bounded", None),
        (ADK_LOOP, {"google-adk": "2.9.0"}, "bounded", 0),
    ],
)
def test_defaults_follow_the_pinned_version(program, pins, verdict, passes):
    cycle = only_cycle(program, pins=pins)
    assert (cycle.verdict, cycle.passes) == (verdict, passes)


@pytest.mark.parametrize(
    ("program", "requests"),
    [
        (CREATE + ".with_config(recursion_limit=25)", 13),
        ("from smolagents import CodeAgent\nCodeAgent(max_steps=4)", 5),
        ("from smolagents import CodeAgent\nCodeAgent(managed_agents=[other])", None),
        ("from crewai import Agent\nAgent(max_iter=4)", 15),
    ],
)
def test_the_most_requests_of_a_run(program, requests):
    assert only_cycle(program).requests == requests


def test_a_graph_says_how_often_it_visits_each_function():
    cycle = only_cycle(
        "from langgraph.graph import START, StateGraph\n"
        "def plan(state): return {'text': llm.invoke('')}\n"
        "def write(state): return {'text': llm.invoke('')}\n"
        "graph = StateGraph(dict).add_sequence([plan, write]).add_edge(START, 'plan').add_edge('write', 'write')\n"
        "graph.compile().invoke({}, {'recursion_limit': 9})\n"
    )
    assert [(place.line, count) for place, count in cycle.visits] == [(2, 1), (3, 9)]
    assert (cycle.requests, [place.line for place in cycle.runs]) == (0, [5])


def test_an_agent_with_an_old_default_inherits_an_outer_graphs_high_limit():
    program = (
        "from langchain.agents import create_agent\n"
        "from langgraph.graph import START, StateGraph\n"
        "agent = create_agent(model, [search])\n"
        "outer = StateGraph(dict).add_node('a', lambda state: agent.invoke(state)).add_edge(START, 'a')\n"
        "outer.compile().invoke({}, {'recursion_limit': 3000})\n"
    )
    agent, outer = cycles_of({"app.py": program}, pins={"langchain": "1.0.2", "langgraph": "1.0.1"})
    assert (agent.verdict, outer.verdict) == ("unbounded", "bounded")
    assert [(edit.place.line, edit.old, edit.code) for edit in agent.native_fix] == [(5, "3000", "100")]


def test_a_native_spending_cap_is_reported():
    cycle = only_cycle("import claude_agent_sdk as sdk\nsdk.ClaudeAgentOptions(max_turns=90, max_budget_usd=2)")
    assert (cycle.has_tools, cycle.spend_cap.unit, cycle.spend_cap.value) == (True, "usd", 2)


def test_a_projects_own_class_is_not_a_frameworks():
    files = {"app.py": "import agno\nfrom mine import Agent\nAgent(tools=[1]).run()", "mine.py": "class Agent: ..."}
    assert cycles_of(files) == []
