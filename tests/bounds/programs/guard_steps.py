"""Exactly 12: a guard of 6 steps, with two calls a step."""

import contextlib

from openai import OpenAI

from loopfuse import guard

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def answer(task):
    with guard.guard("answer", steps=6, repeats=False, throttle=0) as fuse:
        while True:
            fuse.step()
            if ask(task) or ask("Are you sure?"):
                return


with contextlib.suppress(guard.Halted):
    answer("why?")
