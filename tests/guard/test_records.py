"""The halt record, and `loopfuse halts`."""

import asyncio
import contextlib
import json
import os
from pathlib import Path

import pytest
from support.agents import Chat
from support.cli import loopfuse

from loopfuse.guard import Halted, Price, guard

FIRST_FORMAT = Path(__file__).with_name("halts-version-1.jsonl")


def halt_with(keep=None, **options):
    with pytest.raises(Halted) as halt, guard("run", steps=1, **options) as fuse:
        fuse.keep(keep)
        while True:
            fuse.step()
    return halt.value


def test_no_prompt_key_or_argument_is_written_by_default(provider, client, records, caplog):
    provider.behaviour = lambda body: {"query": "SECRET"}
    with pytest.raises(Halted) as halt, guard("run", tokens=2000) as fuse:
        fuse.keep("SECRET", note="SECRET")
        chat = Chat(client.with_options(api_key="SECRET"), "SECRET")
        while True:
            chat.turn()
            fuse.failed(ValueError("SECRET"))
    logged = [vars(record) for record in caplog.records if record.name == "loopfuse"]
    assert [action["name"] for action in records()[0]["actions"]] == ["search", "search"]
    assert logged[-1]["loopfuse"] == records()[0]
    assert "SECRET" not in f"{records()} {logged} {halt.value!r}"


@pytest.mark.parametrize(
    ("kept", "verify", "status"),
    [("42", str.isdigit, "complete"), ("?", str.isdigit, "partial"), ("?", int, "partial"), (None, repr, "partial")],
)
def test_a_run_is_complete_only_if_its_result_passes_the_check(kept, verify, status):
    assert halt_with(kept, verify=verify).status == status


@pytest.mark.parametrize("path", ["/dev/full", "no/such/folder/halts.jsonl", "."])
def test_a_record_that_cannot_be_written_does_not_hide_the_halt(path, monkeypatch, tmp_path, caplog):
    if path == "/dev/full" and not os.path.exists(path):
        pytest.skip("no full device here")
    monkeypatch.setenv("LOOPFUSE_RECORDS", str(tmp_path / path))
    assert halt_with().reason == "steps"
    assert "cannot write the halt record" in caplog.text


def test_a_failing_callback_and_awkward_content_do_not_hide_the_halt(records):
    halt_with({("a", "tuple"): object}, record_content=True, on_halt=lambda halt: 1 / 0)
    assert "tuple" in records()[0]["result"]


def test_an_async_callback_is_awaited():
    told = []

    async def escalate(halt):
        await asyncio.sleep(0)
        told.append(halt)

    assert told == [halt_with(on_halt=escalate)]


def test_halts_sums_up_without_counting_a_nested_run_twice(client, tmp_path):
    with pytest.raises(Halted), guard("boss", steps=5, prices={"gpt-4o-mini": Price(1000, 1000)}) as fuse:
        while True:
            fuse.step()
            with contextlib.suppress(Halted):
                Chat(client).finish(guard("work\x1b[2J", steps=3, throttle=0))
    summary = json.loads(loopfuse(tmp_path, "halts", "--format", "json", "halts.jsonl").stdout)
    assert (summary["halts"], summary["total"]["tokens"], summary["total"]["usd"]) == (2, 3000, 3)
    assert [(row["model"], row["input_tokens"]) for row in summary["models"]] == [("gpt-4o-mini", 2700)]
    shown = loopfuse(tmp_path, "halts", "halts.jsonl").stdout
    assert "Spend: 3 requests, 3,000 tokens, $3.00" in shown
    assert "work\\x1b[2J  steps" in shown


def test_a_cut_off_line_loses_neither_earlier_nor_later_records(tmp_path):
    stored = FIRST_FORMAT.read_bytes()
    (tmp_path / "halts.jsonl").write_bytes(stored + stored[:90])
    assert loopfuse(tmp_path, "halts", "halts.jsonl").stdout.startswith("3 halts")
    halt_with()
    done = loopfuse(tmp_path, "halts", "halts.jsonl")
    assert (done.returncode, done.stdout[:7]) == (0, "4 halts")
    assert "skipped 1 line, from line 4" in done.stderr


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (b"", 0, "No halts"),
        (b"\xff\n[]\n7", 2, "no halt record"),
        (b'{"version": 2}', 2, "newer"),
        (None, 2, "No such"),
    ],
)
def test_a_file_with_no_records(content, status, message, tmp_path):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    done = loopfuse(tmp_path, "halts", "file")
    assert done.returncode == status
    assert message in done.stdout + done.stderr
