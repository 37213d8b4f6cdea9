"""Exactly 24: tenacity round the SDK, in a loop."""

import contextlib

from openai import OpenAI
from tenacity import RetryError, retry, stop_after_attempt

client = OpenAI()


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


@retry(stop=stop_after_attempt(4))
def count(text):
    return int(ask(text))


for flock in ("sheep", "goats"):
    with contextlib.suppress(RetryError):
        count(flock)
