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


def only_printed():
    n = 0
    while ask().tool_calls:  # is: unbounded agent
        n += 1
        print(n)


def only_warns(budget=10):
    n = 0
    while ask().tool_calls:  # is: unbounded agent
        n += 1
        if n > budget:
            print("over budget")


def stop_flag(stop):
    while not stop.is_set():  # is: unbounded agent
        if not ask().tool_calls:
            return


def inner_cap():
    while True:  # is: unbounded agent
        tries = 0
        while tries < 3:  # is: bounded 3
            tries += 1
            reply = ask()
        if not reply.tool_calls:
            return


def refilled(goal):
    tasks = [goal]
    while tasks:  # is: unbounded agent
        tasks.extend(json.loads(ask(tasks.pop()).content))


def refilled_for(tasks):
    for task in tasks:  # is: unbounded agent
        tasks.append(ask(task).content)


def put_back(items):
    while items:  # is: unbounded
        item = items.pop()
        try:
            ask(item)
        except Exception:
            items.append(item)


def score_threshold():
    score = 0
    while score < 8:  # is: unbounded
        score = int(ask().content)


def until_tests_pass(run_tests):
    while errors := run_tests():  # is: unbounded agent
        ask(errors)


def only_errors_are_counted():
    errors = 0
    while True:  # is: unbounded agent
        try:
            if not ask().tool_calls:
                return
            errors = 0
        except Exception:
            errors += 1
            if errors > 3:
                raise


def skips():
    n = 0
    while n < 3:  # is: unbounded leaky
        if not ask().content:
            continue
        n += 1


def skips_the_test():
    n = 0
    while True:  # is: unbounded leaky
        n += 1
        try:
            return ask()
        except TimeoutError:
            continue
        except Exception:
            if n > 3:
                raise


def counted_inside_the_try():
    n = 0
    while n < 3:  # is: unbounded leaky
        try:
            ask()
            n += 1
        except Exception:
            pass


def jumps():
    n = 0
    while n != 5:  # is: unbounded leaky
        n += 2
        ask()


def set_in_the_loop():
    while True:  # is: unbounded leaky
        attempts = 0
        try:
            return ask()
        except Exception:
            attempts += 1
            if attempts > 3:
                raise


def deadline_renewed():
    began = time.time()
    while time.time() - began < 60:  # is: unbounded leaky
        if ask().tool_calls:
            began = time.time()


def breaks_only_the_inner_loop():
    calls = 0
    while True:  # is: unbounded
        reply = ask()
        if not reply.tool_calls:
            return
        for call in reply.tool_calls:
            calls += 1
            if calls > 10:
                break


def raises_into_its_own_handler():
    n = 0
    while True:  # is: unbounded leaky
        try:
            n += 1
            if n > 5:
                raise RuntimeError("too many")
            if not ask().tool_calls:
                return
        except Exception:
            pass


class Compacting:
    def __init__(self):
        self.turns = 0

    def compact(self):
        self.turns = 0

    def run(self):
        while self.turns < 20:  # is: unbounded leaky
            self.turns += 1
            if ask().content == "long":
                self.compact()


class Restarted:
    def run(self):
        for _ in range(5):  # is: bounded 5
            if ask().content:
                return True
        return False


def supervisor():
    while not Restarted().run():  # is: unbounded
        pass


def trimmed_history():
    history = []
    while len(history) < 50:  # is: unbounded leaky
        history.append(ask())
        history = history[-10:]


def capped_backoff():
    delay = 1
    while True:  # is: unbounded retry
        try:
            return ask()
        except Exception:
            time.sleep(delay)
            delay = min(delay * 2, 60)


def endless():
    for _ in itertools.count():  # is: unbounded agent
        if not ask().tool_calls:
            return


def polls():
    while client.batches.retrieve("b").status != "completed":  # is: unbounded poll
        time.sleep(60)


def forever(function):
    def wrapper():
        while True:  # is: unbounded retry
            try:
                return function()
            except Exception:
                time.sleep(1)

    return wrapper


@forever
def decorated():
    return ask()


class Window:
    def trim(self):
        while self.tokens > 1000:
            self.drop_oldest()

    def run(self):
        while True:  # is: unbounded agent
            self.trim()
            reply = ask()
            self.tokens += reply.size
            if not reply.tool_calls:
                return


class Planner:
    def replan(self):
        self.graph.update(json.loads(ask().content))
        self.sort()

    def sort(self):
        for name in self.order():
            self.todo.append(name)

    def run(self):
        while self.todo:  # is: unbounded agent
            if ask(self.todo.pop()).content == "replan":
                self.replan()


def keep_trying(create, **arguments):
    while True:  # is: unbounded retry
        try:
            return create(**arguments)
        except Exception:
            time.sleep(1)


keep_trying(client.responses.create, model="m")


def gives_the_step_back():
    step = 0
    while step < 10:  # is: unbounded leaky
        step += 1
        if not ask().content:
            step -= 1


def wraps_round(models):
    position = 0
    while position < len(models):  # is: unbounded retry
        try:
            return ask(models[position])
        except Exception:
            position = (position + 1) % len(models)


def clamped_below_its_limit():
    delay = 1
    while ask().tool_calls:  # is: unbounded agent
        delay = min(delay * 2, 30)
        if delay > 60:
            raise TimeoutError


def collects_distinct_answers():
    found = set()
    while len(found) < 20:  # is: unbounded leaky
        found.add(ask().content)


def puts_failed_work_back(tasks):
    while tasks:  # is: unbounded agent
        task = tasks.pop(0)
        if ask(task).refusal:
            tasks.append(task)


def alarm_set_on_every_pass():
    while ask().tool_calls:  # is: unbounded agent
        signal.alarm(300)


class ToolRequested(Exception):
    pass


def raises_for_a_tool():
    if ask().tool_calls:
        raise ToolRequested


def steps_by_exception():
    while True:  # is: unbounded agent
        try:
            return raises_for_a_tool()
        except ToolRequested:
            pass


def endless_delays(delay=1):
    while True:
        yield delay
        delay = min(delay * 2, 60)


def retries_for_each_delay():
    for delay in endless_delays():  # is: unbounded retry
        try:
            return ask()
        except Exception:
            time.sleep(delay)
