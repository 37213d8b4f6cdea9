"""Exactly 24: a limit of 8 requests."""

import contextlib

from pydantic_ai import Agent, UsageLimitExceeded, UsageLimits

agent = Agent("openai:gpt-4o-mini")


@agent.tool_plain
def search(page: int) -> str:
    """Look at one page of results.

    Args:
        page: Which page.
    """
    return "nothing"


with contextlib.suppress(UsageLimitExceeded):
    agent.run_sync("Find it.", usage_limits=UsageLimits(request_limit=8))
