"""The fixes of the warnings and notes, run on the real SDKs against a provider on loopback."""

import json
import sys
import time
from typing import NamedTuple

import pytest
from support.cli import findings, loopfuse, run, write
from support.provider import Provider

HEAD = """\
import time

import openai
from tenacity import retry, stop_after_attempt, wait_fixed

client = openai.OpenAI(max_retries=0)
messages = [{"role": "user", "content": "Begin"}]


def ask(**options):
    return client.chat.completions.create(model="gpt-4o", messages=messages, **options).choices[0].message


"""
TOOL_LOOP = """\
for _ in range({passes}):
    reply = client.chat.completions.create(model="gpt-4o", messages=messages{options}).choices[0].message
    if not reply.tool_calls:
        break
    messages += [reply, {{"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": {result}}}]
{ending}print(reply.content)
"""
OWN_ERROR = "else:\n    raise TimeoutError\n"
RETRY = """\
for attempt in range(8):
    try:
        print(ask().role)
        break
    except openai.APIError:
        pass
else:
    raise TimeoutError
"""


class Outcome(NamedTuple):
    status: int
    printed: str
    paths: list
    reasons: list


def tool_loop(passes, options="", result="str(len(messages))", ending=OWN_ERROR):
    return TOOL_LOOP.format(passes=passes, options=options, result=result, ending=ending)


def outcome(folder, behaviour, stdin=None, **env):
    records = folder / "records.jsonl"
    records.write_text("")
    with Provider(behaviour) as provider:
        env = {**provider.env, "LOOPFUSE_RECORDS": str(records), **env}
        done = run(folder, sys.executable, "main.py", stdin=stdin, env=env)
    reasons = [json.loads(line)["reason"] for line in records.read_text().splitlines()]
    return Outcome(done.returncode, done.stdout, [path for path, _ in provider.requests], reasons)


