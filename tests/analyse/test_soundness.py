"""Generates small loops and runs them against models that never cooperate: none that we call bounded may run away."""

import contextlib
import random
import sys
import types

import pytest
from support.analysing import cycles_of

RUNAWAY = 400
HEADERS = ["True", "n < limit", "not done", "limit is None or n < limit", "n != limit", "left", "len(seen) < 4"]
HEADERS += ["n < 3 and m < 2", "not limit or n < limit", "left > 0"]
SIMPLE = ["n += 1", "n += 1", "n += 1", "n += 2", "m += 1", "n = 0", "m = 0", "left -= 1", "left = 3", "pass"]
SIMPLE += ["seen.append(1)", "seen = []", "done = True", "done = False", "n -= 1", "done = n >= 4", "m = n"]
JUMPS = ["continue", "break", "return", "raise RuntimeError", "raise ValueError"]
TESTS = ["reply.more", "not reply.more", "reply.odd", "n >= 3", "n == 3", "m > 1", "limit and n >= limit", "done"]
TESTS += ["left <= 0", "n == limit", "len(seen) > 2", "n < 2"]
ASK = "reply = litellm.completion()"


def block(rng, depth, asks=False):
    lines = [line for _ in range(rng.randint(1, 3)) for line in statement(rng, depth)]
    if asks:
        starts = [index for index, line in enumerate(lines) if not line.startswith((" ", "else", "except", "finally"))]
        lines.insert(rng.choice(starts), ASK)
    return [f"    {line}" for line in lines]


def statement(rng, depth):
    roll = rng.random()
    if depth == 0 or roll < 0.5:
        return [rng.choice(SIMPLE)]
    if roll < 0.7:
        return [f"if {rng.choice(TESTS)}:", f"    {rng.choice(JUMPS)}"]
    if roll < 0.85:
        return [f"if {rng.choice(TESTS)}:", *block(rng, depth - 1), "else:", *block(rng, depth - 1)]
    handler = [*block(rng, depth - 1), *rng.choice([[], [], ["    continue"], ["    raise"]])]
    last = ["finally:", *block(rng, 0)] if rng.random() < 0.3 else []
    caught = rng.choice(["Exception", "ValueError", "OSError"])
    return ["try:", *block(rng, depth - 1, asks=True), f"except {caught}:", *handler, *last]


def program(rng):
    body = block(rng, 2, asks=True)
    setup = ["n = m = 0", "left = 3", "done = False", "seen = []", ASK.replace("litellm.completion()", "first")]
    lines = [*setup, f"while {rng.choice(HEADERS)}:", "    tick()", *body]
    signature = f"def run(first, tick, limit={rng.choice(['None', '0', '-1', '3', '4'])}):"
    return "\n".join(["import litellm", signature, *(f"    {line}" for line in lines), ""])


class RanAway(BaseException):
    pass


def passes_that_ask(text, rng, monkeypatch):
    """Runs a program against one adversary, and returns how many of its passes called the model."""
    failing, more, odd = (rng.choice([0, 0.5, 1]) for _ in range(3))
    asked, passes = set(), 0

    def completion():
        asked.add(passes)
        if rng.random() < failing:
            raise rng.choice([OSError, ValueError])
        return types.SimpleNamespace(more=rng.random() < more, odd=rng.random() < odd)

    def tick():
        nonlocal passes
        passes += 1
        if passes > RUNAWAY:
            raise RanAway

    monkeypatch.setitem(sys.modules, "litellm", types.SimpleNamespace(completion=completion))
    namespace = {}
    exec(text, namespace)
    with contextlib.suppress(Exception, RanAway):
        namespace["run"](types.SimpleNamespace(more=True, odd=False), tick)
    return len(asked)


@pytest.mark.parametrize("seed", range(4))
def test_no_loop_called_bounded_runs_away(seed, monkeypatch):
    rng = random.Random(seed)
    verdicts = []
    for _ in range(250):
        text = program(rng)
        (cycle,) = cycles_of({"app.py": text})
        verdicts.append(cycle.verdict)
        if cycle.verdict == "bounded":
            most = max(passes_that_ask(text, rng, monkeypatch) for _ in range(12))
            assert most <= (RUNAWAY // 8 if cycle.passes is None else cycle.passes), f"{cycle.reason}\n{text}"
    assert min(verdicts.count("bounded"), verdicts.count("unbounded")) > 25
