import queue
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


def chat():
    while (line := input("> ")) != "quit":  # is: paced
        ask(line)


def next_line():
    return input("> ").strip()


def chat_through_a_helper():
    while True:  # is: paced
        if ask(next_line()).content == "bye":
            return


def approval_on_some_paths():
    while True:  # is: unbounded agent
        reply = ask()
        if not reply.tool_calls:
            return
        if reply.tool_calls[0].name == "delete" and input("ok? ") != "y":
            return


def reads_unless_a_tool_ran():
    read = True
    while True:  # is: unbounded agent
        if read:
            line = input()
        read = not ask(line).tool_calls


def first_message_given(line):
    while True:  # is: paced
        if line is None:
            line = input()
        ask(line)
        line = None


def worker(jobs: queue.Queue):
    while True:  # is: paced
        try:
            ask(jobs.get(timeout=1))
        except Exception:
            continue


async def socket(websocket):
    while True:  # is: paced
        ask(await websocket.receive_text())


async def in_an_executor():
    while True:  # is: paced
        ask(await asyncio.get_running_loop().run_in_executor(None, lambda: input().strip()))


def hourly():
    while True:  # is: paced
        try:
            print(ask("the news"))
        except Exception:
            pass
        time.sleep(3600)


def talks_to_itself():
    history = []
    while True:  # is: unbounded agent
        history.append(ask(history))
        time.sleep(1)


def claims_work(store):
    while True:  # is: paced
        task = store.claim_next()
        if task is None:
            time.sleep(1)
            continue
        ask(task)


def rows(cursor):
    while row := cursor.fetchone():  # is: paced
        ask(row)


def yields_alone():
    while True:  # is: unbounded agent
        reply = ask()
        yield reply
        if not reply.tool_calls:
            return


def on_demand():
    while True:  # is: paced
        yield ask("another")


def drains_a_stream():
    stream = client.chat.completions.create(model="m", messages=[], stream=True)
    while next(stream, None):  # is: none
        pass


def pages():
    while client.vector_stores.files.list("v").has_more:  # is: none
        pass


def idles_between_runs(inbox: queue.Queue):
    idle = True
    while True:  # is: unbounded poll
        if idle:
            run = client.beta.threads.runs.create(thread_id=inbox.get())
            idle = False
        elif client.beta.threads.runs.retrieve(run.id).status == "completed":
            idle = True
        time.sleep(1)


def yields_while_there_are_results(conversation, turn):
    while turn is not None:  # is: unbounded agent
        yield ask(turn)
        turn, results = None, []
        for part in conversation.last():
            results.append(part)
        if results:
            turn = Turn(results)


class Dispatcher:
    def woken(self):
        while self.running:  # is: paced
            self.wake_event.wait(timeout=30)
            self.wake_event.clear()
            ask()

    def between_checks(self):
        while not self.stop.wait(60):  # is: paced
            ask()

    def merely_pausable(self):
        while True:  # is: unbounded agent
            self.pause_event.wait()
            if not ask().tool_calls:
                return


def session_after_session(max_sessions=None):
    n = 0
    while max_sessions is None or n < max_sessions:  # is: unbounded sentinel
        n += 1
        ask()
        time.sleep(1)


def take_a_turn(conversation):
    conversation.append(ask(conversation))
    return conversation[-1]


def yields_turns_that_a_helper_remembers(conversation):
    while True:  # is: unbounded agent
        yield take_a_turn(conversation)


def steps_through_a_helper_that_remembers(log):
    while take_a_turn(log).content is None:  # is: unbounded agent
        pass


def chat_through_a_callback(human_response_function):
    while ask(human_response_function()).tool_calls:  # is: paced
        pass
