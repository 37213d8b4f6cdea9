"""Exactly 24: each caller passes its own limit."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def work(task, limit=4):
    while limit > 0:
        limit -= 1
        ask(task)


def relay(task, rounds):
    work(task, limit=rounds * 2)


work("a", 2)
work("b")
relay("c", 9)
