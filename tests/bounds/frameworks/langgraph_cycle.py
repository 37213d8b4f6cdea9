"""Exactly 15: a graph of two nodes, of which one asks, in 9 supersteps."""

import contextlib

from langchain_openai import ChatOpenAI
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, MessagesState, StateGraph

llm = ChatOpenAI(model="gpt-4o-mini")


def think(state):
    return {"messages": [llm.invoke(state["messages"])]}


def act(state):
    return {"messages": [("user", "Nothing found.")]}


def route(state):
    return "act" if state["messages"][-1].tool_calls else END


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("act", act)
builder.add_edge(START, "think")
builder.add_conditional_edges("think", route, ["act", END])
builder.add_edge("act", "think")
with contextlib.suppress(GraphRecursionError):
    builder.compile().invoke({"messages": [("user", "Find it.")]}, {"recursion_limit": 9})
