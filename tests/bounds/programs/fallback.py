"""Exactly 9: every try fails, and its handler asks another vendor."""

from anthropic import Anthropic
from openai import OpenAI

first, second = OpenAI(max_retries=0), Anthropic(max_retries=0)
messages = [{"role": "user", "content": "A number?"}]


def number():
    for _ in range(4):
        try:
            return int(first.chat.completions.create(model="gpt-4o", messages=messages).choices[0].message.content)
        except TypeError:
            second.messages.create(model="claude-haiku-4-5", max_tokens=10, messages=messages)
    return second.messages.create(model="claude-haiku-4-5", max_tokens=10, messages=messages)


number()
