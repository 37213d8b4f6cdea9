"""Exactly 6: `create_agent`, whose model runs on every other one of 12 supersteps."""

import contextlib

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.errors import GraphRecursionError


def search(page: int) -> str:
    """Look at one page of results.

    Args:
        page: Which page.
    """
    return "nothing"


agent = create_agent(ChatOpenAI(model="gpt-4o-mini", max_retries=0), tools=[search])
with contextlib.suppress(GraphRecursionError):
    agent.invoke({"messages": [("user", "Find it.")]}, config={"recursion_limit": 12})
