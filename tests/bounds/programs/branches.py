"""Exactly 6: the larger branch, and nothing after its `return`."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def route(task):
    if not ask("Is it easy?"):
        for _ in range(5):
            ask(task)
        return
    ask(task)
    ask("Check it.")


route("prove it")
