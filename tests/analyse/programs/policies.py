from typing import Protocol

from openai import OpenAI
from tenacity import Retrying


def ask():
    return OpenAI().responses.create(model="gpt-5", input="go")


def attempt_once(attempt):
    with attempt:
        return ask()


def with_the_attempt_entered_in_a_helper():
    for attempt in Retrying():  # is: unbounded retry
        attempt_once(attempt)


class Policy(Protocol):
    def __call__(self, function): ...


def with_a_policy_behind_a_protocol(policy: Policy):
    return policy(ask)  # is: unbounded retry


with_a_policy_behind_a_protocol(Retrying())
