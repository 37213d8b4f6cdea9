"""What each framework repeats, and which of its options limit that. docs/frameworks.md names the releases read."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from loopfuse.model.cycles import Unit

USELESS = 1000  # steps: a limit this high only stops a run after the damage is done
# What decides whether it goes round at all, besides having tools.
Structure = Literal[
    "",
    "functions",  # only the project's own functions among its tools do
    "graph",  # a LangGraph builder's nodes and edges
    "edges",  # a builder's edges, between steps that the library runs
    "events",  # `@step` methods, linked by the classes of events
    "nodes",  # classes, each of whose `run` returns the next
    "subagents",  # it has a subagent built in
    "round robin",  # this and the rest: an AutoGen team's way of choosing a speaker
    "selector",
    "swarm",
    "flow",
]


class Knob(NamedTuple):
    """An option that holds a limit.

    In a path, `a.b` is the key or keyword `b` of what is passed as `a`, and `a.B.c` the keyword `c` of a `B(...)` in
    the list `a`. `on` is `build`, `run`, or the name of a method of the object.
    """

    on: str
    path: str
    position: int | None = None
    off: tuple[int | None, ...] = (None,)  # the values that mean no limit; -1 stands for any negative number
    unit: Unit = "steps"
    only_with: tuple[tuple[str, tuple[str | None, ...]], ...] = ()  # the values that its neighbours must have
    counts_calls: bool = False  # whether it counts model calls, where the framework's own unit is something else


class Framework(NamedTuple):
    library: str
    packages: str  # the import paths under which it is found
    builders: str  # the calls that make the looping object or, where there are no `runs`, start the run
    runs: str = ""  # the object's methods that start a run; `()` is a call of the object itself
    limit: tuple[Knob, ...] = ()  # the places for its one main limit; the first that is given wins
    default: int | None = None
    caps: tuple[Knob, ...] = ()  # other limits, each enough by itself
    # How `fix` sets the last of `limit`. Without one it guards the runs.
    fix: Literal["", "keyword", "item", "chain", "statement", "options"] = ""
    tools: str = ""  # the options that give it something to go round on; empty if it needs none
    tools_position: int | None = None
    toolless: str = ""  # an option that takes the built-in tools away when it is empty
    members: str = ""  # the options that hold other agents
    hooks: str = ""  # the options that take the project's own code, which can stop a run
    pauses: str = ""  # the options with which a run stops at each lap, until it is resumed
    decoys: tuple[tuple[Knob, str], ...] = ()  # what looks like a limit, and what really happens
    structure: Structure = ""
    calls_per_step: float | None = 1  # None where its members make the calls
    extra_calls: int = 0  # such as a last call that forces an answer
    extra_with: str = ""  # the options without which it makes no such call
    takers: str = ""  # the library's calls that start a run when they are given the object
    finish: str = ""  # the method that turns the builder into the object that runs
    backstop: int | None = None  # the model calls after which the library's runner stops any agent
    inherits: bool = False  # whether, run by a function inside another graph, it takes that graph's limit
    # Set where another process makes the requests, unseen by the guard: its own cap on dollars, or empty for none.
    usd_option: str | None = None
    is_distinct: bool = False  # whether the builder's name is enough, on a client that cannot be traced
    # What differs when every named distribution is pinned below a version. The last that applies wins.
    older: tuple[tuple[str, Mapping[str, Any]], ...] = ()


# Methods whose result stands for the same loop as their object.
FLUENT = r"compile|build|with_\w+|add_\w+|set_\w+|bind|clone|copy|deep_copy|__a?enter__|enter_(async_)?context"
# What a hook must do to stop a run.
STOPS = r"\braise\b|jump_to|stop_event_loop|\.cancel\w*|\.interrupt\(|escalate"
PIPED_LIMIT = 25  # langchain-core's own default, which a graph gets when it is piped after another runnable


def _build(path: str, **more: Any) -> tuple[Knob, ...]:
    return (Knob("build", path, **more),)


def _typed(path: str, on: str = "build") -> tuple[Knob, ...]:
    """A limit that cannot be switched off, only set too high."""
    return (Knob(on, path, off=()),)


_RECURSION = (
    Knob("run", "config.recursion_limit", 1, off=()),
    Knob("with_config", "config.recursion_limit", 0, off=()),
    Knob("with_config", "recursion_limit", off=()),
)
_MISPLACED = (
    (Knob("run", "recursion_limit"), "is ignored as a keyword of the run: it belongs in `config`"),
    (Knob("run", "config.configurable.recursion_limit", 1), "is ignored inside `configurable`"),
    (Knob("run", "input.recursion_limit", 0), "is ignored in the input: it belongs in `config`"),
    (Knob("with_config", "config.configurable.recursion_limit", 0), "is ignored inside `configurable`"),
)
_LANGGRAPH = Framework(
    "LangGraph",
    "langgraph",
    "StateGraph MessageGraph Graph",
    "invoke ainvoke stream astream astream_events astream_log batch abatch",
    _RECURSION,
    10_007,
    fix="chain",
    decoys=_MISPLACED,
    structure="graph",
    calls_per_step=0,
    finish="compile",
    inherits=True,
    older=(("langgraph<1.1.4", {"default": 10_000}), ("langgraph<1.0.6", {"default": 25})),
)
_PREBUILT = _LANGGRAPH._replace(
    builders="create_react_agent",
    tools="tools",
    tools_position=1,
    hooks="pre_model_hook post_model_hook",
    pauses="interrupt_before interrupt_after",
    structure="",
    calls_per_step=0.5,
    finish="",
)
_STOPPING = (("exit_behavior", ("error", "end")), ("tool_name", (None,)))
_CREATE_AGENT = _PREBUILT._replace(
    library="LangChain",
    packages="langchain.agents",
    builders="create_agent",
    default=9999,
    inherits=False,
    caps=(
        Knob("build", "middleware.ModelCallLimitMiddleware.run_limit", counts_calls=True),
        Knob("build", "middleware.ModelCallLimitMiddleware.thread_limit", counts_calls=True),
        Knob("build", "middleware.ToolCallLimitMiddleware.run_limit", only_with=_STOPPING, counts_calls=True),
        Knob("build", "middleware.ToolCallLimitMiddleware.thread_limit", only_with=_STOPPING, counts_calls=True),
    ),
    hooks="middleware",
    decoys=(
        *_MISPLACED,
        (Knob("build", "middleware.ToolCallLimitMiddleware.run_limit"), "only blocks tools: the model is called again"),
    ),
    older=(
        ("langchain<1.0.5", {"default": 10_000, "inherits": True}),
        ("langchain<1.0.5 langgraph<1.0.6", {"default": 25}),
    ),
)
_TEAM = Framework(
    "AutoGen",
    "autogen_agentchat",
    "RoundRobinGroupChat",
    "run run_stream",
    _build("max_turns"),
    fix="keyword",
    members="participants",
    structure="round robin",
    calls_per_step=None,
)
_CLAUDE = Framework(
    "the Claude Agent SDK",
    "claude_agent_sdk",
    "ClaudeAgentOptions",
    limit=_build("max_turns", off=(None, 0)),
    caps=_build("max_budget_usd", unit="usd"),
    fix="keyword",
    toolless="tools",
    members="agents",
    takers="query ClaudeSDKClient",
    usd_option="max_budget_usd",
)
_CLAUDE_CODE = _CLAUDE._replace(packages="claude_code_sdk", builders="ClaudeCodeOptions", caps=(), usd_option="")
_AGNO = Framework(
    "Agno",
    "agno",
    "Agent Team",
    "run arun print_response aprint_response cli_app acli_app",
    tools="tools members team knowledge skills",
    members="members team",
    hooks="tool_hooks",
    decoys=((Knob("build", "tool_call_limit"), "only refuses tools: the model is called again"),),
)
_LLAMA_AGENT = Framework(
    "LlamaIndex",
    "llama_index.core.agent",
    "FunctionAgent ReActAgent CodeActAgent AgentWorkflow AgentWorkflow.from_tools_or_functions",
    "run",
    _typed("max_iterations", "run"),
    20,
    caps=_build("timeout", unit="seconds"),
    extra_calls=1,
)
_ADK_CALLS = Knob("run", "run_config.max_llm_calls", off=(0, -1))
_ADK_LOOP = Framework(
    "ADK", "google.adk", "LoopAgent", limit=_build("max_iterations"), fix="keyword", calls_per_step=None, backstop=500
)
_ANY = "invoke ainvoke stream astream astream_events batch run arun ()"

FRAMEWORKS = (
    _LANGGRAPH,
    _PREBUILT,
    _PREBUILT._replace(
        packages="langgraph_supervisor langgraph_swarm",
        builders="create_supervisor create_swarm",
        tools="",
        members="agents",
        calls_per_step=None,
        finish="compile",
    ),
    _CREATE_AGENT,
    _CREATE_AGENT._replace(
        library="deepagents",
        packages="deepagents",
        builders="create_deep_agent async_create_deep_agent",
        fix="",
        tools="",
        structure="subagents",
        calls_per_step=None,
        older=(),
    ),
    Framework(
        "LangChain",
        "langchain.agents langchain_classic.agents",
        "AgentExecutor AgentExecutor.from_agent_and_tools initialize_agent",
        _ANY,
        _build("max_iterations"),
        15,
        caps=_build("max_execution_time", unit="seconds"),
        fix="keyword",
        extra_calls=1,
    ),
    Framework(
        "the OpenAI Agents SDK",
        "agents",
        "Runner.run Runner.run_sync Runner.run_streamed run_demo_loop",
        limit=_build("max_turns"),
        default=10,
        fix="keyword",
        tools="starting_agent.tools starting_agent.handoffs starting_agent.mcp_servers",
        tools_position=0,
    ),
    Framework("Swarm", "swarm", "Swarm.run", limit=_build("max_turns"), fix="keyword", tools="agent.functions"),
    _CLAUDE,
    _CLAUDE_CODE,
    *(
        each._replace(
            builders=each.takers, limit=_build("options.max_turns"), caps=(), fix="options", takers="", toolless=""
        )
        for each in (_CLAUDE, _CLAUDE_CODE)
    ),
    Framework(
        "CrewAI",
        "crewai",
        "Agent",
        "kickoff kickoff_async execute_task",
        _typed("max_iter"),
        25,
        caps=_build("max_execution_time", unit="seconds"),
        members="allow_delegation",
        calls_per_step=3,  # a task that fails is tried twice more
        extra_calls=3,
    ),
    Framework(
        "CrewAI", "crewai", "Flow", "kickoff kickoff_async", _typed("max_method_calls"), 100, calls_per_step=None
    ),
    _TEAM,
    _TEAM._replace(builders="SelectorGroupChat", structure="selector"),
    _TEAM._replace(builders="Swarm", structure="swarm"),
    _TEAM._replace(builders="GraphFlow", structure="flow"),
    _TEAM._replace(builders="MagenticOneGroupChat", structure="selector", default=20),
    Framework(
        "AutoGen",
        "autogen_agentchat",
        "AssistantAgent",
        "run run_stream on_messages on_messages_stream",
        _typed("max_tool_iterations"),
        1,
        tools="tools workbench",
        extra_calls=1,
        extra_with="reflect_on_tool_use output_content_type",
    ),
    Framework("AG2", "ag2", "Agent", "ask run", tools="tools", hooks="middleware"),
    Framework("AG2", "ag2", "TransitionGraph", limit=_build("max_turns"), fix="keyword", calls_per_step=None),
    Framework(
        "AutoGen",
        "autogen",
        "ConversableAgent AssistantAgent UserProxyAgent",
        "initiate_chat a_initiate_chat",
        (Knob("run", "max_turns", off=()), *_typed("max_consecutive_auto_reply")),
        100,
        calls_per_step=None,
    ),
    Framework("AutoGen", "autogen", "GroupChat", limit=_typed("max_round"), default=10, calls_per_step=None),
    Framework(
        "AutoGen",
        "autogen",
        "initiate_group_chat a_initiate_group_chat run_group_chat a_run_group_chat",
        limit=_typed("max_rounds"),
        default=20,
        calls_per_step=None,
    ),
    Framework(
        "Agent Framework",
        "agent_framework",
        "Agent ChatAgent",
        "run run_stream",
        _typed("client.function_invocation_configuration.max_iterations"),
        40,
        caps=_build("client.function_invocation_configuration.max_duration_seconds", unit="seconds"),
        tools="tools",
        extra_calls=1,
    ),
    Framework(
        "Agent Framework",
        "agent_framework agent_framework_orchestrations",
        "WorkflowBuilder GroupChatBuilder MagenticBuilder HandoffBuilder",
        "run run_stream",
        (Knob("set_max_iterations", "max_iterations", 0, off=()), *_typed("max_iterations")),
        100,
        calls_per_step=None,
        finish="build",
    ),
    Framework(
        "Agent Framework",
        "agent_framework",
        "AgentLoopMiddleware",
        limit=_build("max_iterations"),
        default=10,
        fix="keyword",
        calls_per_step=None,
    ),
    Framework("ADK", "google.adk", "Runner InMemoryRunner", "run run_async run_live run_debug", (_ADK_CALLS,), 500),
    _ADK_LOOP._replace(older=(("google-adk<2.9.0", {"limit": _build("max_iterations", off=(None, 0))}),)),
    _LLAMA_AGENT,
    Framework(
        "LlamaIndex",
        "llama_index.core.workflow workflows",
        "Workflow",
        "run",
        _build("timeout", position=0, unit="seconds"),
        45,
        structure="events",
        calls_per_step=0,
    ),
    Framework(
        "Pydantic AI",
        "pydantic_ai",
        "Agent",
        "run run_sync run_stream run_stream_sync run_stream_events iter",
        (Knob("run", "usage_limits.request_limit"),),
        50,
        caps=(
            *(Knob("run", f"usage_limits.{kind}_tokens_limit", unit="tokens") for kind in ("total", "input", "output")),
            Knob("run", "usage_limits.cost_limit", unit="usd"),
            Knob("run", "usage_limits.tool_calls_limit"),
        ),
        tools="tools toolsets mcp_servers capabilities @tool @tool_plain",
    ),
    Framework("Pydantic Graph", "pydantic_graph", "Graph", "run run_sync iter", structure="nodes", calls_per_step=0),
    Framework(
        "smolagents",
        "smolagents",
        "CodeAgent ToolCallingAgent",
        "run",
        (*_typed("max_steps", "run"), *_typed("max_steps")),
        20,
        members="managed_agents planning_interval",
        extra_calls=1,
    ),
    _AGNO,
    _AGNO._replace(library="phidata", packages="phi", limit=_build("tool_call_limit", off=(None, 0)), decoys=()),
    Framework("Agno", "agno", "Loop", limit=_typed("max_iterations"), default=3, calls_per_step=None),
    Framework(
        "Strands",
        "strands",
        "Agent",
        "() invoke_async stream_async",
        (Knob("run", "limits.turns"),),
        caps=tuple(Knob("run", f"limits.{kind}_tokens", unit="tokens") for kind in ("total", "output")),
        fix="item",
        tools="tools load_tools_from_directory",
        tools_position=2,
        hooks="hooks",
        older=(("strands-agents<1.72.0", {"fix": ""}),),
    ),
    Framework(
        "Strands",
        "strands",
        "Swarm",
        "() invoke_async stream_async",
        _typed("max_iterations"),
        20,
        caps=(*_typed("max_handoffs"), Knob("build", "execution_timeout", unit="seconds")),
        members="nodes",
        calls_per_step=None,
    ),
    Framework(
        "Strands",
        "strands",
        "GraphBuilder",
        "() invoke_async stream_async",
        (Knob("set_max_node_executions", "max_executions", 0),),
        caps=(Knob("set_execution_timeout", "timeout", 0, unit="seconds"),),
        fix="statement",
        structure="edges",
        calls_per_step=None,
        finish="build",
    ),
    Framework("Haystack", "haystack", "Agent", "run run_async", _typed("max_agent_steps"), 100, tools="tools"),
    Framework(
        "Haystack",
        "haystack",
        "Pipeline AsyncPipeline",
        "run run_async",
        _typed("max_runs_per_component"),
        100,
        structure="edges",
        calls_per_step=None,
    ),
    Framework(
        "DSPy",
        "dspy",
        "ReAct RLM",
        "() forward acall",
        (*_typed("max_iters", "run"), *_typed("max_iters")),
        20,
        members="max_llm_calls",
        extra_calls=1,
    ),
    Framework(
        "DSPy",
        "dspy",
        "Avatar",
        "() forward",
        (Knob("run", "max_iters", off=(None, 0)),),
        fix="keyword",
        decoys=((Knob("build", "max_iters"), "is never read: only the call's `max_iters` is"),),
    ),
    Framework(
        "Semantic Kernel",
        "semantic_kernel",
        "FunctionChoiceBehavior.Auto",
        limit=_typed("maximum_auto_invoke_attempts"),
        default=5,
        extra_calls=1,
    ),
    Framework(
        "Semantic Kernel",
        "semantic_kernel",
        "AgentGroupChat",
        "invoke invoke_stream",
        _typed("termination_strategy.maximum_iterations"),
        99,
        calls_per_step=None,
    ),
    *(
        Framework(
            "Semantic Kernel",
            "semantic_kernel",
            builder,
            "invoke",
            _build(f"manager.{name}"),
            fix="options",
            hooks="manager",
            calls_per_step=None,
        )
        for builder, name in (("GroupChatOrchestration", "max_rounds"), ("MagenticOrchestration", "max_round_count"))
    ),
    Framework("Semantic Kernel", "semantic_kernel", "HandoffOrchestration", "invoke", calls_per_step=None),
    Framework(
        "Anthropic's tool runner",
        "anthropic",
        "tool_runner",
        "until_done",
        _build("max_iterations"),
        fix="keyword",
        tools="tools",
        is_distinct=True,
    ),
    Framework(
        "google-genai",
        "google.genai",
        "models.generate_content models.generate_content_stream",
        limit=_typed("config.automatic_function_calling.maximum_remote_calls"),
        default=10,
        tools="config.tools",
        structure="functions",
    ),
    Framework(
        "google-generativeai",
        "google.generativeai",
        "start_chat",
        "send_message send_message_async",
        tools="enable_automatic_function_calling",
        is_distinct=True,
    ),
    Framework("Mistral", "mistralai", "conversations.run_async conversations.run_stream_async"),
    Framework("huggingface_hub", "huggingface_hub", "Agent", "run", tools="servers"),
)

# AutoGen's termination conditions. Any other of its own waits for the model, or for somebody else, to end the run.
COUNTING_CONDITIONS = {
    "MaxMessageTermination": (Knob("build", "max_messages", 0),),
    "TimeoutTermination": (Knob("build", "timeout_seconds", 0, unit="seconds"),),
    "TokenUsageTermination": tuple(
        Knob("build", f"max_{kind}_token", position, unit="tokens")
        for position, kind in enumerate(("total", "prompt", "completion"))
    ),
}
OPAQUE_CONDITIONS = frozenset({"FunctionalTermination"})
