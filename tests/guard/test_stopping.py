"""The stop cannot be swallowed, reset or restarted, and it reaches work that hangs."""

import asyncio
import contextlib
import sys
import threading

import pytest
from support.agents import Chat, ask

from loopfuse.guard import Halted, Stop, guard, retry


def test_a_bare_except_round_the_step_still_stops():
    tracer = sys.gettrace()
    with pytest.raises(Halted), guard("run", steps=3) as fuse:
        while True:
            try:
                fuse.step()
            except:  # noqa: E722
                continue
    assert sys.gettrace() is tracer


def test_the_escape_skips_no_clean_up():
    lock, cleaned = threading.Lock(), []
    with pytest.raises(Halted), guard("run", steps=3) as fuse:
        try:
            for _ in range(100):
                try:
                    with lock:
                        fuse.step()
                except BaseException as error:
                    cleaned.append(error)
        finally:
            cleaned.append("finally")
    assert (len(cleaned) < 10, cleaned[-1], lock.locked()) == (True, "finally", False)


def test_a_helper_that_retries_on_base_exception_still_stops(provider, client):
    def stubborn():
        while True:
            try:
                with contextlib.suppress(ValueError):
                    ask(client)
            except BaseException:
                pass

    with pytest.raises(Halted), guard("run", tokens=2000):
        stubborn()
    assert len(provider.requests) == 2


def test_a_coroutine_that_swallows_everything_still_stops(provider, aclient):
    async def main():
        async with aclient() as client:
            with guard("run", tokens=2000):
                while True:
                    with contextlib.suppress(BaseException):
                        await ask(client)

    with pytest.raises(Halted):
        asyncio.run(main())
    assert len(provider.requests) == 2


def test_a_swallowed_stop_does_not_end_like_a_success():
    with pytest.raises(Halted), guard("run", steps=1) as fuse:
        fuse.step()
        with contextlib.suppress(Stop):
            fuse.step()
        fuse.renew()


def test_ctrl_c_is_not_replaced(records):
    with pytest.raises(KeyboardInterrupt), guard("run", steps=1) as fuse:
        try:
            fuse.step()
            fuse.step()
        finally:
            raise KeyboardInterrupt
    assert len(records()) == 1


def test_clean_up_requests_go_out_after_a_stop(provider, client):
    with pytest.raises(Halted), guard("run", tokens=1000):
        try:
            ask(client)
            ask(client)
        finally:
            client.batches.cancel("batch_1")
    assert [path for path, _ in provider.requests] == ["/v1/chat/completions", "/v1/batches/batch_1/cancel"]


@pytest.mark.parametrize("steps_by_hand", [True, False])
@pytest.mark.parametrize("supervisor", [guard("boss", steps=50), retry("boss"), guard("boss", tokens=10**6)])
def test_a_supervisor_cannot_restart_a_halted_child(supervisor, steps_by_hand, provider, client, records):
    with pytest.raises(Halted), supervisor as fuse:
        while True:
            if steps_by_hand:
                fuse.step()
            with contextlib.suppress(Exception):
                Chat(client).finish(guard("work", steps=3, throttle=0))
    assert len(provider.requests) == 3
    assert [(r["guard"], r["reason"]) for r in records()] == [("work", "steps"), ("boss", "child-halted")]


def test_a_parent_may_tolerate_some_halts(provider, client):
    with pytest.raises(Halted), guard("batch", steps=50, tolerate=2) as fuse:
        while True:
            fuse.step()
            with contextlib.suppress(Halted):
                Chat(client).finish(guard("work", steps=2, throttle=0))
    assert len(provider.requests) == 6


def test_a_parents_stop_passes_the_edge_of_its_child(provider, client):
    with pytest.raises(Halted) as halt, guard("outer", tokens=3000), contextlib.suppress(Exception):
        Chat(client).finish(guard("inner", steps=50))
    assert (halt.value.record["guard"], len(provider.requests)) == ("outer", 3)


def test_a_nested_loop_is_one_step_to_its_parent(provider, client):
    provider.behaviour, provider.length = "healthy", 5
    with pytest.raises(Halted, match="2 steps"), guard("outer", steps=2, throttle=0):
        while True:
            Chat(client).finish(guard("inner", steps=50))
    assert len(provider.requests) == 12


@pytest.mark.parametrize("behaviour", ["hangs", "trickles"])
def test_a_deadline_cuts_a_request_past_the_sdks_retries(behaviour, provider, client):
    provider.behaviour = behaviour
    with pytest.raises(Halted, match="seconds"), guard("run", seconds=0.5):
        ask(client.with_options(max_retries=5))
    assert len(provider.requests) <= 1


def test_a_deadline_cuts_a_stream_that_stalls(provider, client):
    provider.gate = threading.Event()
    with pytest.raises(Halted, match="seconds"), guard("run", seconds=0.3):
        list(ask(client, stream=True))


@pytest.mark.parametrize("options", [{"seconds": 0.05}, {"remaining": lambda: 1, "stall_seconds": 0.05}])
def test_a_deadline_cuts_an_await_and_leaves_the_task_usable(options):
    async def main():
        with pytest.raises(Halted), guard("run", **options):
            await asyncio.Event().wait()
        await asyncio.sleep(0.01)
        return getattr(asyncio.current_task(), "cancelling", int)()

    assert asyncio.run(main()) == 0


def test_an_interrupt_from_another_thread_cuts_an_await():
    async def main():
        with guard("run", steps=5) as fuse:
            threading.Thread(target=fuse.interrupt).start()
            await asyncio.Event().wait()

    with pytest.raises(Halted, match="interrupted"):
        asyncio.run(main())


def test_anothers_cancellation_stays_a_cancellation():
    async def run():
        with guard("run", seconds=30):
            await asyncio.Event().wait()

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(run(), 0.01))


def test_a_deadline_cuts_an_async_generator_but_not_its_consumer():
    async def events():
        with guard("run", seconds=0.2):
            yield "first"
            await asyncio.Event().wait()

    async def main():
        seen = []
        with pytest.raises(Halted):
            async for event in events():
                await asyncio.sleep(0.3)
                seen.append(event)
        return seen

    assert asyncio.run(main()) == ["first"]


def test_a_stop_in_a_task_group_becomes_halted(aclient):
    async def spin(client):
        while True:
            await ask(client)

    async def main():
        async with aclient() as client, guard("run", tokens=5000, throttle=0), asyncio.TaskGroup() as group:
            for _ in range(3):
                group.create_task(spin(client))

    with pytest.raises(Halted, match="tokens"):
        asyncio.run(main())


def test_a_stop_that_dies_in_a_background_task_still_ends_the_scope(aclient):
    async def spin(client):
        with contextlib.suppress(Stop):
            while True:
                await ask(client)

    async def main():
        async with aclient() as client, guard("run", tokens=2000):
            await asyncio.gather(spin(client), asyncio.Event().wait())

    with pytest.raises(Halted, match="tokens"):
        asyncio.run(main())
