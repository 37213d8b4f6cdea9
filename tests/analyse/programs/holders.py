"""Models behind annotations, fields, containers and wrappers, under names that give no hint."""

import functools
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import streamlit as st
from fastapi import Depends
from langchain_core.runnables import Runnable
from langchain_openai import ChatOpenAI
from openai import OpenAI
from tenacity import retry, stop_after_attempt

type Brain = ChatOpenAI | None
CACHE = {}
HANDLERS = {}


def consult(prompt):
    return OpenAI().responses.create(model="gpt-5", input=prompt)


class Invoker(Protocol):
    def invoke(self, prompt): ...


class Completer(Protocol):
    def __call__(self, prompt): ...


def as_runnable() -> Runnable:
    return ChatOpenAI()


def as_protocol() -> Invoker:
    return ChatOpenAI()


def as_pair() -> tuple[Any, dict]:
    return ChatOpenAI(), {}


def past_what_is_returned():
    first, second, (third, _) = as_runnable(), as_protocol(), as_pair()
    while first.invoke("go"):  # is: unbounded
        pass
    while second.invoke("go"):  # is: unbounded
        pass
    while third.invoke("go"):  # is: unbounded
        pass


def past_parameters(first: Runnable, second: Completer, third: Brain, fourth=Depends(as_runnable)):
    while first.invoke("go"):  # is: unbounded
        pass
    while second("go"):  # is: unbounded
        pass
    while third.invoke("go"):  # is: unbounded
        pass
    while fourth.invoke("go"):  # is: unbounded
        pass


past_parameters(ChatOpenAI(), consult, None)


@dataclass
class Record:
    think: Callable
    planner: Any
    tidy: Callable

    def through_fields(self):
        while self.think("go"):  # is: unbounded
            pass
        while self.planner.invoke("go"):  # is: unbounded
            pass
        while self.tidy("go"):  # is: none
            pass


Record(consult, planner=ChatOpenAI(), tidy=str.strip)


def cached(role):
    if role not in CACHE:
        CACHE[role] = ChatOpenAI()
    return CACHE[role]


class Critic:
    def run(self):
        return consult("go")


class Team:
    def __init__(self):
        self.members = []
        self.members.append(Critic())

    def debate(self):
        while True:  # is: unbounded
            for member in self.members:
                if member.run():
                    return


HANDLERS["plan"] = consult
st.session_state.planner = ChatOpenAI()


def through_what_is_filled_later():
    while cached("planner").invoke("go"):  # is: unbounded
        pass
    while HANDLERS["plan"]("go"):  # is: unbounded
        pass
    while st.session_state.planner.invoke("go"):  # is: unbounded
        pass
    while random.choice([ChatOpenAI()]).invoke("go"):  # is: unbounded
        pass


def not_through_another_column(names):
    for name, _ in zip(names, [ChatOpenAI()]):
        while name.invoke("go"):  # is: none
            pass


def logged(function):
    def wrapper(*given):
        return function(*given)

    return wrapper


retried = retry(stop=stop_after_attempt(3))(consult)
remembered = functools.lru_cache(maxsize=8)(consult)
noted = logged(consult)


def through_a_decorator_that_is_called():
    while retried("go"):  # is: unbounded
        pass
    while remembered("go"):  # is: unbounded
        pass
    while noted("go"):  # is: unbounded
        pass


class Opener:
    def __enter__(self):
        return ChatOpenAI()


def through_what_a_manager_gives():
    with Opener() as opened:
        while opened.invoke("go"):  # is: unbounded
            pass
