"""At most 45: 4 steps and a forced answer. Its own retries follow only a rate limit."""

from smolagents import OpenAIServerModel, ToolCallingAgent, tool


@tool
def search(page: int) -> str:
    """Look at one page of results.

    Args:
        page: Which page.
    """
    return "nothing"


agent = ToolCallingAgent(
    tools=[search], model=OpenAIServerModel(model_id="gpt-4o-mini"), max_steps=4, verbosity_level=0
)
agent.run("Find it.")
