import operator
from enum import Enum
from functools import partial
from typing import Annotated, Literal, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessageGraph, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

llm = ChatOpenAI()
MOST = 3


class State(TypedDict):
    text: str
    laps: int
    added: Annotated[int, operator.add]


def write(state):
    return {"text": llm.invoke(state["text"]).content}


def write_and_count(state):
    return {"text": llm.invoke(state["text"]).content, "laps": state["laps"] + 1}


def until_fine(state):
    return END if state["text"] == "fine" else "write"


def until_fine_or_three(state):
    return END if state["text"] == "fine" or state["laps"] >= MOST else "write"


def no_cycle():
    graph = StateGraph(State)  # is: bounded 1
    graph.add_node(write)
    graph.add_edge(START, "write")
    return graph.compile()


def no_model():
    graph = StateGraph(State)  # is: none
    graph.add_node("write", lambda state: {})
    graph.add_conditional_edges("write", until_fine)


def edge_only_in_the_routers_returns():
    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node(write)
    graph.add_conditional_edges("write", until_fine)


def counted():
    graph = StateGraph(State)  # is: bounded 3
    graph.add_node("write", write_and_count)
    graph.add_conditional_edges("write", until_fine_or_three)


def counted_but_never_tested():
    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node("write", write_and_count)
    graph.add_conditional_edges("write", until_fine)


def counted_in_place():
    def node(state):
        state["laps"] = int(state.get("laps") or 0) + 1
        state["text"] = llm.invoke("").content
        return state

    graph = StateGraph(State)  # is: bounded 3
    graph.add_node("write", node)
    graph.add_conditional_edges("write", until_fine_or_three)


def counted_in_an_update_that_is_built_up():
    def node(state):
        laps = state.get("laps", 0)
        update = {"text": llm.invoke("").content}
        update["laps"] = laps + 1
        return update

    graph = StateGraph(State)  # is: bounded 3
    graph.add_node("write", node)
    graph.add_conditional_edges("write", until_fine_or_three)


def counted_by_a_reducer():
    graph = StateGraph(State)  # is: bounded 4
    graph.add_node("write", lambda state: {**write(state), "added": 1})
    graph.add_conditional_edges("write", lambda state: state["added"] < 4, {True: "write", False: END})


def counted_where_the_graph_forgets():
    def route(state):
        state["laps"] += 1
        return END if state["laps"] > 3 else "write"

    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node(write)
    graph.add_conditional_edges("write", route)


def counted_only_on_success():
    def node(state):
        try:
            return write_and_count(state)
        except Exception:
            return {"text": "failed"}

    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node("write", node)
    graph.add_conditional_edges("write", until_fine_or_three)


def counted_under_a_test_that_the_router_repeats():
    def node(state):
        score = float(llm.invoke("").content)
        return {"score": score, "laps": state["laps"] + 1} if score < 7 else {"score": score}

    graph = StateGraph(State)  # is: unknown
    graph.add_node("write", node)
    graph.add_conditional_edges("write", lambda state: "write" if state["score"] < 7 and state["laps"] < 3 else END)


def outer_count_leaves_the_tools_unlimited(tools):
    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node(write)
    graph.add_node("tools", ToolNode(tools))
    graph.add_node("review", write_and_count)
    graph.add_conditional_edges("write", tools_condition, {"tools": "tools", END: "review"})
    graph.add_edge("tools", "write")
    graph.add_conditional_edges("review", until_fine_or_three)


def limit_read_from_settings_on_every_lap():
    def route(state, config):
        settings = Settings.model_validate(config["configurable"])
        most = state.get("most_laps", 5)
        return "write" if state["laps"] < settings.laps and state["laps"] < most else END

    graph = StateGraph(State)  # is: bounded
    graph.add_node("write", write_and_count)
    graph.add_conditional_edges("write", route)


class Settings(BaseModel):
    laps: int = 2


def length_of_the_messages():
    graph = StateGraph(MessagesState)  # is: bounded
    graph.add_node("write", lambda state: {"messages": [llm.invoke(state["messages"])]})
    graph.add_conditional_edges("write", lambda state: END if len(state["messages"]) > 6 else "write")
    graph = MessageGraph()  # is: bounded
    graph.add_node("write", llm)
    graph.add_conditional_edges("write", lambda messages: END if len(messages) > 6 else "write")