def fix(folder, rule, program, *flags, stdin=None):
    """Fix a program that draws just this rule, and show that a healthy run of it is as it was."""
    write(folder, {"main.py": HEAD + program})
    flags = ("--extend-select", rule, *flags)
    assert [found["rule"] for found in findings(folder, *flags[:2])] == [rule]
    before = outcome(folder, "healthy", stdin)
    assert before.status == 0
    done = loopfuse(folder, "fix", "--fail-on", "note", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    assert outcome(folder, "healthy", stdin) == before


@pytest.mark.slow
def test_a_chat_gets_its_budget_for_each_request(tmp_path):
    inner = "".join(f"    {line}\n" for line in tool_loop(500).splitlines())
    chat = f"while question := input():\n    messages = [{{'role': 'user', 'content': question}}]\n{inner}"
    questions = "Why?\n" * 8 + "\n"
    fix(tmp_path, "missing-budget", chat, stdin=questions)
    assert outcome(tmp_path, "healthy", questions, LOOPFUSE_MAX_TOKENS="5000").status == 0
    runaway = outcome(tmp_path, "wanders", questions, LOOPFUSE_MAX_TOKENS="5000")
    assert (runaway.status, runaway.reasons) == (1, ["tokens"])
    assert len(runaway.paths) <= 6


def test_running_out_raises_only_after_an_unsafe_fix(tmp_path):
    write(tmp_path, {"main.py": HEAD + tool_loop(4, ending="")})
    loopfuse(tmp_path, "fix")
    assert outcome(tmp_path, "wanders").status == 0
    fix(tmp_path, "silent-exhaustion", tool_loop(4, ending=""), "--unsafe")
    assert outcome(tmp_path, "wanders") == (1, "", ["/v1/chat/completions"] * 4, ["steps"])


@pytest.mark.slow
def test_a_retry_lets_a_bad_key_out_and_waits_out_an_outage(tmp_path):
    fix(tmp_path, "retry-storm", RETRY)
    refused = outcome(tmp_path, "refuses")
    assert (refused.status, len(refused.paths)) == (1, 1)

    arrivals = []

    def recovers(body):
        arrivals.append(time.monotonic())
        return "fails" if len(arrivals) == 1 else "healthy"

    assert outcome(tmp_path, recovers).printed == "assistant\n"
    assert arrivals[1] - arrivals[0] >= 0.25


@pytest.mark.slow
def test_a_decorator_lets_a_bad_key_out(tmp_path):
    program = "@retry(stop=stop_after_attempt(8), wait=wait_fixed(0.01))\ndef work():\n    return ask()\n\n\nwork()\n"
    fix(tmp_path, "retry-storm", program)
    assert len(outcome(tmp_path, "refuses").paths) == 1
    assert len(outcome(tmp_path, "fails").paths) == 8


@pytest.mark.slow
def test_nested_retries_share_one_cap(tmp_path):
    layer = "@retry(stop=stop_after_attempt(4), wait=wait_fixed(0.01))\ndef {}():\n    return {}()\n\n\n"
    program = layer.format("inner", "ask") + layer.format("outer", "inner") + "outer()\n"
    fix(tmp_path, "retry-storm", program)
    storm = outcome(tmp_path, "fails")
    assert (storm.status, len(storm.paths), storm.reasons) == (1, 6, ["requests"])


COUNTED_WAIT = """\
batch = client.batches.create(input_file_id="file", endpoint="/v1/responses", completion_window="24h")
for _ in range(5):
    if client.batches.retrieve(batch.id).status == "completed":
        break
    time.sleep(0.01)
else:
    raise TimeoutError
"""
TIMED_WAIT = """\
import asyncio

jobs = openai.AsyncOpenAI()


async def wait(batch_id):
    while (await jobs.batches.retrieve(batch_id)).status != "completed":
        await asyncio.sleep(0.02)


async def main():
    batch = await jobs.batches.create(input_file_id="file", endpoint="/v1/responses", completion_window="24h")
    await asyncio.wait_for(wait(batch.id), 2)


asyncio.run(main())
"""


@pytest.mark.parametrize(
    "program", [COUNTED_WAIT, pytest.param(TIMED_WAIT, marks=pytest.mark.slow)], ids=["count", "timeout"]
)
def test_giving_up_cancels_the_job(tmp_path, program):
    fix(tmp_path, "orphaned-job", program, "--unsafe")
    stuck = outcome(tmp_path, "wanders")
    assert (stuck.status, stuck.paths[-1]) == (1, "/v1/batches/batch_1/cancel")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "program"),
    [
        ("history-resend", tool_loop(10)),
        ("reasoning-in-loop", tool_loop(10, options=", reasoning_effort='high'")),
        ("vision-in-loop", tool_loop(10, result="[{'type': 'image_url', 'image_url': {'url': 'data:,'}}]")),
    ],
)
def test_a_note_on_cost_gets_a_token_limit(tmp_path, rule, program):
    fix(tmp_path, rule, program)
    runaway = outcome(tmp_path, "wanders", LOOPFUSE_MAX_TOKENS="4000")
    assert (runaway.status, runaway.reasons) == (1, ["tokens"])
    assert len(runaway.paths) <= 5


@pytest.mark.slow
def test_a_repeated_action_stops(tmp_path):
    mailer = "import smtplib\n\n\ndef mail(text):\n    if not text:\n        smtplib.SMTP().sendmail('', '', text)\n"
    fix(tmp_path, "repeated-side-effect", mailer + tool_loop(10, result="str(mail('Hello'))"))
    runaway = outcome(tmp_path, "repeats")
    assert (runaway.status, runaway.reasons) == (1, ["repeated-action"])


def test_an_error_shows_what_makes_it_costly_and_draws_no_warning(tmp_path):
    program = tool_loop(0, ", reasoning_effort='high'", "[{'type': 'image_url'}]", "")
    write(tmp_path, {"main.py": HEAD + program.replace("for _ in range(0)", "while True")})
    (found,) = findings(tmp_path, "--extend-select", "history-resend,vision-in-loop")
    said = " ".join(note["message"] for note in found["related"])
    assert found["rule"] == "unbounded-loop"
    assert all(words in said for words in ("`messages` grows", "sends an image", "`high` effort"))

    loopfuse(tmp_path, "fix", "--select", "unbounded-loop")
    assert findings(tmp_path, "--extend-select", "history-resend,vision-in-loop") == []
