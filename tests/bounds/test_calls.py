"""The number of calls, and the product behind it."""

import textwrap

import pytest

PRELUDE = """\
from openai import OpenAI

client = OpenAI(max_retries=0)

def ask(text="?"):
    return client.responses.create(model="gpt-4o", input=text).output_text
"""


@pytest.fixture
def entries(bounds):
    def run(code, *arguments, prelude=PRELUDE):
        found = bounds(prelude + textwrap.dedent(code), *arguments)["entry_points"]
        for entry in found:
            entry["formula"], entry["product"] = (
                entry[key].replace("\N{MULTIPLICATION SIGN}", "*") for key in ("formula", "product")
            )
        return {entry["name"]: entry for entry in found}

    return run


def test_an_unpacking_comprehension_has_the_items_of_its_parts(entries):
    code = """
    TONES = ("dry", "warm", "plain")
    def main():
        for tone in [*TONES for _ in range(4)]:
            ask(tone)
    """
    assert entries(code)["main"]["calls"] == 12


def test_a_planner_over_an_executor_is_a_product(entries):
    code = """
    def execute():
        for _ in range(10):
            ask()
    def plan():
        for _ in range(20):
            execute()
    """
    plan = entries(code, prelude=PRELUDE.replace("max_retries=0", ""))["plan"]
    assert (plan["calls"], plan["product"]) == (600, "20 * 10 * 3")


FORMULAS = {
    "a size": ("for doc in docs:\n    ask(doc)\nask()", "len(docs) + 1"),
    "a count": ("for _ in range(docs):\n    ask()\n    ask()", "2 * docs"),
    "a square": ("[ask() for a in docs for b in docs]", "len(docs)^2"),
    "a slice": ("for doc in docs[:5]:\n    ask(doc)", "5"),
    "all but the last": ("for doc in docs[:-1]:\n    ask(doc)", "len(docs[:-1])"),
    "a list that grows": ("todo = [1]\ntodo.extend(docs)\nfor each in todo:\n    ask()", "len(todo)"),
    "a list that a helper fills": ("todo = [1]\nfill(todo)\nfor each in todo:\n    ask()", "len(todo)"),
    "a dict that grows": ("todo = {1: 2}\ntodo[docs] = 3\nfor each in todo:\n    ask()", "len(todo)"),
    "an exit with a call": ("for _ in range(10):\n    if ask():\n        return ask()", "11"),
    "a dearer exit": ("for _ in range(3):\n    if docs:\n        return ask(), ask()\n    ask()", "4"),
    "a branch with a symbol": ("if docs:\n    return [ask() for _ in docs]\nask()", "len(docs)"),
    "a deadline": ("end = time.time() + 9\nwhile time.time() < end:\n    ask()", "passes(main:12)"),
    "no limit": ("while ask():\n    pass", "\N{INFINITY}"),
    "a function for a library": ("toolkit.repeat(ask)", "calls(ask)"),
    "options that may hide a limit": ("steps(**docs)", "limit"),
    "a poll": ("ask()\nwhile client.batches.retrieve(docs).status != 'done':\n    time.sleep(1)", "1"),
    "several passes a message": (
        "n = 0\nwhile True:\n    n += 1\n    if n > 5:\n        input()\n        n = 0\n    ask()",
        "passes(main:12)",
    ),
}


@pytest.mark.parametrize(("body", "formula"), FORMULAS.values(), ids=FORMULAS)
def test_formula(entries, body, formula):
    code = "import time, toolkit\ndef fill(items): items.append(2)\n\ndef main(docs):\n" + textwrap.indent(body, "    ")
    code += "\ndef steps(limit=3):\n    for _ in range(limit): ask()\n"
    assert entries(code)["main"]["formula"] == formula


def test_a_symbol_has_no_number_until_it_is_given_a_value(entries):
    code = "def main(docs):\n    for doc in docs:\n        ask(doc)"
    main = entries(code)["main"]
    assert (main["calls"], main["usd"], main["with_symbols_at_1"]["calls"]) == (None, None, 1)
    assert [(each["symbol"], each["line"]) for each in main["symbols"]] == [("len(docs)", 8)]
    assert entries(code, "--size", "len(docs)=40")["main"]["calls"] == 40


def test_each_caller_keeps_its_own_limit(entries):
    found = entries("""
    def work(limit=8):
        step = 0
        while step < limit:
            step += 2
            ask()
    def short(): work(4)
    def usual(): work()
    def told(limit): work(limit)
    """)
    assert {name: entry["calls"] for name, entry in found.items()} == {"short": 2, "usual": 4, "told": None}


def test_a_limit_that_is_off_by_default_holds_for_a_caller_who_sets_it(entries):
    found = entries("""
    def work(limit=None):
        step = 0
        while limit is None or step < limit:
            step += 1
            ask()
    def careful(): work(limit=5)
    def careless(): work()
    """)
    assert (found["careful"]["calls"], found["careless"]["verdict"]) == (5, "unbounded")


def test_callers_beyond_those_told_apart_get_the_worst(entries):
    callers = "".join(f"def caller{limit}(): work({limit})\n" for limit in range(1, 31))
    found = entries("def work(limit):\n    for _ in range(limit): ask()\n" + callers)
    assert found["caller1"]["calls"] == 1
    assert all((found[f"caller{limit}"]["calls"] or limit) >= limit for limit in range(1, 31))


