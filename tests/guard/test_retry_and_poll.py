import asyncio
import contextlib
import random
import time

import openai
import pytest
from support.agents import ask

from loopfuse.guard import Halted, backoff, guard, poll, raise_if_permanent, retry
from loopfuse.guard import fuse as fuse_module


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only in sleeps, which it lists."""
    sleeps, start = [], time.monotonic()
    monkeypatch.setattr(fuse_module, "sleep", sleeps.append)
    for module in ("fuse", "calls"):
        monkeypatch.setattr(f"loopfuse.guard.{module}.monotonic", lambda: start + sum(sleeps))
    return sleeps


def keep_trying(client, after_failure=lambda fuse, error: None):
    with pytest.raises(Halted) as halt, retry("ask", attempts=4) as fuse:
        while True:
            fuse.step()
            try:
                ask(client)
            except openai.APIError as error:
                after_failure(fuse, error)
    return halt.value


def test_a_retry_backs_off_and_names_the_last_error(provider, client, clock):
    provider.behaviour = "fails"
    halt = keep_trying(client)
    assert str(halt) == "guard 'ask' halted the run: it reached its limit of 4 attempts (last error: HTTP 500)"
    assert (halt.reason, halt.status, halt.record["usage"]["failed_requests"]) == ("steps", "blocked", 4)
    assert all(most / 2 <= slept <= most for slept, most in zip(filter(None, clock), (0.5, 1, 2), strict=True))


def test_a_loop_that_sleeps_already_is_not_slowed_twice(provider, client, clock):
    provider.behaviour = "fails"
    halt = keep_trying(client, lambda fuse, error: (fuse.failed(error), clock.append(5)))
    assert sum(clock) == 20
    assert isinstance(halt.__cause__, openai.InternalServerError)


def test_self_correction_needs_no_backoff_and_is_no_repeat(client, clock):
    assert keep_trying(client).reason == "steps"
    assert not any(clock)


@pytest.mark.parametrize("awaited", [True, False])
def test_backoff_does_not_block_the_event_loop(awaited, provider, aclient, monkeypatch):
    provider.behaviour = "fails"
    monkeypatch.setattr(fuse_module, "backoff", lambda attempt: 30)
    monkeypatch.setattr(fuse_module, "sleep", lambda seconds: pytest.fail("blocked"))

    async def main():
        async with aclient() as client:
            with retry("ask") as fuse:
                while True:
                    await fuse.astep() if awaited else fuse.step()
                    with contextlib.suppress(Exception):
                        await ask(client)
                    asyncio.get_running_loop().call_later(0.1, fuse.interrupt)

    with pytest.raises(Halted, match="interrupted"):
        asyncio.run(main())
    assert len(provider.requests) == 1


def test_backoff_is_capped_and_leaves_a_seeded_program_alone():
    state = random.getstate()
    assert all(4 <= backoff(attempt) <= 8 for attempt in (4, 10, 10**6))
    assert random.getstate() == state


@pytest.mark.parametrize(("behaviour", "permanent"), [("refuses", True), ("fails", False)])
def test_only_an_error_that_cannot_heal_is_raised(behaviour, permanent, provider, client):
    provider.behaviour = behaviour
    with pytest.raises(openai.AuthenticationError) if permanent else contextlib.nullcontext():
        try:
            ask(client)
        except openai.APIStatusError:
            raise_if_permanent()
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("fields", "permanent"),
    [
        ({"code": 429}, False),
        ({"code": 404}, True),
        ({"status_code": 429, "code": "insufficient_quota"}, True),
        ({"response": {"Error": {"Code": "ThrottlingException"}, "ResponseMetadata": {"HTTPStatusCode": 400}}}, False),
        ({"response": {"Error": {"Code": "ValidationException"}, "ResponseMetadata": {"HTTPStatusCode": 400}}}, True),
        ({}, False),
    ],
)
def test_each_sdks_way_of_giving_a_status_is_read(fields, permanent):
    error = type("ClientError", (Exception,), fields)()
    with pytest.raises(type(error)) if permanent else contextlib.nullcontext():
        raise_if_permanent(error)


def test_a_slow_job_is_exempt_from_steps_repeats_and_its_parents_clock(provider, client, monkeypatch):
    provider.behaviour, provider.length = "healthy", 12
    monkeypatch.setenv("LOOPFUSE_MAX_STEPS", "2")
    with guard("agent", seconds=0.5) as agent:
        with poll("wait", seconds=60, cancel=pytest.fail) as fuse:
            while client.batches.retrieve("batch_1").status != "completed":
                fuse.step()
                time.sleep(0.05)
        agent.step()
    assert len(provider.requests) == 13


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_sdks_own_poll_is_stopped_and_its_job_cancelled(provider, client):
    runs = client.beta.threads.runs
    scope = poll("wait", seconds=0.5, cancel=lambda: runs.cancel(fuse.job, thread_id="t"))
    with pytest.raises(Halted) as halt, scope as fuse:
        runs.create_and_poll(thread_id="t", assistant_id="a")
    assert (halt.value.reason, halt.value.record["cancelled"]) == ("time", True)
    assert provider.requests[-1][0] == "/v1/threads/t/runs/run_1/cancel"


@pytest.mark.parametrize("awaited", [True, False])
def test_an_async_cancel_is_sent_before_the_program_ends(awaited, provider, aclient):
    async def main():
        client = aclient()
        scope = poll("wait", seconds=0.05, cancel=lambda: client.batches.cancel("batch_1"))
        if awaited:
            async with scope:
                await asyncio.sleep(60)
        with scope:
            await asyncio.sleep(60)

    with pytest.raises(Halted):
        asyncio.run(main())
    assert [path for path, _ in provider.requests] == ["/v1/batches/batch_1/cancel"]


def test_a_parents_stop_cancels_the_job_too(provider, client):
    scope = poll("wait", seconds=60, cancel=lambda: client.batches.cancel("batch_1"))
    with pytest.raises(Halted, match="interrupted"), guard("agent", steps=5) as agent, scope as fuse:
        agent.interrupt()
        fuse.step()
    assert provider.requests[-1][0].endswith("/cancel")


def test_a_cancel_that_fails_does_not_hide_the_halt(records):
    with pytest.raises(Halted), poll("wait", seconds=0.01, cancel=lambda: 1 / 0) as fuse:
        while True:
            fuse.step()
    assert records()[0]["cancelled"] is False


@pytest.mark.parametrize("asked", [True, False])
def test_anothers_timeout_cancels_the_job_only_on_request(asked, records):
    cancelled = []

    async def wait():
        async with poll("wait", seconds=60, cancel=lambda: cancelled.append(True), cancel_on_error=asked):
            await asyncio.sleep(60)

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(wait(), 0.01))
    assert (bool(cancelled), records()) == (asked, [])
