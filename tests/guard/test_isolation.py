"""Which code a guard covers: threads, tasks, generators, decorators, and other copies of the guard."""

import asyncio
import contextlib
import importlib
import inspect
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from pathlib import Path

import anyio.to_thread
import pytest
from support.agents import Chat, ask

import loopfuse.guard
from loopfuse.guard import Budget, Halted, Stop, current, guard, recursion


def test_threads_that_share_one_guard_object_stay_apart(client):
    scope, together = guard("run", tokens=10_000), threading.Barrier(4)

    def run(requests):
        with scope as fuse:
            together.wait()
            for _ in range(requests):
                ask(client)
            return fuse.used("tokens")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, [1, 2, 3, 4])) == [1000, 2000, 3000, 4000]


def test_work_handed_to_threads_is_counted_to_its_own_run(client):
    with ThreadPoolExecutor(1) as executor, ThreadPool(1) as pool:
        with guard("run", tokens=10_000) as fuse:
            executor.submit(ask, client).result()
            pool.map(ask, [client])
            thread = threading.Thread(target=ask, args=(client,))
            thread.start()
            thread.join()
            with guard("other", tokens=10_000) as other:
                executor.submit(ask, client).result()
        executor.submit(ask, client).result()
    assert (fuse.used("tokens"), other.used("tokens")) == (4000, 1000)


@pytest.mark.parametrize("pool_class", [ThreadPoolExecutor, ThreadPool])
def test_a_stop_in_a_pool_reaches_the_scope_and_spares_the_pool(pool_class, provider, client):
    with pool_class(1) as pool:
        with pytest.raises(Halted), guard("run", tokens=2000):
            list(pool.map(ask, [client] * 20))
        assert len(provider.requests) == 2
        assert len(list(pool.map(ask, [client]))) == 1


def test_interleaved_generators_and_their_consumer_stay_apart(client):
    def run(requests):
        with guard("run", tokens=50_000) as fuse:
            while True:
                for _ in range(requests):
                    ask(client)
                    yield fuse.used("tokens")

    with guard("consumer", tokens=50_000) as consumer, contextlib.closing(run(1)) as a, contextlib.closing(run(2)) as b:
        seen = [(next(a), ask(client) and next(b)) for _ in range(3)]
        assert current() is consumer
    assert seen == [(1000, 1000), (2000, 2000), (3000, 3000)]
    assert consumer.used("tokens") == 9000


def test_a_generator_may_be_resumed_in_another_thread(client):
    def run():
        with guard("run", tokens=2000):
            while True:
                yield ask(client)

    events = run()
    with ThreadPoolExecutor(1) as pool:
        next(events)
        pool.submit(next, events).result()
        assert isinstance(pool.submit(next, events).exception(), Halted)


def test_an_async_generator_owns_its_tasks_and_threads_but_not_its_consumers(client, aclient):
    async def run(sdk):
        with guard("run", tokens=50_000) as fuse:
            yield 0
            background = asyncio.create_task(ask(sdk))
            yield 0
            await asyncio.gather(background, ask(sdk))
            await asyncio.to_thread(ask, client)
            await anyio.to_thread.run_sync(ask, client)
            await asyncio.get_running_loop().run_in_executor(None, ask, client)
            yield fuse.used("tokens")

    async def main():
        async with aclient() as sdk:
            runs = [run(sdk), run(sdk)]
            for _ in range(3):
                seen = [await asyncio.ensure_future(events.__anext__()) for events in runs]
                await asyncio.gather(ask(sdk), asyncio.to_thread(ask, client))
            for events in runs:
                await events.aclose()
            return seen

    assert asyncio.run(main()) == [5000, 5000]


def test_a_guard_inside_a_context_manager_covers_its_block(client):
    @contextlib.contextmanager
    def budget():
        with guard("run", tokens=1000):
            yield

    with pytest.raises(Halted), contextlib.ExitStack() as stack:
        stack.enter_context(budget())
        ask(client)
        ask(client)


def test_a_task_that_outlives_a_healthy_run_is_free_and_a_halted_one_is_not(aclient):
    async def later(sdk):
        await asyncio.sleep(0)
        return await ask(sdk)

    async def main():
        async with aclient() as sdk:
            with guard("healthy", tokens=1000):
                await ask(sdk)
                free = asyncio.create_task(later(sdk))
            with pytest.raises(Halted), guard("halted", tokens=1000):
                await ask(sdk)
                stray = asyncio.create_task(later(sdk))
                await ask(sdk)
            return await asyncio.gather(free, stray, return_exceptions=True)

    free, stray = asyncio.run(main())
    assert free.usage.total_tokens == 1000
    assert isinstance(stray, Stop)


def spin():
    while True:
        current().step()


