import asyncio
import itertools
import json
import os
import signal
import sys
import time

from openai import OpenAI

client = OpenAI()


def ask(prompt=""):
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}]).choices[0].message


def counts_up():
    n = 0
    while n < 5:  # is: bounded 5
        n += 1
        if not ask().tool_calls:
            return


def counts_down(left=400):
    while left:  # is: bounded 400
        left -= 1
        if not ask().tool_calls:
            return


def tested_after_the_call():
    n = 0
    while True:  # is: bounded 4
        if not ask().tool_calls:
            return
        n = n + 1
        if n > 3:
            raise RuntimeError


def in_finally():
    n = 0
    while n < 3:  # is: bounded 3
        try:
            return ask()
        except Exception:
            continue
        finally:
            n += 1


def through_a_flag():
    n, done = 0, False
    while not done:  # is: bounded 30
        done = not ask().tool_calls
        n += 1
        if n >= 30:
            done = True


def only_once_more():
    retried = False
    while True:  # is: bounded 2
        try:
            return ask()
        except Exception:
            if retried:
                raise
            retried = True


def one_counter_for_each_error():
    slow = broken = 0
    while True:  # is: bounded 6
        try:
            return json.loads(ask().content)
        except ValueError:
            broken += 1
            if broken > 2:
                raise
        except Exception:
            slow += 1
            if slow > 3:
                raise


def errors_in_a_row_within_steps():
    steps = errors = 0
    while steps < 4 and errors < 2:  # is: bounded 8
        try:
            ask()
            steps += 1
            errors = 0
        except Exception:
            errors += 1


def list_length():
    history = []
    while len(history) < 10:  # is: bounded 5
        history += [ask(), "result"]


def deadline(timeout=60):
    began = time.monotonic()
    while ask().tool_calls:  # is: bounded
        elapsed = time.monotonic() - began
        if timeout is not None and elapsed > timeout:
            raise TimeoutError


def summed_sleeps():
    waited = 0
    while client.batches.retrieve("b").status != "completed" and waited < 600:  # is: bounded 61
        time.sleep(10)
        waited += 10


def summed_tokens(budget=100_000):
    used = 0
    while used < budget:  # is: bounded
        reply = client.responses.create(model="m", input="go")
        used += reply.usage.total_tokens


def doubling_delay():
    delay = 1
    while True:  # is: bounded 6
        try:
            return ask()
        except Exception:
            delay *= 2
            if delay > 60:
                raise
            time.sleep(delay)


def equality_in_unit_steps():
    n = 0
    while ask().tool_calls:  # is: bounded 7
        n += 1
        if n == 7:
            break


def enumerated():
    for step in itertools.count(1):  # is: bounded 9
        if not ask().tool_calls or step >= 9:
            return


def drains(questions):
    pending = list(questions)
    while pending:  # is: bounded
        ask(pending.pop())


def slices(text):
    while text:  # is: bounded
        ask(text[:100])
        text = text[100:]


def each_call_counted():
    used = 0
    while used < 20:  # is: bounded
        calls = ask().tool_calls
        if not calls:
            return
        for call in calls:
            used += 1


class Spent(Exception):
    pass


class Budget:
    def __init__(self, most=12):
        self.most = most
        self.used = 0

    def charge(self):
        self.used += 1
        if self.used > self.most:
            raise Spent

    @property
    def is_over(self):
        return self.used >= self.most


def helper_raises():
    budget = Budget()
    while True:  # is: bounded 12
        budget.charge()
        try:
            return ask()
        except ValueError:
            pass


def property_says():
    budget = Budget()
    while not budget.is_over:  # is: bounded 12
        budget.used += 1
        ask()


def bump(count, most):
    if count >= most:
        raise Spent
    return count + 1, 0.5


def helper_hands_the_count_back():
    count = 0
    while True:  # is: bounded
        try:
            return ask()
        except Exception:
            count, delay = bump(count, 4)


class Agent:
    max_steps = 8

    def __init__(self):
        self.steps = 0
        self.state = "running"

    def step(self):
        self.steps += 1
        if not ask().tool_calls or self.steps >= self.max_steps:
            self.state = "finished"

    def run(self):
        while self.state != "finished":  # is: bounded 8
            self.step()


