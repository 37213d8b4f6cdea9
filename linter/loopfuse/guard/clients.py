"""Hooks on the HTTP clients that model SDKs use. Each does nothing outside a guard."""

from __future__ import annotations

import json
import time
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from .calls import Call, begin
from .patching import wrap
from .process import running_loop

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Callable, Iterator

_unread: WeakKeyDictionary[Any, Call] = WeakKeyDictionary()


def _wait(call: Call) -> None:
    if call.delay:
        time.sleep(call.delay)


async def _await(call: Call) -> None:
    if call.delay:
        library = "asyncio" if running_loop() else "anyio"  # httpx also runs on trio
        await import_module(library).sleep(call.delay)


def _tap(call: Call, chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        for chunk in chunks:
            call.feed(chunk)
            yield chunk
    except BaseException as error:
        call.broke(error)
        raise
    call.end()


async def _atap(call: Call, chunks: Any) -> AsyncIterator[Any]:
    try:
        async for chunk in chunks:
            call.feed(chunk[0] if isinstance(chunk, tuple) else chunk)
            yield chunk
    except BaseException as error:
        call.broke(error)
        if hasattr(chunks, "aclose"):
            await chunks.aclose()
        raise
    call.end()


def hook_httpx(httpx: Any) -> None:
    def describe(request: Any) -> tuple[str, str, Any]:
        return request.method, request.url.path, getattr(request, "_content", b"")

    def shorten(call: Call, client: Any, request: Any) -> None:
        given = request.extensions.get("timeout") or client.timeout.as_dict()
        left = call.timeout(None)
        if left is not None:
            timeouts = {phase: left if seconds is None else min(seconds, left) for phase, seconds in given.items()}
            request.extensions = {**request.extensions, "timeout": timeouts}

    def opened(call: Call, response: Any, stream: bool) -> None:
        call.opened(response.status_code, response.headers)
        if hasattr(response, "_content"):  # a mock transport or an event hook has read it
            call.end(response.content)
            return
        _unread[response] = call
        if stream:
            call.reserve()

    # The body is always streamed here, and then read, so that one which trickles in meets the deadline too.
    @wrap(httpx.Client, "send")
    def send(original: Any, client: Any, request: Any, **options: Any) -> Any:
        if not (call := begin(describe, request)):
            return original(client, request, **options)
        _wait(call)
        shorten(call, client, request)
        with call:
            response = original(client, request, **{**options, "stream": True})
        opened(call, response, options.get("stream", False))
        if not options.get("stream"):
            try:
                response.read()
            except BaseException:
                response.close()
                raise
        return response

    @wrap(httpx.AsyncClient, "send")
    async def asend(original: Any, client: Any, request: Any, **options: Any) -> Any:
        if not (call := begin(describe, request)):
            return await original(client, request, **options)
        await _await(call)
        shorten(call, client, request)
        with call:
            response = await original(client, request, **{**options, "stream": True})
        opened(call, response, options.get("stream", False))
        if not options.get("stream"):
            try:
                await response.aread()
            except BaseException:
                await response.aclose()
                raise
        return response

    for name, tap in (("iter_bytes", _tap), ("aiter_bytes", _atap)):

        @wrap(httpx.Response, name)
        def chunks(original: Any, response: Any, *args: Any, _tap: Any = tap, **options: Any) -> Any:
            call = _unread.pop(response, None)
            found = original(response, *args, **options)
            return _tap(call, found) if call else found


class _Content:
    """Stands in for the `content` of an aiohttp response."""

    def __init__(self, call: Call, content: Any) -> None:
        self._call, self._content = call, content

    def __aiter__(self) -> AsyncIterator[bytes]:
        return _atap(self._call, self._content)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._content, name)
        if name.startswith("iter_"):
            return lambda *args, **options: _atap(self._call, found(*args, **options))
        if name not in ("read", "readany", "readline", "readuntil", "readchunk", "readexactly"):
            return found

        async def read(*args: Any, **options: Any) -> Any:
            try:
                data = await found(*args, **options)
            except BaseException as error:
                self._call.broke(error)
                raise
            self._call.feed(data[0] if isinstance(data, tuple) else data)
            if self._content.at_eof():
                self._call.end()
            return data

        return read


