"""A real ASGI server, in which some requests run away."""

import asyncio
import socket
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from support.agents import Chat

from loopfuse.guard import guard


def test_runaways_fail_alone_and_the_server_lives(provider, aclient, records):
    provider.behaviour = lambda body: "wanders" if "runaway" in body["messages"][0]["content"] else "healthy"
    paths = [f"/runaway/{n}" if n % 10 == 0 else f"/healthy/{n}" for n in range(100)]

    async def main(listener):
        client, arrived, everyone = aclient(), [], asyncio.Event()

        async def app(scope, receive, send):
            with guard("request", tokens=5000, seconds=600):
                arrived.append(scope["path"])
                if len(arrived) == len(paths):
                    everyone.set()
                await everyone.wait()
                answer = await Chat(client, scope["path"]).afinish(guard("agent", steps=50))
            await send({"type": "http.response.start", "status": 200})
            await send({"type": "http.response.body", "body": answer.encode()})

        def get(path):
            try:
                with urllib.request.urlopen(f"http://127.0.0.1:{listener.getsockname()[1]}{path}") as response:
                    return response.read()
            except urllib.error.HTTPError as error:
                return error.code

        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        with ThreadPoolExecutor(len(paths)) as users:
            answers = await asyncio.gather(*(asyncio.wrap_future(users.submit(get, path)) for path in paths))
        answers.append(await asyncio.to_thread(get, "/healthy/afterwards"))
        server.should_exit = True
        await serving
        await client.close()
        return answers

    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        answers = asyncio.run(main(listener))
    assert answers == [500 if "runaway" in path else b"Done." for path in paths] + [b"Done."]
    assert [(record["reason"], record["usage"]["tokens"]) for record in records()] == [("tokens", 5000)] * 10
    assert len(provider.requests) == 10 * 5 + 91 * 3
