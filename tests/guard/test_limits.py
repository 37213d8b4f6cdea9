"""Budgets, their overrides, and the warning and throttle on the way to a stop."""

import io
import logging
import math
import random
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.agents import Chat, ask

from loopfuse.guard import Adaptive, Halted, Price, current, exhausted, guard, limit, poll, recursion, retry, waiting

SENTINELS = [0, -1, math.inf, math.nan, sys.maxsize, True, "10", [5]]


def passes(scope, each=lambda fuse: None):
    """Run until the halt. Return how many passes began, and the halt."""
    count = 0
    with pytest.raises(Halted) as halt, scope as fuse:
        while True:
            fuse.step()
            count += 1
            each(fuse)
    return count, halt.value


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 50, *random.Random(4).sample(range(5, 3000), 10)])
def test_exactly_n_passes_are_allowed(steps, records):
    with guard("run", steps=steps) as fuse:
        for _ in range(steps):
            fuse.step()
    assert records() == []
    count, halt = passes(guard("run", steps=steps))
    assert (count, halt.reason, halt.record["usage"]["steps"]) == (steps, "steps", steps)


@pytest.mark.parametrize("value", SENTINELS)
def test_a_sentinel_is_rejected_and_limit_replaces_it(value):
    for make in (
        lambda: guard("run", steps=value),
        lambda: guard("run", counters={"writes": value}),
        lambda: retry("run", attempts=value),
        lambda: poll("run", seconds=value),
        lambda: recursion("run", steps=value),
    ):
        with pytest.raises(ValueError, match="cannot be switched off"):
            make()
    assert limit(value, 50) == 50


