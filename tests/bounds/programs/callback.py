"""Exactly 11: a retry helper that is handed a lambda, and then a function."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def until_answered(attempt, tries):
    for _ in range(tries):
        if answer := attempt():
            return answer
    return None


def both():
    return ask("one") + ask("two")


until_answered(lambda: ask("short"), 3)
until_answered(both, 4)
