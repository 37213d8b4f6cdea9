"""Exactly 18: a tool runner of 6 iterations."""

from anthropic import Anthropic, beta_tool


@beta_tool
def search(page: int) -> str:
    """Look at one page of results.

    Args:
        page: Which page.
    """
    return "nothing"


runner = Anthropic().beta.messages.tool_runner(
    model="claude-haiku-4-5",
    max_tokens=100,
    tools=[search],
    messages=[{"role": "user", "content": "Find it."}],
    max_iterations=6,
)
runner.until_done()
