from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolCallLimitMiddleware, before_model
from langchain_core.runnables import RunnableConfig
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor
from somewhere import model, prepare, search


def no_tools():
    create_agent(model, [])  # is: bounded 1
    create_agent(model)  # is: bounded 1
    tools = []
    tools.append(search)
    create_agent(model, tools)  # is: unbounded framework


def in_the_config():
    create_agent(model, [search]).invoke({}, {"recursion_limit": 10})  # is: bounded 10
    create_agent(model, [search]).invoke({}, config=RunnableConfig(recursion_limit=12))  # is: bounded 12
    create_agent(model, [search]).invoke({}, {"recursion_limit": 1000})  # is: unbounded framework
    create_agent(model, [search]).invoke({}, {"recursion_limit": None})  # is: unbounded framework
    config = {"configurable": {"thread_id": "1"}}
    config["recursion_limit"] = 14
    create_agent(model, [search]).invoke({}, config)  # is: bounded 14
    create_agent(model, [search]).stream({}, **run_arguments())  # is: bounded 100


def run_arguments():
    return {"stream_mode": "values", "config": {"recursion_limit": 100}}


def misplaced():
    create_agent(model, [search]).invoke({}, recursion_limit=5)  # is: unbounded framework
    create_agent(model, [search]).invoke({}, {"configurable": {"recursion_limit": 5}})  # is: unbounded framework


def bound():
    create_agent(model, [search]).with_config(recursion_limit=20).invoke({})  # is: bounded 20
    create_agent(model, [search]).with_config({"recursion_limit": 21})  # is: bounded 21
    agent = create_agent(model, [search]).with_config(recursion_limit=20)  # is: unbounded framework
    agent.invoke({}, {"recursion_limit": 5000})
    (prepare | create_agent(model, [search])).invoke({})  # is: bounded 25


def the_copy_is_thrown_away():
    agent = create_agent(model, [search])  # is: unbounded framework
    agent.with_config(recursion_limit=20)
    agent.invoke({})


def one_run_of_two_is_unlimited():
    agent = create_react_agent(model, [search])  # is: unbounded framework
    agent.invoke({}, {"recursion_limit": 10})
    agent.invoke({})


def opaque(config):
    create_agent(model, [search]).invoke({}, config)  # is: unknown
    copied = {}
    for key in config:
        copied[key] = config[key]
    create_agent(model, [search]).invoke({}, copied)  # is: unknown


@before_model
def own_limit(state, runtime):
    if len(state["messages"]) > 20:
        return {"jump_to": "end"}


class OwnLimit:
    def before_model(self, state, runtime):
        if len(state["messages"]) > 20:
            raise RuntimeError


def middleware():
    create_agent(model, [search], middleware=[ModelCallLimitMiddleware(run_limit=8)])  # is: bounded 8
    create_agent(model, [search], middleware=[ToolCallLimitMiddleware(run_limit=8)])  # is: unbounded framework
    stopping = ToolCallLimitMiddleware(run_limit=8, exit_behavior="error")
    create_agent(model, [search], middleware=[stopping])  # is: bounded 8
    create_agent(model, [search], middleware=[own_limit])  # is: unknown
    create_agent(model, [search], middleware=[OwnLimit()])  # is: unknown


def paused():
    create_react_agent(model, [search], interrupt_after=["tools"])  # is: paced


def consumer_counts():
    agent = create_agent(model, [search])  # is: bounded
    for number, _ in enumerate(agent.stream({})):
        if number > 10:
            break


def an_inner_limit_does_not_bound_the_outer_cycle():
    inner = create_agent(model, [search], middleware=[ModelCallLimitMiddleware(run_limit=3)])  # is: bounded 3
    outer = StateGraph(MessagesState)  # is: unbounded framework
    outer.add_node("inner", inner).add_edge("inner", "inner")
    create_supervisor([inner], model=model).compile()  # is: unbounded framework


def nested():
    node = create_agent(model, [search])  # is: bounded 30
    inherits = create_react_agent(model, [search])  # is: bounded 30
    keeps_its_own = create_agent(model, [search])  # is: unbounded framework
    outer = StateGraph(MessagesState)
    outer.add_sequence([("a", node), ("b", lambda s: inherits.invoke(s)), ("c", lambda s: keeps_its_own.invoke(s))])
    outer.compile().invoke({}, {"recursion_limit": 30})


# file: never_limited.py
from langchain.agents import create_agent
from somewhere import model, search

exported = create_agent(model, [search])  # is: unbounded framework


def answer(question, config):
    return create_agent(model, [search]).invoke(question, config)  # is: unbounded framework


# file: run_elsewhere.py
from langchain.agents import create_agent
from somewhere import model, registry, search

registry.register("helper", create_agent(model, [search]))  # is: unknown


def answer(name, question):
    return registry.find(name).invoke(question, {"recursion_limit": 30})


# file: injected.py
from langchain.agents import create_agent
from langgraph.graph.state import CompiledStateGraph
from somewhere import app, model, search


def build():
    return create_agent(model, [search])  # is: bounded 40


def start():
    app.state.agent = build()


def serve(request):
    return ask(request.app.state.agent)


def ask(agent: CompiledStateGraph, most=40):
    return agent.invoke({}, {"recursion_limit": most})


# file: deep.py
from deepagents import create_deep_agent

create_deep_agent()  # is: unbounded framework
create_deep_agent().invoke({}, {"recursion_limit": 30})  # is: unbounded framework
