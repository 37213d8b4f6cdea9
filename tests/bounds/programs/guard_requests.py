"""Exactly 17: a guard on requests, round a loop that has no limit of its own."""

import contextlib

from openai import OpenAI

from loopfuse import guard

client = OpenAI()


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def think(task):
    while not ask(task):
        task += " Go on."


@guard.guard("answer", requests=17, throttle=0)
def answer(task):
    think(task)


with contextlib.suppress(guard.Halted):
    answer("why?")
