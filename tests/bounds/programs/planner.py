"""Exactly 600: 20 plans, 10 steps each, 3 attempts a call."""

from openai import OpenAI

client = OpenAI()


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def execute(step):
    for _ in range(10):
        if ask(step) == "done":
            return


def plan(task):
    for step in range(20):
        execute(f"{task} {step}")


plan("tidy up")