def in_a_dict():
    state = {"turns": 0}
    while state["turns"] < 3:  # is: bounded
        state["turns"] += 1
        ask()


async def under_a_timeout():
    async with asyncio.timeout(30):
        while ask().tool_calls:  # is: bounded
            await asyncio.sleep(0)


async def always_awaited_with_a_timeout():
    while ask().tool_calls:  # is: bounded
        await asyncio.sleep(0)


async def caller():
    await asyncio.wait_for(always_awaited_with_a_timeout(), timeout=5)


def retrying(times=3):
    def decorate(function):
        def wrapper(*args):
            failures = 0
            while True:  # is: bounded 3
                try:
                    return function(*args)
                except Exception:
                    failures += 1
                    if failures >= times:
                        raise

        return wrapper

    return decorate


@retrying()  # is: bounded 3
def decorated():
    return ask()


def binary_search(low, high):
    while low < high:  # is: unknown
        middle = (low + high) // 2
        if ask(middle).content == "yes":
            high = middle
        else:
            low = middle + 1


def unseen_budget(budget):
    while not budget.exhausted():  # is: unknown
        ask()


def a_bounded_range():
    for _ in range(2, 12, 2):  # is: bounded 5
        ask()


def usage_if_reported():
    used = 0
    while used < 200_000:  # is: bounded
        reply = client.responses.create(model="m", input="go")
        if hasattr(reply, "usage") and reply.usage is not None:
            used += reply.usage.total_tokens


class Stages:
    def save(self):
        print("saved")

    def draft(self):
        ask()
        self.stage = "review"
        self.save()

    def step(self):
        if self.stage == "draft":
            self.draft()
        else:
            self.stage = "done"

    def run(self):
        while self.stage != "done":  # is: bounded 1
            self.step()


def tools_withdrawn():
    n = 0
    while True:  # is: unknown
        n += 1
        reply = client.chat.completions.create(model="m", tool_choice="auto" if n < 10 else "none")
        if not reply.choices[0].message.tool_calls:
            return


def tools_dropped(tools):
    n = 0
    while True:  # is: unknown
        n += 1
        if n > 10:
            tools = None
        if not client.chat.completions.create(model="m", tools=tools).choices[0].message.tool_calls:
            return


def tries_each_backend(backend, choose):
    tried = set()
    while backend:  # is: unknown
        try:
            return ask(backend)
        except Exception:
            tried.add(backend)
            backend = choose(tried)


class Iterations:
    def next(self, max_iterations=10):
        number = len(self.done) + 1
        if number > max_iterations:
            raise Spent
        self.done.append(reply := ask())
        return reply


def counted_by_the_runner(runner: Iterations):
    while runner.next().tool_calls:  # is: bounded
        pass


def numbered(done, max_iterations=10):
    meta = Meta(iteration=len(done) + 1)
    if meta.iteration > max_iterations:
        raise Spent
    done.append(reply := ask())
    return reply


def counted_in_a_record():
    done = []
    while numbered(done).tool_calls:  # is: bounded
        pass


def only_failures_counted():
    scores, tries = None, 0
    while scores is None and tries < 5:  # is: bounded 5
        try:
            scores = json.loads(ask().content)
        except Exception:
            tries += 1


def limited_where_the_same_comparison_is_made_twice():
    n = 0
    while True:  # is: bounded
        reply = ask()
        n += 1
        if reply.status == "cut" and n >= 5:
            raise RuntimeError
        if reply.status != "cut":
            return


def sets_its_own_event(stop):
    n = 0
    while not stop.is_set():  # is: bounded
        if not ask().tool_calls:
            return
        n += 1
        if n >= 20:
            stop.set()


def replans_twice(plan):
    position = replans = 0
    while position < len(plan):  # is: bounded
        if ask(plan[position]).refusal:
            replans += 1
            if replans > 2:
                raise RuntimeError
            plan, position = ask().content.splitlines(), 0
            continue
        position += 1


def insist(n):
    if n > 10:
        raise RuntimeError


def checked_by_a_helper_with_plain_names():
    n = 0
    while ask().tool_calls:  # is: bounded
        n += 1
        insist(n)


def under_an_alarm():
    signal.alarm(300)
    while ask().tool_calls:  # is: bounded
        pass
