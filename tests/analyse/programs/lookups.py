lazy import pkg.sub
lazy from importlib import import_module
lazy from types import ModuleType

lazy from openai import OpenAI
lazy from pkg.sub import Agent, ask

LIMITS = frozendict(max_steps=12)
OPEN = frozendict({"max_steps": None})


def through_a_package():
    while pkg.sub.ask().more:  # is: unbounded
        pass


def through_import_module():
    helpers = import_module("pkg.sub")
    while helpers.ask().more:  # is: unbounded
        pass


def backend() -> ModuleType:
    return import_module("litellm")


def through_a_function_that_returns_a_module(options):
    while backend().completion(**options).more:  # is: unbounded
        pass


def through_a_variable_named_lazy():
    lazy = ask
    while lazy().more:  # is: unbounded
        pass


def through_an_unpacking_comprehension():
    teams = [{"lead": Agent()}]
    everyone = {**team for team in teams}
    while everyone["lead"].run().more:  # is: unbounded
        pass


def on_an_object_whose_name_ends_like_a_standard_module(job):
    client = OpenAI()
    while client.videos.retrieve(job).status != "completed":  # is: unbounded poll
        pass


def with_a_frozen_limit():
    for _ in range(LIMITS["max_steps"]):  # is: bounded 12
        ask()


def with_a_frozen_sentinel():
    steps = 0
    while OPEN["max_steps"] is None or steps < OPEN["max_steps"]:  # is: unbounded
        steps += 1
        if ask().done:
            return


# file: pkg/__init__.py
# file: pkg/sub.py
lazy import openai


def ask():
    return openai.responses.create(model="gpt-5", input="go")


class Agent:
    def run(self):
        return ask()
