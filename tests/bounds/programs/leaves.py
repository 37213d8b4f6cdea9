"""At most 13: only the leaves of a recursion ask, but every level is counted."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


def vote(question, depth):
    if depth == 0:
        return ask(question)
    return max(vote(question, depth - 1) for _ in range(3))


vote("which?", 2)