def test_entry_points_and_their_kinds(bounds):
    code = """
@app.post("/ask")
def route(): helper()
@cli.command()
def command(): route()
@queue.task
def task(): helper()
def helper(): ask()
def unused(): ask()
def tested(): ask()
if __name__ == "__main__":
    command()
"""
    report = bounds({"app.py": PRELUDE + code, "test_app.py": "from app import tested\ndef test_it(): tested()"})
    assert {entry["name"]: entry["kind"] for entry in report["entry_points"]} == {
        "route": "route",
        "command": "command",
        "task": "task",
        "unused": "function",
        "tested": "function",
        "app.py": "script",
    }


def test_a_default_that_a_client_can_override_is_no_limit(entries):
    found = entries("""
    class Body(BaseModel):
        rounds: int = 3
    def work(body: Body):
        for _ in range(body.rounds): ask()
    @app.get("/query")
    def query(rounds: int = 3):
        for _ in range(rounds): ask()
    @app.post("/body")
    def post(body: Body): work(body)
    @app.get("/clamped")
    def clamped(rounds: int = 3):
        for _ in range(min(rounds, 9)): ask()
    """)
    assert [found[name]["formula"] for name in ("query", "post", "clamped")] == ["rounds", "body.rounds", "9"]


def test_a_paced_loop_is_one_request_a_pass(entries):
    main = entries("def main():\n    while True:\n        ask(ask(input()))")["main"]
    assert (main["calls"], main["paced"]) == (2, True)


RECURSIONS = {
    "over data": ("ask()\nfor child in node.children:\n    walk(child)", "calls(walk)"),
    "endless": ("if ask():\n    walk(node)", "\N{INFINITY}"),
    "on the way back": ("if depth < 4:\n    walk(node, depth + 1)\nask()", "5"),
    "a delegate": ("if node.inner:\n    return walk(node.inner)\nreturn ask()", "1"),
    "too wide to count": ("ask()\nif depth < 90:\n    walk(node, depth + 1)\n    walk(node, depth + 1)", "calls(walk)"),
}


@pytest.mark.parametrize(("body", "formula"), RECURSIONS.values(), ids=RECURSIONS)
def test_recursion(entries, body, formula):
    assert entries("def walk(node, depth=0):\n" + textwrap.indent(body, "    "))["walk"]["formula"] == formula


CLIENTS = {
    "import openai\nopenai.OpenAI().responses.create()": "3",
    "import openai\nopenai.OpenAI().with_options(max_retries=6).responses.create()": "7",
    "import openai\nopenai.OpenAI(max_retries=setting).responses.create()": "sdk_attempts",
    "import openai\nother = openai.OpenAI(max_retries=8)\nsetting.chat.completions.create()": "9",
    "import litellm\nlitellm.completion(num_retries=3)": "7",
    "import instructor, openai\ninstructor.from_openai(openai.OpenAI()).create(response_model=setting)": "12",
    "from google import genai\ngenai.Client().models.generate_content()": "1",
    "import requests\nrequests.post('https://api.openai.com/v1/responses')": "1",
    "setting.llm.invoke('?')": "sdk_attempts",
    "import openai\nopenai.OpenAI(max_retries=0).batches.create()": "len(batch)",
    "import dspy\ndspy.Predict('a -> b')()": "calls(dspy.Predict('a -> b')) * sdk_attempts",
}


@pytest.mark.parametrize(("body", "formula"), CLIENTS.items())
def test_the_retries_of_each_sdk(entries, body, formula):
    assert entries("def main(setting):\n" + textwrap.indent(body, "    "), prelude="")["main"]["formula"] == formula


def test_an_inner_guard_is_one_step_of_an_outer_one(entries):
    found = entries("""
    from loopfuse.guard import guard
    def inner():
        with guard("inner", steps=10) as fuse:
            while True:
                fuse.step()
                ask()
    @guard("outer", steps=4)
    def nested(): inner()
    @guard("outer", steps=4)
    def flat():
        for _ in range(10): ask()
    """)
    assert (found["nested"]["calls"], found["flat"]["product"]) == (10, "min(4, 10)")


def test_a_tool_that_asks_a_model_adds_to_its_agent(entries):
    main = entries("""
    from agents import Agent, Runner, function_tool
    @function_tool
    def summarise(text): return ask(text)
    def main(): Runner.run_sync(Agent(name="a", tools=[summarise]), "go", max_turns=4)
    """)["main"]
    assert main["formula"] == "calls(summarise) + 12"


def test_a_graph_that_only_a_server_runs_is_an_entry_point(entries):
    found = entries("""
    from langgraph.graph import START, StateGraph
    def draft(state): return {"text": ask()}
    def polish(state): return {"text": ask()}
    builder = StateGraph(dict)
    builder.add_node("draft", draft)
    builder.add_node("polish", polish)
    builder.add_edge(START, "draft")
    builder.add_edge("draft", "polish")
    graph = builder.compile()
    """)
    assert [(entry["kind"], entry["calls"]) for entry in found.values()] == [("agent", 2)]


def test_a_dense_call_graph_stays_small(entries):
    layers = "".join(f"def f{at}(): f{at + 1}(); f{at + 2}()\n" for at in range(150))
    top = entries(layers + "def f150(): ask()\ndef f151(): ask()")["f0"]
    previous, expected = 1, 1
    for _ in range(150):
        previous, expected = expected, previous + expected
    assert top["calls"] == expected
    assert len(str(top)) < 5000


def test_many_symbols_fold_into_one(entries):
    layers = "".join(f"def f{at}():\n    for _ in items{at}: f{at + 1}()\n    f{at + 2}()\n" for at in range(60))
    top = entries(layers + "def f60(): ask()\ndef f61(): ask()")["f0"]
    assert top["formula"].endswith("n^60") or "n^60 +" in top["formula"]
    assert len(top["formula"]) < 200
    assert len(top["symbols"]) == 60
