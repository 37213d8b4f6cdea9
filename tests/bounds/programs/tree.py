"""Exactly 15: a recursion that branches in two, four levels deep."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def explore(idea, depth=0):
    if depth >= 4:
        return
    ask(idea)
    for side in ("left", "right"):
        explore(f"{idea} {side}", depth + 1)


explore("root")
