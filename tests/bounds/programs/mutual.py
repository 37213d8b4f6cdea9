"""Exactly 10: a writer and a critic that call each other."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def write(text, rounds):
    if rounds == 0:
        return text
    return criticise(ask(text), rounds)


def criticise(text, rounds):
    return write(ask(text), rounds - 1)


write("an essay", 5)
