import json

import openai
import pytest
from support.provider import Provider

from loopfuse.guard import process


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    """A function that returns the halt records written so far."""
    path = tmp_path / "halts.jsonl"
    monkeypatch.setenv("LOOPFUSE_RECORDS", str(path))
    for limit in ("STEPS", "SECONDS", "TOKENS", "USD"):
        monkeypatch.delenv(f"LOOPFUSE_MAX_{limit}", raising=False)
    monkeypatch.setattr(process, "_said", set())
    yield lambda: [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    assert not process.cover(), "a scope leaked"


@pytest.fixture
def provider():
    with Provider("wanders") as server:
        yield server


@pytest.fixture
def client(provider):
    with openai.OpenAI(base_url=provider.url + "/v1", api_key="none", max_retries=0) as sdk:
        yield sdk


@pytest.fixture
def aclient(provider):
    """A function that makes an async client, since one cannot outlive its event loop."""
    return lambda: openai.AsyncOpenAI(base_url=provider.url + "/v1", api_key="none", max_retries=0)
