"""Layouts and detours that a search of the text could miss."""

import asyncio
import code
import time

import gateway
import requests as rq
from deps import llm_completion
from everything import *
from google import genai
from openai import OpenAI
from requests import get
from settings import BATCHES, client as http

client = OpenAI()
SESSION = rq.Session()
batch_api = genai.Client().batches
backend = gateway
forwarded = gateway.forwarded
APIS = { "new": client.responses.create }
TOOLS = {
    "consult": gateway.consult # the model
}


class Counted:
    def __init__(self):
        self.steps = 0
        self.max_steps = 10
        self.helper = gateway
        self.code = gateway.Coder()

    def wrapped_guard(self):
        if (
            self.steps >= self.max_steps
            or self.cancelled
        ):
            raise RuntimeError

    def exact_guard(self):
        over: bool = self.steps==10
        if(over): raise RuntimeError

    def after(self):  # bookkeeping
        self.steps+=1
        self.exact_guard()

    def compact(self):
        self.steps, self.notes = 0, []

    def by_a_wrapped_test(self):
        while gateway.consult().more:  # is: bounded
            self.steps += 1
            self.wrapped_guard()

    def by_a_tight_one(self):
        while gateway.consult().more:  # is: bounded
            self.after()

    def reset_by_unpacking(self):
        while self.steps < 10:  # is: unbounded leaky
            self.steps += 1
            if gateway.consult().is_long:
                self.compact()

    def through_a_module_that_it_holds(self):
        while self.helper.consult().more:  # is: unbounded
            pass

    def through_an_attribute_named_like_a_standard_module(self):
        while self.code.draft().more:  # is: unbounded
            pass


def check(n):
    """Stop a long run.

    Raises:
        RuntimeError: when it is.
    """
    assert (
        n < 10
    ), "too many"


def by_a_documented_check():
    n = 0
    while gateway.consult().more:  # is: bounded
        n += 1
        check(n)


def through_other_names():
    while backend.consult().more:  # is: unbounded
        pass
    while forwarded().more:  # is: unbounded
        pass
    while starred.consult().more:  # is: unbounded
        pass
    while llm_completion("go").more:  # is: unbounded
        pass
    while APIS["new"]("go").more:  # is: unbounded
        pass
    while TOOLS["consult"]().more:  # is: unbounded
        pass


def after_a_hash_in_a_string(notes):
    while notes:  # is: unbounded
        notes = f"""Notes
## Answer: {gateway.consult()}
"""
    while True:  # is: unbounded
        print("""Notes
## Answer: """ + gateway.consult())


def across_lines():
    while (gateway.  # is: unbounded
           consult ().more):
        pass
    while (gateway  # is: unbounded
           .consult().more):
        pass


def step(task, fn=gateway.consult):
    return fn(task)


def transform(task, fn=str.strip):
    return fn(task)


def through_a_default(task):
    transform(task, gateway.consult)
    while step(task).more:  # is: unbounded
        pass
    while transform(task):  # is: none
        pass


def new_session(timeout):
    return rq.Session()


def polls(job):
    while SESSION.get(f"{BATCHES}/{job}").json()["task_status"] != "completed":  # is: unbounded poll
        time.sleep(5)
    while rq.get(f"{BATCHES}/{job}").json()["status"] != "completed":  # is: unbounded poll
        time.sleep(5)
    while get(f"{BATCHES}/{job}").json()["status"] != "completed":  # is: unbounded poll
        time.sleep(5)
    while http.get(f"{BATCHES}/{job}").json()["status"] != "completed":  # is: unbounded poll
        time.sleep(5)
    while new_session(5).get(f"{BATCHES}/{job}").json()["status"] != "completed":  # is: unbounded poll
        time.sleep(5)
    while batch_api.get(name=job).state != "JOB_STATE_SUCCEEDED":  # is: unbounded poll
        time.sleep(5)
    while SESSION.get(f"https://example.org/orders/{job}").json()["status"] != "completed":  # is: none
        time.sleep(5)


async def with_a_signal_that_is_never_cleared(event: asyncio.Event):
    while True:  # is: unbounded
        await event.wait()
        # event.clear()
        gateway.consult()


def delays():
    while 1:
        yield 1


def over_an_endless_generator():
    for _ in delays():  # is: unbounded
        if gateway.consult().done:
            return


# file: gateway.py
from openai import OpenAI


def consult(prompt=""):
    return OpenAI().responses.create(model="gpt-5", input=prompt)


def forwarded():
    return consult()


class Coder:
    def draft(self):
        return consult()


# file: deps.py
from litellm import completion as llm_completion

# file: everything.py
import gateway as starred

# file: settings.py
import httpx

BATCHES = "https://api.openai.com/v1/batches"
client = httpx.Client()
