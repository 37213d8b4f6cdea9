import asyncio

import _loopfuse
from agents import Agent, Runner
from somewhere import search

helper = Agent(name="helper", tools=[search])
Runner.run_sync(helper, "")  # is: bounded 10
Runner.run_sync(helper, "", max_turns=None)  # is: unbounded framework
Runner.run_sync(Agent(name="plain"), "", max_turns=None)  # is: bounded 1
triage = Agent(name="triage")
triage.handoffs.append(helper)
Runner.run_sync(triage, "", max_turns=None)  # is: unbounded framework


async def passed_on(**options):
    await Runner.run(helper, "", max_turns=options.get("max_turns", 1_000_000))  # is: unbounded framework
    await asyncio.wait_for(Runner.run(helper, "", max_turns=None), 60)  # is: bounded
    await _loopfuse.guard("a", steps=5).run(Runner.run, helper, "", max_turns=None)  # is: bounded 5
    _loopfuse.guard("a", steps=6).run(lambda: Runner.run_sync(helper, "", max_turns=None))  # is: bounded 6


# file: claude.py
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, query
from somewhere import settings

query(prompt="")  # is: unbounded framework
query(prompt="", options=ClaudeAgentOptions(max_turns=5))  # is: bounded 5
ClaudeAgentOptions(max_turns=0)  # is: unbounded framework
ClaudeAgentOptions(max_budget_usd=2)  # is: bounded None
ClaudeAgentOptions(tools=[])  # is: bounded 1
ClaudeAgentOptions(max_turns=settings.get("max_turns"))  # is: unknown
later = ClaudeAgentOptions()  # is: bounded 8
later.max_turns = 8


async def session(max_turns=None):
    options = ClaudeAgentOptions(max_turns=max_turns)  # is: unbounded framework
    async with ClaudeSDKClient(options=options) as client:  # is: none
        await client.query("")  # is: none


# file: typed.py
from pydantic_ai import Agent, UsageLimits

usual = Agent("model")  # is: bounded 50
off = Agent("model")  # is: unbounded framework
capped = Agent("model")  # is: bounded None


@usual.tool
@off.tool_plain
@capped.tool(retries=2)
def search(): ...


usual.run_sync("", usage_limits=UsageLimits(total_tokens_limit=9000))
off.run_sync("", usage_limits=UsageLimits(request_limit=None))
capped.run_sync("", usage_limits=UsageLimits(request_limit=None, cost_limit=2))


# file: agno_app.py
import _loopfuse
from agno.agent import Agent
from agno.exceptions import StopAgentRun
from agno.team import Team
from somewhere import calls, search


def stop_at_ten(name, call, arguments):
    if len(calls) > 10:
        raise StopAgentRun("enough")


Agent().run("")  # is: bounded 1
Agent(tools=[search], tool_call_limit=3).run("")  # is: unbounded framework
Agent(tools=[search], tool_hooks=[stop_at_ten]).run("")  # is: unknown
member = Agent(tools=[search])  # is: bounded 9
team = Team(members=[member])  # is: bounded 9
with _loopfuse.guard("team", steps=9):
    team.run("")


# file: strands_app.py
from somewhere import search
from strands import Agent
from strands.multiagent import GraphBuilder

free = Agent(tools=[search])  # is: unbounded framework
free("")
held = Agent(tools=[search])  # is: bounded 4
held("", limits={"turns": 4})
ring = GraphBuilder()  # is: unbounded framework
ring.add_edge("write", "check")
ring.add_edge("check", "write")
capped = GraphBuilder()  # is: bounded 12
capped.add_edge("write", "write")
capped.set_max_node_executions(12)


# file: adk_usual.py
from google.adk.agents import LoopAgent

LoopAgent(name="limited", max_iterations=5)  # is: bounded 5
LoopAgent(name="left to the runner")  # is: bounded None


# file: adk_off.py
from google.adk.agents import LoopAgent, RunConfig
from google.adk.runners import Runner


class Refiner(LoopAgent):
    def __init__(self, **options):
        super().__init__(name="refiner", **options)  # is: unbounded framework


runner = Runner(agent=Refiner())  # is: unbounded framework
runner.run(run_config=RunConfig(max_llm_calls=0))


# file: events.py
from llama_index.core.workflow import StartEvent, StopEvent, Workflow, step
from somewhere import Redo, llm


class Endless(Workflow):
    @step
    async def write(self, event: StartEvent | Redo) -> Redo | StopEvent:
        return StopEvent() if await llm.acomplete("") == "fine" else Redo()


class Counted(Workflow):
    @step
    async def write(self, event: StartEvent | Redo) -> Redo | StopEvent:
        if await llm.acomplete("") == "fine" or event.laps >= 3:
            return StopEvent()
        return Redo(laps=event.laps + 1)


Endless()  # is: bounded None
Endless(timeout=None)  # is: unbounded framework
Counted(timeout=None)  # is: bounded 4


# file: nodes.py
from pydantic_graph import BaseNode, End, Graph
from somewhere import agent


class Write(BaseNode):
    async def run(self, ctx):
        ctx.state.text = await agent.run("")
        return Check()


class Check(BaseNode):
    async def run(self, ctx):
        return End() if ctx.state.text == "fine" else Write()


Graph(nodes=[Write, Check])  # is: unbounded framework


# file: others.py
import anthropic
import autogen
import crewai
import dspy
import google.generativeai as genai
import smolagents
from langchain.agents import AgentExecutor
from semantic_kernel.agents import GroupChatOrchestration, HandoffOrchestration, RoundRobinGroupChatManager
from somewhere import search

anthropic.Anthropic().beta.messages.tool_runner(tools=[search]).until_done()  # is: unbounded framework
anthropic.Anthropic().beta.messages.tool_runner(tools=[search], max_iterations=6)  # is: bounded 6
autogen.GroupChat([], max_round=5000)  # is: unbounded framework
crewai.Agent()  # is: bounded 25
dspy.Avatar("", tools=[search], max_iters=3)("")  # is: unbounded framework
genai.GenerativeModel().start_chat(enable_automatic_function_calling=True)  # is: unbounded framework
genai.GenerativeModel().start_chat()  # is: bounded 1
smolagents.CodeAgent(max_steps=5000).run("", max_steps=7)  # is: bounded 7
AgentExecutor(max_iterations=None)  # is: unbounded framework
AgentExecutor(max_iterations=None, max_execution_time=60)  # is: bounded None
GroupChatOrchestration(manager=RoundRobinGroupChatManager())  # is: unbounded framework
GroupChatOrchestration(manager=RoundRobinGroupChatManager(max_rounds=4))  # is: bounded 4
HandoffOrchestration()  # is: unbounded framework
