from autogen_agentchat.agents import AssistantAgent, UserProxyAgent
from autogen_agentchat.conditions import (
    FunctionalTermination,
    MaxMessageTermination,
    SourceMatchTermination,
    TextMentionTermination,
    TextMessageTermination,
    TimeoutTermination,
    TokenUsageTermination,
)
from autogen_agentchat.teams import (
    DiGraphBuilder,
    GraphFlow,
    MagenticOneGroupChat,
    RoundRobinGroupChat,
    SelectorGroupChat,
    Swarm,
)
from somewhere import client, is_over, search

writer = AssistantAgent("writer", client)
critic = AssistantAgent(name="critic", model_client=client)
worker = AssistantAgent("worker", client, tools=[search], max_tool_iterations=4)  # is: bounded 4
pair = [writer, critic]
approved = TextMentionTermination("APPROVE")

RoundRobinGroupChat(pair)  # is: unbounded framework
RoundRobinGroupChat(pair, max_turns=6)  # is: bounded 6
RoundRobinGroupChat(pair, approved)  # is: unbounded framework
RoundRobinGroupChat(pair, approved | MaxMessageTermination(9))  # is: bounded 9
RoundRobinGroupChat(pair, approved & MaxMessageTermination(9))  # is: unbounded framework
RoundRobinGroupChat(pair, TimeoutTermination(60))  # is: bounded None
RoundRobinGroupChat(pair, TokenUsageTermination(max_total_token=9000))  # is: bounded None
RoundRobinGroupChat(pair, FunctionalTermination(is_over))  # is: unknown
RoundRobinGroupChat([writer, UserProxyAgent("user")], approved)  # is: paced

RoundRobinGroupChat(pair, SourceMatchTermination(["critic"]))  # is: bounded 2
RoundRobinGroupChat(pair, SourceMatchTermination(["editor"]))  # is: unbounded framework
RoundRobinGroupChat([writer], TextMessageTermination(writer.name))  # is: bounded 1
RoundRobinGroupChat([worker], TextMessageTermination("worker"))  # is: unbounded framework
spoken = SourceMatchTermination(["critic"])
SelectorGroupChat(pair, client, termination_condition=spoken)  # is: bounded 2
SelectorGroupChat([*pair, worker], client, termination_condition=spoken)  # is: unbounded framework
Swarm(pair, termination_condition=spoken)  # is: unbounded framework

MagenticOneGroupChat(pair, client)  # is: bounded 20
MagenticOneGroupChat(pair, client, max_turns=None)  # is: unbounded framework


def flows():
    line = DiGraphBuilder().add_edge(writer, critic)
    GraphFlow(pair, line.build())  # is: bounded 1
    ring = DiGraphBuilder().add_edge(writer, critic).add_edge(critic, writer, condition="REVISE")
    GraphFlow(pair, ring.build(), termination_condition=approved)  # is: unbounded framework


def built_by_whoever_calls(**options):
    return RoundRobinGroupChat(pair, **options)  # is: unknown


def built_for_a_caller_in_view(**options):
    return RoundRobinGroupChat(pair, **options)  # is: bounded 7


built_for_a_caller_in_view(max_turns=7)
