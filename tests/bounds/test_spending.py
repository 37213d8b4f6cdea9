"""Tokens, dollars and the assumptions behind them."""

import sys

import pytest
from support.cli import run, write

from loopfuse.analyse.costs.prices import listed_price
from loopfuse.model.costs import Price

AGENT = """\
from anthropic import Anthropic

client = Anthropic()

def ask(messages, model="claude-sonnet-4-5"):
    return client.messages.create(model=model, messages=messages)

def main(messages):
    for _ in range(10):
        messages.append(ask(messages))
"""


def only(report):
    (entry,) = report["entry_points"]
    return entry


@pytest.mark.parametrize(("steps", "tokens", "usd"), [(10, 140_000, 0.42), (200, 40_800_000, 122.40)])
def test_a_growing_transcript_at_three_dollars_a_million(bounds, steps, tokens, usd):
    code = AGENT.replace("range(10)", f"range({steps})")
    entry = only(bounds(code))
    assert (entry["input_tokens"], entry["input_usd"]) == (tokens, usd)
    assert entry["usd"] == pytest.approx(usd + steps * 500 * 15 / 1e6)
    assert only(bounds(code, "--reply-tokens", "0"))["usd"] == usd


def test_the_text_prints_the_figures_and_what_they_assume(bounds):
    text = bounds(AGENT.replace("range(10)", "range(200)"), form="text")
    for expected in ("600 model calls = 200", "40.8 million tokens in ($122)", "5,000 tokens", "$3.00 in, $15.00 out"):
        assert expected in text


def test_independent_requests_do_not_grow(bounds):
    assert only(bounds(AGENT.replace("messages.append(ask(messages))", "ask(messages)")))["input_tokens"] == 50_000


def test_nested_loops_grow_one_transcript_or_one_each(bounds):
    shared = AGENT.replace("main(", "turn(") + "def main(history):\n    for _ in range(20):\n        turn(history)\n"
    assert only(bounds(shared))["input_tokens"] == 40_800_000
    fresh = shared.replace("def turn(messages):", "def turn(task):\n    messages = [task]")
    assert only(bounds(fresh))["input_tokens"] == 20 * 140_000
    assert only(bounds(shared.replace("turn(history)", "turn([history])")))["input_tokens"] == 20 * 140_000


def test_settings_and_flags_set_the_assumptions(bounds):
    settings = """
    [tool.loopfuse.assume]
    start-tokens = 100
    step-tokens = 10
    reply-tokens = 1
    bill-retries = true
    prices = { "claude-sonnet-4-5" = [1000, 2000] }
    """
    entry = only(bounds({"app.py": AGENT, "pyproject.toml": settings}, "--step-tokens", "0"))
    assert (entry["input_tokens"], entry["output_tokens"], entry["usd"]) == (3000, 30, 3.06)


@pytest.mark.parametrize(("model", "name"), [('"house-model"', "house-model"), ("pick()", None)])
def test_an_unknown_model_is_said_to_be_unknown(bounds, model, name):
    code = AGENT.replace('"claude-sonnet-4-5"', model)
    entry = only(bounds(code))
    assert (entry["usd"], entry["input_tokens"], entry["unpriced_models"]) == (None, 140_000, [name])
    assert "unknown" in bounds(code, form="text")
    assert only(bounds(code, "--model", "house-model", "--price", "house-model=1,0"))["usd"] == 0.14


def test_the_dearer_branch_counts_even_with_fewer_calls(bounds):
    code = (
        AGENT.partition("def main")[0]
        + "def main(x):\n    return ask(x, 'big') if x else (ask(x, 'small'), ask(x, 'small'))"
    )
    entry = only(bounds(code, "--price", "big=100,0", "--price", "small=1,0"))
    assert (entry["calls"], entry["usd"]) == (6, 0.5)


@pytest.mark.parametrize(("steps", "usd"), [(10, 0.14), (200, 81.6)])
def test_long_requests_are_billed_at_the_higher_rate(bounds, monkeypatch, steps, usd):
    monkeypatch.setattr("loopfuse.scan.prices.listed_price", lambda model: Price(1, 0, 200_000, 2, 0))
    assert only(bounds(AGENT.replace("range(10)", f"range({steps})")))["usd"] == usd


def test_an_embedding_model_has_a_price():
    assert listed_price("text-embedding-3-small").input > 0


@pytest.mark.parametrize("model", ["anthropic:claude-sonnet-4-5", "anthropic/claude-sonnet-4-5-20250929"])
def test_a_provider_may_stand_in_front_of_the_name(bounds, model):
    assert only(bounds(AGENT.replace("claude-sonnet-4-5", model)))["input_usd"] == 0.42


def test_a_guard_on_tokens_stops_after_the_request_that_reaches_it(bounds):
    code = AGENT.replace("def main", "from loopfuse.guard import guard\n@guard('main', tokens=20_000)\ndef main")
    assert only(bounds(code))["input_tokens"] == 5000 + 7000 + 9000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--price", "gpt-4o"], "MODEL=IN,OUT"), (["--price", "a=1,-2"], "[3, 15]"), (["--size", "n=0"], "above 0")],
)
def test_a_bad_assumption_is_named(bounds, arguments, cause):
    assert cause in bounds(AGENT, *arguments, status=2)


def test_an_unreadable_file_is_no_clean_result(bounds):
    report = bounds({"app.py": AGENT, "broken.py": "def ("}, status=1)
    assert (report["unreadable"], len(report["entry_points"])) == (["broken.py"], 1)


def test_prices_are_loaded_only_when_needed_and_never_fetched(tmp_path):
    script = """
import sys
from loopfuse.cli import main
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print("NETWORK"))
try:
    main(sys.argv[1:])
finally:
    print("loaded:", *sorted({"genai_prices", "loopfuse.analyse.costs"} & sys.modules.keys()))
"""

    def loaded(*arguments):
        done = run(
            tmp_path, sys.executable, "-c", script, *arguments, env={"LOOPFUSE_CACHE_DIR": str(tmp_path / ".cache")}
        )
        assert "NETWORK" not in done.stdout
        return done.stdout.splitlines()[-1].split()[1:]

    write(tmp_path, {"app.py": AGENT})
    assert loaded("check") == []
    assert loaded("bounds") == ["genai_prices", "loopfuse.analyse.costs"]
    assert loaded("bounds") == ["loopfuse.analyse.costs"]
    write(tmp_path, {"pyproject.toml": "[tool.loopfuse]\nmax-calls = 5"})
    assert loaded("check") == ["loopfuse.analyse.costs"]