def test_a_decorator_keeps_the_kind_of_function_and_gives_each_call_a_budget():
    scope = guard("run", steps=2)

    @scope
    def plain(text):
        current().step()
        return text

    @scope
    async def coroutine():
        spin()

    @scope
    def generator():
        received = yield "ready"
        yield received
        spin()

    @scope
    async def stream():
        try:
            yield (yield "ready")
        except KeyError:
            yield "caught"
        spin()

    async def drive(events):
        seen = [await events.asend(None), await events.asend("sent"), await events.athrow(KeyError())]
        with pytest.raises(Halted):
            await events.__anext__()
        return seen

    assert [plain(n) for n in range(5)] == list(range(5))
    assert list(inspect.signature(plain).parameters) == ["text"]
    assert inspect.iscoroutinefunction(coroutine)
    assert inspect.isgeneratorfunction(generator) and inspect.isasyncgenfunction(stream)
    with pytest.raises(Halted):
        asyncio.run(coroutine())
    events = generator()
    assert [next(events), events.send("sent")] == ["ready", "sent"]
    with pytest.raises(Halted):
        next(events)
    assert asyncio.run(drive(stream())) == ["ready", "sent", "caught"]


def test_one_expression_can_be_guarded_however_it_is_consumed(provider, client, aclient):
    scope = guard("team", steps=3, throttle=0)

    async def stream(sdk):
        while True:
            yield await ask(sdk)

    async def drain(events):
        return [event async for event in events]

    async def main():
        async with aclient() as sdk:
            for start in (
                lambda: scope.run(lambda: drain(stream(sdk))),
                lambda: drain(scope.run(stream, sdk)),
                lambda: drain(scope.aiterate(stream(sdk))),
                lambda: scope.run(asyncio.create_task, drain(stream(sdk))),
            ):
                with pytest.raises(Halted, match="3 steps"):
                    await start()

    asyncio.run(main())
    for consume in (
        lambda: scope.run(lambda: [ask(client) for _ in range(9)]),
        lambda: list(scope.run(lambda: (ask(client) for _ in range(9)))),
        lambda: list(scope.iterate(map(ask, [client] * 9))),
    ):
        with pytest.raises(Halted, match="3 steps"):
            consume()
    assert len(provider.requests) == 7 * 3


def test_recursion_counts_depth_round_the_whole_cycle():
    depths = []

    @recursion("cycle", steps=5)
    def ping(depth):
        depths.append(depth)
        with contextlib.suppress(Exception):
            pong(depth + 1)

    @recursion("cycle", steps=5)
    def pong(depth):
        depths.append(depth)
        asyncio.run(pang(depth + 1))

    @recursion("cycle", steps=5)
    async def pang(depth):
        depths.append(depth)
        await asyncio.to_thread(ping, depth + 1)

    with pytest.raises(Halted, match="5 levels"):
        ping(1)
    assert depths == [1, 2, 3, 4, 5]


def test_wide_recursion_is_healthy_and_shares_its_tokens(client):
    def tree(tokens):
        @recursion("tree", steps=3, tokens=tokens)
        def walk(depth):
            yield ask(client)
            for _ in range(3 if depth < 3 else 0):
                yield from walk(depth + 1)

        return list(walk(1))

    assert len(tree(13_000)) == 13
    with pytest.raises(Halted, match="tokens"):
        tree(12_000)


def test_a_task_that_starts_its_own_successor_is_still_recursion(records):
    tasks = []

    @recursion("again", steps=4)
    async def again():
        tasks.append(asyncio.create_task(again()))

    async def main():
        await again()
        for task in tasks:
            await task

    with pytest.raises(Halted):
        asyncio.run(main())
    assert (len(tasks), len(records())) == (4, 1)


def test_two_copies_share_budgets_and_exceptions(client, provider, tmp_path, monkeypatch):
    shutil.copytree(Path(loopfuse.guard.__file__).parent, tmp_path / "_second_copy")
    monkeypatch.syspath_prepend(tmp_path)
    copy = importlib.import_module("_second_copy")
    with pytest.raises(copy.Halted) as halt, guard("outer", tokens=3000):
        Chat(client).finish(copy.guard("inner", steps=50, shared=[copy.Budget("copies", tokens=9000)]))
    assert (halt.value.record["guard"], len(provider.requests)) == ("outer", 3)
    assert Budget("copies", tokens=9000).spent() == {"tokens": 3000}
    assert pickle.loads(pickle.dumps(halt.value)).record == halt.value.record


def test_a_generator_keeps_its_limit_under_a_consumer_that_came_later(provider, client):
    def run():
        with guard("run", tokens=2000):
            while True:
                yield ask(client)

    events = run()
    next(events)
    with pytest.raises(Halted, match="'run'"), guard("consumer", tokens=50_000):
        list(events)
    assert len(provider.requests) == 2


def test_a_scope_may_be_left_from_another_function():
    scope = guard("run", steps=5)
    with contextlib.ExitStack() as stack:
        fuse = (lambda: stack.enter_context(scope))()
        assert current() is fuse
    assert current() is None