def count_of_some_messages():
    def route(state):
        answers = sum(message.type == "ai" for message in state["messages"])
        return END if answers > 3 else "write"

    graph = StateGraph(MessagesState)  # is: unknown
    graph.add_node("write", lambda state: {"messages": [llm.invoke(state["messages"])]})
    graph.add_conditional_edges("write", route)


def remaining_steps_are_the_recursion_limit():
    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node(write)
    graph.add_conditional_edges("write", lambda state: END if state["remaining_steps"] <= 2 else "write")


def commands():
    def plan(state) -> Command[Literal["act", "__end__"]]:
        following = "act" if llm.invoke("").tool_calls else END
        return Command(goto=following)

    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node(plan)
    graph.add_node("act", lambda state: Command(goto="plan"))


def counted_commands():
    def plan(state):
        following = "act"
        if state["laps"] >= 2:
            following = END
        return Command(goto=following, update=write_and_count(state))

    graph = StateGraph(State)  # is: bounded 3
    graph.add_node(plan)
    graph.add_node("act", lambda state: Command(goto="plan"))


def sends():
    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node(write)
    graph.add_conditional_edges("write", lambda state: [Send("write", {"text": t}) for t in state["text"].split()])


class Phase(str, Enum):
    WRITE = "write"
    CHECK = "check"
    DONE = "done"


def phases_that_only_go_forward():
    graph = StateGraph(State)  # is: bounded
    graph.add_node("hub", lambda state: {})
    graph.add_node(Phase.WRITE.value, lambda state: {**write(state), "phase": Phase.CHECK})
    graph.add_node(Phase.CHECK, lambda state: {**write(state), "phase": Phase.DONE})
    graph.add_conditional_edges("hub", lambda state: state["phase"], {"write": "write", "check": "check", "done": END})
    graph.add_edge("write", "hub")
    graph.add_edge("check", "hub")


def supervisor_of_workers_that_are_not_written_out(workers):
    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node("supervisor", lambda state: {"next": llm.invoke("").content})
    graph.add_node("coder", partial(write))
    for worker in workers:
        graph.add_edge(worker, "supervisor")
    graph.add_conditional_edges("supervisor", lambda state: state["next"], {w: w for w in workers} | {"done": END})


def nodes_in_a_table():
    graph = StateGraph(State)  # is: unbounded framework
    for name, node in {"write": write, "check": write}.items():
        graph.add_node(name, node)
    for first, second in [("write", "check"), ("check", "write")]:
        graph.add_edge(first, second)


def edges_that_cannot_be_read(edges):
    graph = StateGraph(State)  # is: unknown
    graph.add_node(write)
    for edge in edges:
        graph.add_edge(edge.start, edge.end)


class Spread:
    def __init__(self):
        self.builder = StateGraph(State)  # is: unbounded framework
        self._nodes()
        self._edges(self.builder)

    def _nodes(self):
        self.builder.add_node("write", self.write)

    def _edges(self, builder):
        builder.add_conditional_edges("write", until_fine, ["write", END])

    def write(self, state):
        return {"text": self.runnable.invoke(state)}


def a_person_on_every_lap():
    graph = StateGraph(State)  # is: paced
    graph.add_sequence([write, ("ask", lambda state: {"text": interrupt("More?")})])
    graph.add_conditional_edges("ask", until_fine)
    graph = StateGraph(State)  # is: paced
    graph.add_node(write)
    graph.add_conditional_edges("write", until_fine)
    return graph.compile(interrupt_before=["write"])


def a_person_on_some_laps():
    def act(state):
        if state["text"] == "send":
            interrupt("Send?")

    graph = StateGraph(State).add_node(write).add_node(act)  # is: unbounded framework
    graph.add_edge("write", "act").add_conditional_edges("act", until_fine)


def a_look_at_the_history_is_no_person():
    def get_last_user_message(state):
        return state["messages"][-1]

    graph = StateGraph(State)  # is: unbounded framework
    graph.add_node("write", lambda state: {"text": llm.invoke(get_last_user_message(state)).content})
    graph.add_conditional_edges("write", until_fine)
