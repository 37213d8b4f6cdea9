"""Exactly 42: two runs of 7 turns."""

import contextlib

from agents import Agent, MaxTurnsExceeded, Runner, function_tool


@function_tool
def search(page: int) -> str:
    """Look at one page of results.

    Args:
        page: Which page.
    """
    return "nothing"


agent = Agent(name="finder", model="gpt-4o-mini", tools=[search])
for task in ("keys", "wallet"):
    with contextlib.suppress(MaxTurnsExceeded):
        Runner.run_sync(agent, task, max_turns=7)
