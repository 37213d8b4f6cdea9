"""Every client is metered once a request, with no edit at the call site."""

import asyncio
import contextlib
import inspect
import json
import random
import threading
import urllib.request
from importlib import import_module

import pytest
from support import replies
from support.agents import ask
from support.provider import Say
from support.sdks import CLIENTS, HEAVY, OFFLINE

from loopfuse.guard import Halted, guard, wire

EVERY = [pytest.param(name, marks=[pytest.mark.slow] if name in HEAVY else []) for name in CLIENTS]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)


def call(name, provider, stream):
    outcome = CLIENTS[name](provider.url, stream)
    return asyncio.run(outcome) if inspect.iscoroutine(outcome) else outcome


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("name", EVERY)
def test_a_request_is_counted_once_and_left_as_it_was(name, stream, provider):
    provider.cached, provider.compress = 300, "raw" not in name and "boto3" not in name
    provider.behaviour = (lambda body: Say('{"city": "Oslo"}')) if "parse" in name else "wanders"
    call(name, provider, stream)
    with guard("run", tokens=10_000) as fuse:
        call(name, provider, stream)
    spent = [fuse.used(what) for what in ("requests", "input_tokens", "output_tokens", "estimated_tokens")]
    assert spent == [1, 900, 100, 0]
    assert fuse.used("cached_tokens") == (0 if "ollama" in name else 300)
    assert [action[1:] for action in fuse.actions] == [
        ("reply", '{"city": "Oslo"}') if "parse" in name else ("search", {"page": 0})
    ]
    assert provider.requests[0] == provider.requests[1]


@pytest.mark.parametrize("name", EVERY)
def test_the_stop_passes_through_the_client(name, provider):
    provider.behaviour = lambda body: Say('{"city": "Oslo"}')
    with pytest.raises(Halted, match="tokens"), guard("run", tokens=2000):
        for _ in range(5):
            with contextlib.suppress(Exception):
                call(name, provider, stream=False)
    assert len(provider.requests) == 2


@pytest.mark.parametrize("name", EVERY)
def test_a_deadline_cuts_the_clients_hung_request(name, provider):
    provider.behaviour = lambda body: Say('{"city": "Oslo"}')
    call(name, provider, stream=False)
    provider.behaviour = "hangs"
    with pytest.raises(Halted, match="seconds"), guard("run", seconds=0.4):
        call(name, provider, stream=False)


def test_the_sdks_own_failed_attempts_are_steps(provider, client):
    provider.behaviour = "fails"
    with pytest.raises(Halted, match="HTTP 500"), guard("run", steps=2, throttle=0):
        ask(client.with_options(max_retries=9))
    assert len(provider.requests) == 2


def test_a_stream_is_passed_on_as_it_arrives(provider, client):
    provider.gate = threading.Event()
    with guard("run", tokens=10_000), ask(client, stream=True) as stream:
        assert next(stream).choices[0].delta.role == "assistant"
        provider.gate.set()
        assert list(stream)[-1].choices[0].finish_reason == "tool_calls"


def test_a_stream_with_no_usage_is_estimated_and_said_so_once(provider, client, caplog):
    provider.behaviour = lambda body: Say("word " * 400)
    with guard("run", tokens=100_000) as fuse:
        for _ in range(2):
            list(ask(client, "word " * 800, stream=True))
    assert 3000 <= fuse.used("tokens") == fuse.used("estimated_tokens") <= 3100
    assert caplog.text.count("no usage") == 1


def test_an_abandoned_stream_is_charged_and_an_image_is_not_counted_as_text(client):
    with guard("run", tokens=100_000) as fuse:
        ask(client, "word " * 800 + "data:image/png;base64," + "A" * 10**6, stream=True).close()
    assert 2500 <= fuse.used("tokens") <= 2600


def test_a_budget_that_sees_nothing_says_so_once(caplog):
    for _ in range(2):
        with guard("blind", tokens=1000):
            pass
    assert caplog.text.count("has seen no model request") == 1


def test_record_counts_only_what_the_hooks_did_not(client):
    unseen = ask(client)
    with guard("run", tokens=10_000) as fuse:
        fuse.record({"usage_metadata": {"prompt_token_count": 5, "candidates_token_count": 2}})
        fuse.record(ask(client))
        fuse.record(unseen)
    assert fuse.used("tokens") == 2007


@pytest.mark.parametrize("part", ["model_request", "Reply.feed", "Reply.usage", "Request.fingerprint"])
def test_a_fault_in_metering_does_not_break_the_request(part, client, monkeypatch, caplog):
    module = "calls" if part == "model_request" else "wire"
    monkeypatch.setattr(f"loopfuse.guard.{module}.{part}", lambda *args: 1 / 0)
    with guard("run", steps=5):
        assert ask(client).usage.total_tokens == 1000
    assert "could not meter" in caplog.text


def test_a_gateway_is_known_by_its_body_and_other_traffic_is_left_alone(provider):
    with guard("run", tokens=10_000) as fuse:
        for body in ({"model": "ours", "messages": []}, {"trace": {"model": "ours", "messages": []}}):
            urllib.request.urlopen(provider.url + "/gateway", json.dumps(body).encode()).read()
    assert (fuse.used("requests"), fuse.used("tokens")) == (1, 1000)


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/responses", "/api/chat", "/model/m/converse-stream"])
def test_a_stream_reads_the_same_wherever_it_is_split(path):
    chance = random.Random(path)
    content_type, chunks = replies.to(path, {"stream": True}, replies.Turn("m", {"q": "é"}, "", "1", 300))
    for _ in range(30):
        data, reply = b"".join(chunks), wire.Reply(content_type)
        while data:
            cut = chance.randint(1, 60)
            reply.feed(data[:cut])
            data = data[cut:]
        reply.end()
        assert (reply.usage(None)[:2], reply.actions()) == ((900, 100), [("search", {"q": "é"})])


@pytest.mark.slow
def test_prices_come_from_genai_prices(provider, client):
    prices = import_module("genai_prices")
    provider.cached = 300
    with guard("run", usd=1) as fuse:
        ask(client)
    usage = prices.Usage(input_tokens=900, cache_read_tokens=300, output_tokens=100)
    assert fuse.used("usd") == float(prices.calc_price(usage, "gpt-4o-mini").total_price) > 0
