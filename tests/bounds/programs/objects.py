"""Exactly 15: two agents of one class, with different limits."""

from openai import OpenAI

client = OpenAI(max_retries=0)


def ask(text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content or ""


class Agent:
    def __init__(self, max_steps=12):
        self.max_steps = max_steps

    def run(self, task):
        return self.loop(task)

    def loop(self, task):
        step = 0
        while step < self.max_steps:
            step += 1
            ask(task)


quick = Agent(max_steps=3)
quick.run("a")
Agent().run("b")
