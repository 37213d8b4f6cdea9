"""Exactly 14: comprehensions and a thread pool over lists that the code shows."""

from concurrent.futures import ThreadPoolExecutor

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


TONES = ("dry", "warm", "plain")


def drafts(topics):
    return [ask(f"{topic} {tone}") for topic in topics for tone in TONES]


drafts(["tax", "rent", "food"])
with ThreadPoolExecutor(2) as pool:
    list(pool.map(ask, ["a", "b", "c", "d"]))
    pool.submit(ask, "e").result()
