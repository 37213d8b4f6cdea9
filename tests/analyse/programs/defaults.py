import argparse
import enum
from dataclasses import dataclass, field

import click
from pydantic import BaseModel, Field
import asyncio
import itertools
import json
import os
import sys
import time

from openai import OpenAI

client = OpenAI()


def ask(prompt=""):
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}]).choices[0].message


def none_is_off(max_steps=None):
    n = 0
    while max_steps is None or n < max_steps:  # is: unbounded sentinel
        n += 1
        ask()


def zero_is_off(max_steps=0):
    n = 0
    while ask().tool_calls:  # is: unbounded sentinel
        n += 1
        if max_steps and n >= max_steps:
            return


def zero_is_no_passes(max_steps=0):
    for _ in range(max_steps):  # is: bounded 0
        ask()


def none_falls_back(max_steps=None):
    n = 0
    while n < (max_steps or 20):  # is: bounded 20
        n += 1
        ask()


def none_is_replaced(max_steps=None):
    if max_steps is None:
        max_steps = 15
    n = 0
    while max_steps is None or n < max_steps:  # is: bounded 15
        n += 1
        ask()


def minus_one_is_never_met(retries=-1):
    while retries != 0:  # is: unbounded sentinel
        retries -= 1
        if ask().content:
            return


def equality_with_none(max_turns=None):
    n = 0
    while ask().tool_calls:  # is: unbounded sentinel
        n += 1
        if n == max_turns:
            break


def infinity(budget=float("inf")):
    spent = 0
    while spent < budget:  # is: unbounded sentinel
        spent += ask().cost


def huge_range(max_steps=None):
    for _ in range(max_steps or sys.maxsize):  # is: unbounded sentinel
        if not ask().tool_calls:
            return


def count_or_range(max_steps=None):
    for _ in range(max_steps) if max_steps else itertools.count():  # is: unbounded sentinel
        if not ask().tool_calls:
            return


def range_chosen(max_steps=4):
    for _ in range(max_steps) if max_steps else itertools.count():  # is: bounded 4
        if not ask().tool_calls:
            return


def no_deadline(timeout=None):
    deadline = time.time() + timeout if timeout else None
    while client.batches.retrieve("b").status != "completed":  # is: unbounded sentinel
        if deadline and time.time() > deadline:
            raise TimeoutError
        time.sleep(1)


def a_deadline(timeout=30):
    deadline = time.time() + timeout if timeout else None
    while client.batches.retrieve("b").status != "completed":  # is: bounded
        if deadline and time.time() > deadline:
            raise TimeoutError
        time.sleep(1)


def every_caller_sets_it(max_steps=None):
    n = 0
    while max_steps is None or n < max_steps:  # is: bounded 10
        n += 1
        ask()


every_caller_sets_it(5)
every_caller_sets_it(max_steps=10)


def required(max_steps):
    n = 0
    while max_steps is None or n < max_steps:  # is: bounded
        n += 1
        ask()


def from_the_environment():
    limit = int(os.getenv("MAX_STEPS", "0"))
    n = 0
    while limit <= 0 or n < limit:  # is: unbounded sentinel
        n += 1
        ask()


def from_keywords(**kwargs):
    limit = kwargs.get("max_steps", -1)
    n = 0
    while limit < 0 or n < limit:  # is: unbounded sentinel
        n += 1
        ask()


@dataclass
class Options:
    max_steps: int = field(default=0)


class Model(BaseModel):
    max_rounds: int | None = Field(None)
    max_tries: int = Field(default=3)


class Runner:
    def __init__(self, options: Options, model: Model, cap=None):
        self.options, self.model = options, model
        self.cap = cap if cap is not None else 9

    def dataclass_field(self):
        n = 0
        while not 0 < self.options.max_steps <= n:  # is: unbounded sentinel
            n += 1
            ask()

    def pydantic_field(self):
        n = 0
        while not self.model.max_rounds or n < self.model.max_rounds:  # is: unbounded sentinel
            n += 1
            ask()

    def one_live_limit_is_enough(self):
        n = 0
        while not self.model.max_rounds or n < self.model.max_rounds:  # is: bounded 3
            n += 1
            ask()
            if n >= self.model.max_tries:
                break

    def normalised(self):
        n = 0
        while self.cap is None or n < self.cap:  # is: bounded 9
            n += 1
            ask()


def from_argparse():
    parser = argparse.ArgumentParser()
    parser.add_argument("--max-iter", type=int, default=-1)
    args = parser.parse_args()
    n = 0
    while args.max_iter == -1 or n < args.max_iter:  # is: unbounded sentinel
        n += 1
        ask()


@click.command()
@click.option("--max-iter", type=int)
def from_click(max_iter):
    n = 0
    while max_iter is None or n < max_iter:  # is: unbounded sentinel
        n += 1
        ask()


class Limits(enum.Enum):
    STEPS = 0
    TRIES = 4


BASE_LIMITS = {"max_steps": 6}
ALL_LIMITS = {**BASE_LIMITS, "max_cost": 1}


def from_an_enum():
    limit, n = Limits.STEPS.value, 0
    while not limit or n < limit:  # is: unbounded sentinel
        n += 1
        ask()


def from_a_merged_table():
    for _ in range(ALL_LIMITS["max_steps"]):  # is: bounded 6
        ask()


def retries_are_off(retry=False):
    while True:  # is: bounded 1
        try:
            return ask()
        except Exception:
            if not retry:
                raise


def tools_get_filled(tools=None):
    while True:  # is: unbounded agent
        if not ask().tool_calls or not tools:
            return


def one_caller_takes_the_default(max_steps=sys.maxsize):
    for _ in range(max_steps):  # is: unbounded sentinel
        if not ask().tool_calls:
            return


one_caller_takes_the_default()
one_caller_takes_the_default(500)


class OnOneLine:
    def __init__(self, again=False): self.again = again

    def run(self):
        while True:  # is: bounded 1
            try:
                return ask()
            except Exception:
                if not self.again:
                    raise
