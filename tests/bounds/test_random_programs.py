"""Seeded random programs, run against a model that answers or fails at random: no run may beat the prediction."""

import contextlib
import random
import sys
from types import SimpleNamespace

import pytest

PRELUDE = """\
import contextlib
from openai import OpenAI

client = OpenAI(max_retries=0)

def ask():
    return client.responses.create(model="gpt-4o", input="?").output_text
"""


class Writer:
    def __init__(self, seed):
        self.random, self.names, self.functions = random.Random(seed), 0, []

    def program(self):
        lines = []
        for index in range(4):
            lines += self.recursive(f"f{index}") if self.random.random() < 0.3 else self.plain(f"f{index}")
            self.functions.append(f"f{index}")
        return PRELUDE + "\n".join(
            [*lines, "def main():", f"    f3({self.random.randint(1, 9)})", f"    {self.call()}", ""]
        )

    def plain(self, name):
        return [f"def {name}(limit=2):", *self.block(2, False)]

    def recursive(self, name):
        test, start, step = self.random.choice([("n >= limit", 0, "+"), ("n > 2", 1, "+"), ("n == 0", 2, "-")])
        again = f"{name}(limit, n {step} 1)"
        body = [f"if {test}: return {self.random.choice(['None', 'ask()'])}"]
        body += self.random.sample(["ask()", again, f"if ask(): {again}", "if ask(): return", self.call()], 3)
        return [f"def {name}(limit=2, n={start}):", *(f"    {line}" for line in body)]

    def call(self):
        if not self.functions or self.random.random() < 0.6:
            return "ask()"
        return f"{self.random.choice(self.functions)}({self.random.choice(['', '1', '3', 'limit=2'])})"

    def block(self, depth, in_loop):
        lines = [line for _ in range(self.random.randint(1, 2)) for line in self.statement(depth, in_loop)]
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        pick = self.random.choice
        if not depth:
            jump = pick(["return", "raise ValueError", *["break", "continue"] * in_loop])
            call = self.call()
            simple = [call, f"if ask(): {jump}", f"{call} if ask() else ask()", f"[{call} for _ in (1, 2) if ask()]"]
            return pick([[pick(simple)], ["if ask():", f"    {call}", f"    {jump}"]])
        self.names += 1
        n, limit = f"n{self.names}", pick(["limit", "2", "limit + 1", "11"])

        def same():
            return self.block(depth - 1, in_loop)

        def lap():
            return self.block(depth - 1, True)

        return pick(
            [
                lambda: ["if ask():", *same(), "else:", *same()],
                lambda: ["try:", *same(), "except ValueError:", *same(), *pick([[], ["finally:", "    ask()"]])],
                lambda: ["with contextlib.suppress(ValueError):", *same()],
                lambda: [f"for _ in range({pick(['', '1, '])}{limit}):", *lap(), *pick([[], ["else:", *same()]])],
                lambda: [f"{n} = 0", f"while {n} {pick(['<', '<='])} {limit}:", f"    {n} += {pick('112')}", *lap()],
                lambda: [f"{n} = {limit}", f"while {pick([f'ask() and {n} > 0', n])}:", f"    {n} -= 1", *lap()],
                lambda: [
                    f"{n} = 0",
                    "while True:",
                    f"    {n} += 1",
                    f"    if {n} > {limit}: {pick(['break', 'return ask()'])}",
                    *lap(),
                ],
                lambda: self.statement(0, in_loop),
            ]
        )()


def most_calls(text, seed, monkeypatch):
    chance, calls, odds = random.Random(seed), 0, (0, 0)

    def create(**_):
        nonlocal calls
        calls += 1
        if chance.random() < odds[0]:
            raise ValueError
        return SimpleNamespace(output_text=chance.random() < odds[1])

    client = SimpleNamespace(responses=SimpleNamespace(create=create))
    monkeypatch.setitem(sys.modules, "openai", SimpleNamespace(OpenAI=lambda **_: client))
    program, most = {}, 0
    exec(text, program)
    for failures in (0, 0.1, 0.6):
        for yeses in (0, 0.1, 0.5, 0.5, 0.9, 1):
            calls, odds = 0, (failures, yeses)
            with contextlib.suppress(ValueError):
                program["main"]()
            most = max(most, calls)
    return most


@pytest.mark.parametrize("seed", range(60))
def test_no_run_makes_more_calls_than_predicted(seed, bounds, monkeypatch):
    text = Writer(seed).program()
    entries = bounds(text, "--price", "gpt-4o=1,1")["entry_points"]
    entry = next(entry for entry in entries if entry["name"] == "main")
    assert entry["calls"] is not None, text
    if entry["calls"] < 200_000:
        assert most_calls(text, seed, monkeypatch) <= entry["calls"], text
