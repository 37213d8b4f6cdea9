"""Runs real programs against a provider that never cooperates, and counts its requests.

Each program's docstring starts with the prediction: `Exactly N` where the bound is tight, else `At most N`.
"""

import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
from support.provider import Handler, Provider

HERE = Path(__file__).parent
PROGRAMS = [
    *sorted(HERE.glob("programs/*.py")),
    *(pytest.param(path, marks=pytest.mark.slow) for path in sorted(HERE.glob("frameworks/*.py"))),
]
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


class Impatient(Handler):
    def end_headers(self):
        self.send_header("retry-after-ms", "1")
        super().end_headers()


class Obstinate:
    """Fails every attempt but the SDK's last, and then asks for another tool call."""

    def __init__(self, attempts):
        self.attempts, self.seen = attempts, Counter()

    def __call__(self, body):
        self.seen[str(body)] += 1
        return "fails" if self.seen[str(body)] % self.attempts else "wanders"


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_the_provider_receives_no_more_than_was_predicted(path, bounds, monkeypatch):
    text = path.read_text(encoding="utf-8")
    claim, figure = re.match(r'"""(Exactly|At most) (\d+)', text).groups()
    (entry,) = bounds(text)["entry_points"]
    assert entry["calls"] == int(figure), entry["product"]

    retries = re.search(r"max_retries=(\d)", text)
    lines = iter(["Hello", ""])
    monkeypatch.setattr("builtins.input", lambda prompt="": next(lines))
    with Provider(Obstinate(int(retries[1]) + 1 if retries else 3)) as provider:
        provider.RequestHandlerClass = Impatient
        for name, value in {**provider.env, **NO_TELEMETRY}.items():
            monkeypatch.setenv(name, value)
        runpy.run_path("app.py", run_name="__main__")
    received = len(provider.requests)
    assert received == entry["calls"] if claim == "Exactly" else 0 < received <= entry["calls"]
