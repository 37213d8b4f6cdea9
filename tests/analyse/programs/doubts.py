import asyncio
import itertools
import json
import os
import sys
import time

from openai import OpenAI

client = OpenAI()


def ask(prompt=""):
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}]).choices[0].message


class Deep:
    def a(self):
        return self.b()

    def b(self):
        return self.c()

    def c(self):
        return self.d()

    def d(self):
        return self.e()

    def e(self):
        reply = ask()
        self.record_usage(reply)
        return reply

    def record_usage(self, reply):
        if self.spent_calls > self.max_calls:
            raise RuntimeError

    def run(self):
        while self.a().tool_calls:  # is: unknown
            pass


def leaves_early_by_the_counter(max_steps=5):
    n = 0
    while n < max_steps:  # is: bounded 5
        if not ask().tool_calls:
            n = max_steps
        n += 1


def deadline_makes_up_for_a_pause(deadline, pause):
    while time.time() < deadline:  # is: unknown
        deadline += pause()
        ask()


def asks_whether_to_go_on(on_error):
    left = 3
    while True:  # is: unknown
        if left == 0:
            if not on_error():
                raise RuntimeError
            left = 3
        left -= 1
        try:
            return ask()
        except Exception:
            pass


def ends_through_a_helper(runner):
    n = 0
    while ask().tool_calls:  # is: unknown
        n += 1
        if n >= runner.max_steps:
            runner.terminate()


def must_shrink(history, previous):
    while (size := len(ask(history).content)) < previous:  # is: unknown
        previous = size


def size_of_an_object(conversation):
    while len(conversation.messages) < 20:  # is: unknown
        conversation.say(ask().content)


def walks_down(node):
    while ask(node.name).content != "here":  # is: unknown
        node = node.children[0]


def switches_models(pool):  # is: unknown
    try:
        return ask()
    except Exception:
        if pool.switch_to_fallback():
            return switches_models(pool)


def converts_and_starts_again(message):  # is: unknown
    if message.type == "voice":
        text = ask(message.content)
        if text.content:
            return converts_and_starts_again(text)


def climbs(agent):  # is: bounded
    ask(agent.name)
    if superior := agent.data.get("superior"):
        climbs(superior)


def reset_just_before_returning():
    failures = 0
    while True:  # is: bounded 4
        try:
            replies = ask().tool_calls
            failures = 0
            return replies[0]
        except Exception:
            failures += 1
            if failures > 3:
                raise


def stops_adding_to_the_list_that_it_walks(steps):
    for step in steps:  # is: unknown
        reply = ask(step)
        if reply.content and len(steps) < 12:
            steps.append(reply.content)


def carries_a_depth_with_each_item(question):
    todo = [(question, 0)]
    while todo:  # is: unknown
        asked, depth = todo.pop()
        if depth >= 3:
            continue
        for line in ask(asked).content.splitlines():
            todo.append((line, depth + 1))


def counts_the_replies_in_its_transcript(messages):
    while sum(each.role == "assistant" for each in messages) < 10:  # is: unknown
        messages.append(ask(messages))
        if not messages[-1].tool_calls:
            return


def has_a_timer_set_its_event(loop, stop):
    loop.call_later(60, stop.set)
    while not stop.is_set():  # is: unknown
        if not ask().tool_calls:
            return


def drafts(text=""):
    while text != "done":  # is: unknown
        text = ask(text).content
        yield text


def takes_ten_drafts():
    return list(itertools.islice(drafts(), 10))


def counts_the_drafts():
    for number, draft in enumerate(drafts()):
        if number >= 10:
            return draft