def hook_aiohttp(aiohttp: Any) -> None:
    def describe(method: str, url: Any, options: dict[str, Any]) -> tuple[str, str, Any]:
        body = options.get("data") if options.get("json") is None else json.dumps(options["json"], default=str)
        return method, urlsplit(str(url)).path, body

    @wrap(aiohttp.ClientSession, "_request")
    async def request(original: Any, session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        if not (call := begin(describe, method, str_or_url, options)):
            return await original(session, method, str_or_url, **options)
        await _await(call)
        given = options.get("timeout", session.timeout)
        if given is None or isinstance(given, (int, float)):
            given = aiohttp.ClientTimeout(total=given)
        if isinstance(given, aiohttp.ClientTimeout):
            phases = {phase: getattr(given, phase) for phase in ("connect", "sock_read", "sock_connect")}
            options["timeout"] = aiohttp.ClientTimeout(total=call.timeout(given.total), **phases)
        with call:
            response = await original(session, method, str_or_url, **options)
        call.opened(response.status, response.headers)
        if call.request:
            call.reserve()
            response.content = _Content(call, response.content)
        return response


def _tap_file(call: Call, response: Any) -> None:
    """Watch a file-like response. Its methods call one another, so only the outermost is counted."""
    depth = 0

    def outermost(read: Callable[..., Any], *args: Any, **options: Any) -> Any:
        nonlocal depth
        depth += 1
        try:
            return read(*args, **options)
        finally:
            depth -= 1

    def tapped(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def read(*args: Any, **options: Any) -> Any:
            if depth:
                return original(*args, **options)
            if name == "stream":
                chunks = original(*args, **options)
                return _tap(call, iter(lambda: outermost(next, chunks, None), None))
            try:
                data = outermost(original, *args, **options)
            except BaseException as error:
                call.broke(error)
                raise
            call.feed(data or b"")
            if not data or (name == "read" and (args[0] if args else options.get("amt")) in (None, -1)):
                call.end()
            return data

        return read

    call.reserve()
    for name in ("read", "read1", "stream" if hasattr(response, "stream") else "readline"):
        if hasattr(response, name):
            setattr(response, name, tapped(name, getattr(response, name)))


def _socket_default(timeout: object) -> float | None:
    """The process's default timeout, where a client's sentinel asks for it."""
    unset = timeout is not None and not isinstance(timeout, (int, float))
    return import_module("socket").getdefaulttimeout() if unset else None


def hook_urllib3(urllib3: Any) -> None:
    @wrap(urllib3.HTTPConnectionPool, "urlopen")
    def urlopen(original: Any, pool: Any, method: str, url: str, *args: Any, **options: Any) -> Any:
        if not (call := begin(lambda: (method, urlsplit(url).path, args[0] if args else options.get("body")))):
            return original(pool, method, url, *args, **options)
        _wait(call)
        given = options.get("timeout", pool.timeout)
        if given is None or isinstance(given, (int, float)):
            given = urllib3.Timeout(connect=given, read=given)
        if isinstance(given, urllib3.Timeout) and len(args) < 6:
            options["timeout"] = given.clone()
            options["timeout"].total = call.timeout(given.total or _socket_default(given.connect_timeout))
        with call:
            response = original(pool, method, url, *args, **options)
        call.opened(response.status, response.headers)
        if options.get("preload_content", True):
            call.end(response.data or b"")
        else:
            _tap_file(call, response)
        return response


def hook_urllib(request_module: Any) -> None:
    @wrap(request_module.AbstractHTTPHandler, "do_open")
    def do_open(original: Any, handler: Any, http_class: Any, req: Any, **options: Any) -> Any:
        if not (call := begin(lambda: (req.get_method(), urlsplit(req.full_url).path, req.data))):
            return original(handler, http_class, req, **options)
        _wait(call)
        req.timeout = call.timeout(_socket_default(req.timeout) or req.timeout)
        with call:
            response = original(handler, http_class, req, **options)
        call.opened(response.status, response.headers)
        _tap_file(call, response)
        return response


HOOKS = {
    "httpx": hook_httpx,
    "httpx2": hook_httpx,
    "aiohttp": hook_aiohttp,
    "urllib3": hook_urllib3,
    "urllib.request": hook_urllib,
}
