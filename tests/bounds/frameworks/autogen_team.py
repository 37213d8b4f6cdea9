"""Exactly 15: a team of two that takes 5 turns."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient


def search(page: int) -> str:
    """Look at one page of results.

    Args:
        page: Which page.
    """
    return "nothing"


async def main():
    client = OpenAIChatCompletionClient(model="gpt-4o-mini")
    finder = AssistantAgent("finder", model_client=client, tools=[search])
    checker = AssistantAgent("checker", model_client=client, tools=[search])
    await RoundRobinGroupChat([finder, checker], max_turns=5).run(task="Find it.")
    await client.close()


asyncio.run(main())
