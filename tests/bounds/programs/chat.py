"""Exactly 5: a chat, which is sent one message."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


while line := input("> "):
    for _ in range(5):
        if ask(line):
            break
