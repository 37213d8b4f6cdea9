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


def on_failure():  # is: unbounded recursion
    try:
        return ask()
    except Exception:
        return on_failure()


def with_a_depth(depth=0):  # is: bounded 4
    if ask().tool_calls and depth < 3:
        return with_a_depth(depth + 1)


def counting_down(left=2):  # is: bounded 3
    try:
        return ask()
    except Exception:
        if left == 0:
            raise
        return counting_down(left=left - 1)


def never_passed_on(depth=0):  # is: unbounded
    if ask().tool_calls and depth < 3:
        return never_passed_on()


def depth_switched_off(depth=0, max_depth=None):  # is: unbounded sentinel
    if max_depth is not None and depth >= max_depth:
        return
    if ask().tool_calls:
        depth_switched_off(depth + 1, max_depth)


def flips_a_flag(again=True):  # is: bounded 2
    if not ask().content and again:
        return flips_a_flag(again=False)


def walks_a_tree(node):  # is: bounded
    ask(node.text)
    for child in node.children:
        walks_a_tree(child)


def halves(text):  # is: bounded
    try:
        return ask(text)
    except Exception:
        return halves(text[: len(text) // 2])


def splits_by_the_model(task):  # is: unbounded recursion
    for subtask in json.loads(ask(task).content):
        splits_by_the_model(subtask)


def falls_back(model):  # is: unknown
    try:
        return ask(model)
    except Exception:
        if model != os.environ["FALLBACK"]:
            return falls_back(os.environ["FALLBACK"])


def plan(job):  # is: unbounded recursion
    reply = ask(job)
    return delegate(reply.content) if reply.tool_calls else reply


def delegate(job):
    return plan(job)


def menu():  # is: paced
    if ask(input()).content != "bye":
        menu()


class Agent:
    def __init__(self):
        self.turns = 0

    def counted(self):  # is: bounded
        self.turns += 1
        if self.turns < 5 and ask().tool_calls:
            self.counted()

    def spawns(self, job):  # is: unbounded recursion
        reply = ask(job)
        if reply.tool_calls:
            Agent().spawns(reply.content)


class Wrapper:
    def __init__(self, inner: "Wrapper"):
        self.inner = inner

    def reply(self):  # is: none
        if ask().content:
            return self.inner.reply()


def subagent(job):  # is: unbounded recursion
    reply = ask(job)
    for call in reply.tool_calls:
        TOOLS[call.name](call.arguments)


TOOLS = {"print": print, "task": subagent}


def counted_in_a_conditional(depth=0):  # is: bounded 3
    reply = ask()
    return counted_in_a_conditional(depth + 1) if reply.tool_calls and depth < 2 else reply


def continues_a_long_reply(text=""):  # is: unbounded recursion
    reply = ask(text)
    if len(reply.content) >= 4000:
        return continues_a_long_reply(reply.content)


def keeps_the_same_window(messages):  # is: unbounded recursion
    try:
        return ask(messages)
    except Exception:
        return keeps_the_same_window(messages[-10:])


def forgets_the_depth_in_a_comprehension(question, depth=0):  # is: unbounded
    if depth >= 3:
        return []
    return [forgets_the_depth_in_a_comprehension(line) for line in ask(question).content.splitlines()]


class Colleague:
    def __init__(self, team: dict[str, "Colleague"]):
        self.team = team

    def passes_on(self, task):  # is: unbounded recursion
        who = ask(task).content
        return self.team[who].passes_on(task) if who in self.team else who

    def passes_on_to_someone_new(self, task, asked=frozenset()):  # is: unknown
        who = ask(task).content
        if who in self.team and who not in asked:
            return self.team[who].passes_on_to_someone_new(task, asked | {who})
        return who


def keeps_its_path_in_a_tuple(task, path=()):  # is: bounded
    if len(path) > 4:
        return task
    reply = ask(task)
    return keeps_its_path_in_a_tuple(reply.content, (*path, task)) if reply.tool_calls else reply
