"""Exactly 18: two uses of a home-made retry decorator, with 3 attempts a call."""

import contextlib

from openai import OpenAI

client = OpenAI()


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def retried(times):
    def decorate(function):
        def wrapper(*args):
            for _ in range(times):
                with contextlib.suppress(ValueError):
                    return function(*args)
            return None

        return wrapper

    return decorate


@retried(times=4)
def count(text):
    return int(ask(text))


@retried(times=2)
def measure(text):
    return float(ask(text))


count("sheep")
measure("rope")