def test_limit_keeps_a_real_limit():
    assert (limit(500, 50), limit(0.5, 50), limit(None, 50), limit(7, 50, spare=1)) == (500, 0.5, 50, 8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "has no limit"),
        ({"step": 5}, "no option 'step'"),
        ({"steps": 5, "repeats": 0}, "2 or more"),
        ({"steps": 5, "similarity": 90}, "at most 1"),
        ({"steps": 5, "stall_steps": 3}, "needs `remaining`"),
        ({"steps": Adaptive(5, 9)}, "needs `remaining`"),
        ({"steps": Adaptive(9, 5), "remaining": int}, "above its maximum"),
        ({"counters": {"steps": 5}}, "built-in"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        guard("run", **options)


@pytest.mark.parametrize("given", [2, 50])
def test_the_environment_raises_or_lowers_a_limit(given, monkeypatch):
    scope = guard("run", steps=given)
    monkeypatch.setenv("LOOPFUSE_MAX_STEPS", "7")
    assert passes(scope)[0] == 7


@pytest.mark.parametrize("value", ["0", "inf", "lots"])
def test_the_environment_cannot_switch_a_limit_off(value, monkeypatch):
    monkeypatch.setenv("LOOPFUSE_MAX_TOKENS", value)
    with pytest.raises(ValueError, match="LOOPFUSE_MAX_TOKENS"), guard("run", steps=5):
        pass


def test_time_runs_out():
    assert passes(guard("run", seconds=0.05))[1].reason == "time"


def test_a_last_request_that_passes_the_budget_is_not_thrown_away(provider, client, records):
    provider.behaviour = "healthy"
    assert Chat(client).finish(guard("run", tokens=2500)) == "Done."
    assert records() == []


def test_each_request_is_a_step_until_someone_calls_step(provider, client):
    with pytest.raises(Halted, match="3 steps"), guard("run", steps=3, throttle=0):
        while True:
            client.embeddings.create(model="small", input="not a step")
            ask(client)
    assert sum("chat" in path for path, _ in provider.requests) == 3
    with guard("run", steps=1, throttle=0) as fuse:
        ask(client)
        fuse.step()
        ask(client)
        ask(client)


def test_dollars_use_the_callers_prices_and_the_cached_rate(provider, client):
    provider.cached = 400
    scope = guard("run", usd=0.005, throttle=0, prices={"gpt-4o-mini": Price(2, 10, cache_read=0.5)})
    count, halt = passes(scope, lambda fuse: ask(client))
    assert (count, halt.reason, halt.record["usage"]["usd"]) == (3, "cost", 0.0066)


def test_a_dollar_limit_with_no_price_is_a_clear_error(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    count, halt = passes(guard("run", usd=5, prices={"gpt-4o": Price(1, 1)}), lambda fuse: ask(client))
    assert (count, halt.reason) == (1, "no-price")
    assert "no price for the model 'gpt-4o-mini'" in str(halt)


def test_a_counter_stops_before_the_action_and_spends_its_parents():
    paid = []
    with pytest.raises(Halted) as halt, guard("outer", counters={"refunds": 100}):
        for amount in (60, 40, 1):
            with guard("inner", steps=5):
                current().count("refunds", amount)
                paid.append(amount)
    assert (paid, halt.value.reason, halt.value.record["counters"]) == ([60, 40], "counter", {"refunds": 100})


@pytest.mark.parametrize(("name", "amount"), [("typo", 1), ("refunds", -5), ("refunds", math.nan)])
def test_a_counter_cannot_be_misspelt_or_wound_back(name, amount):
    with guard("run", counters={"refunds": 100}) as fuse, pytest.raises(ValueError, match=name):
        fuse.count(name, amount)


@pytest.mark.parametrize(("progress_until", "allowed"), [(0, 10), (15, 30), (1000, 35)])
def test_an_adaptive_limit_grows_with_progress_up_to_its_maximum(progress_until, allowed):
    scope = guard(
        "run", steps=Adaptive(10, 35), stall_steps=99, remaining=lambda: -min(current().steps, progress_until)
    )
    assert passes(scope)[0] == allowed


def test_no_child_resets_the_deadman():
    with pytest.raises(Halted) as halt, guard("outer", remaining=lambda: 5, stall_seconds=0.05) as outer:
        outer.step()
        with guard("inner", remaining=lambda: -time.monotonic()) as inner:
            while True:
                inner.step()
                inner.renew()
    assert (halt.value.record["guard"], halt.value.reason) == ("outer", "no-progress")


def test_it_warns_at_70_throttles_at_85_and_stops_at_100(client, caplog, monkeypatch):
    slept, seen = [], []
    monkeypatch.setattr(time, "sleep", slept.append)

    def each(fuse):
        seen.append((bool(fuse.warning), len(slept)))
        ask(client)

    passes(guard("run", tokens=10_000, throttle=3), each)
    assert seen == [(False, 0)] * 7 + [(True, 0)] * 3
    assert slept == [3]
    assert [(r.levelno, "70%" in r.message) for r in caplog.records if r.name == "loopfuse"] == [
        (logging.WARNING, True),
        (logging.ERROR, False),
    ]


def test_an_outside_interrupt_stops_the_run():
    assert passes(guard("run", seconds=30), lambda f: threading.Thread(target=f.interrupt).start())[1].reason == (
        "interrupted"
    )
    event = threading.Event()
    count, halt = passes(guard("run", steps=99, interrupt=event), lambda fuse: fuse.steps == 9 and event.set())
    assert (count, halt.reason) == (9, "interrupted")


class SlowPerson:
    def readline(self):
        time.sleep(0.6)
        return "yes\n"


def test_waiting_for_a_person_is_not_counted(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SlowPerson())
    with guard("outer", seconds=0.5), guard("inner", seconds=0.5) as fuse:
        assert input() == "yes"
        with waiting():
            time.sleep(0.6)
        fuse.step()


@pytest.mark.parametrize(("per_turn", "requests"), [(True, 24), (False, 4)])
def test_a_chat_in_one_loop_gets_a_budget_for_each_question(per_turn, requests, provider, client, monkeypatch):
    provider.behaviour = "healthy"
    monkeypatch.setattr(sys, "stdin", io.StringIO("again\n" * 8))
    chat = None
    with pytest.raises(EOFError if per_turn else Halted), guard("chat", steps=4, throttle=0, per_turn=per_turn) as fuse:
        while True:
            fuse.step()
            chat = chat or Chat(client, input())
            if chat.turn():
                chat = None
    assert len(provider.requests) == requests


def test_exhausted_records_the_callers_own_limit(records):
    halt = exhausted("answer", steps=8)
    assert str(halt) == "guard 'answer' halted the run: it used all 8 of its steps"
    assert [record["reason"] for record in records()] == ["steps"]


def test_memory_does_not_grow_with_steps():
    with guard("run", steps=10**6, seconds=3600) as fuse:
        tracemalloc.start()
        sizes = []
        for _ in range(2):
            for page in range(5000):
                fuse.step()
                fuse.action("read", page, page)
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 5000


def test_exactly_n_requests_leave_however_they_are_nested_or_raced(provider, client):
    def work(task):
        Chat(client, task).finish(guard("inner", steps=50))

    with pytest.raises(Halted) as halt, guard("outer", requests=17, throttle=0), ThreadPoolExecutor(6) as pool:
        list(pool.map(work, "abcdef"))
    assert (halt.value.reason, len(provider.requests)) == ("requests", 17)


def test_an_input_that_is_put_in_place_later_still_renews_the_budget(monkeypatch):
    with guard("earlier", steps=1):
        pass
    monkeypatch.setattr("builtins.input", lambda: "again")
    with guard("chat", steps=2, throttle=0, per_turn=True) as fuse:
        for _ in range(5):
            fuse.step()
            assert input() == "again"
