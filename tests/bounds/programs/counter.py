"""Exactly 8: a counter in a `while`, and a forced answer after it."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def answer(task, limit=7):
    steps = 0
    while True:
        if steps >= limit:
            return ask("Answer now.")
        steps += 1
        if reply := ask(task):
            return reply


answer("why?")
