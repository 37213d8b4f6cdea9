"""Runs each fixture that has a `trial.toml`, before and after its fix, on the real SDKs and without loopfuse.

A healthy run must print the same and send the same requests. Each `[[runaway]]` must stop by itself, and fail.
"""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.cli import ENVIRONMENT, loopfuse
from support.provider import Provider

QUICK = {"tool_loop", "async_stream_package"}
TRIALS = [
    pytest.param(path.parent, id=path.parent.name, marks=[] if path.parent.name in QUICK else pytest.mark.slow)
    for path in sorted(Path(__file__).parents[2].glob("fixtures/*/*/trial.toml"))
]


def run(trial, behaviour, env, scratch):
    """The finished process, its requests, and the reasons of its halts."""
    records = scratch / "records.jsonl"
    records.write_text("")
    (scratch / "loopfuse.py").write_text("raise ImportError('loopfuse is not installed here')")
    with Provider(behaviour, trial.get("healthy_length", 2)) as provider:
        search = os.pathsep.join([str(scratch), trial.get("path", str(scratch))])
        done = subprocess.run(
            [sys.executable, *trial.get("run", ["main.py"])],
            env={**ENVIRONMENT, **provider.env, **env, "PYTHONPATH": search, "LOOPFUSE_RECORDS": str(records)},
            input="".join(f"question {n}\n" for n in range(trial.get("stdin_lines", 0))),
            capture_output=True,
            text=True,
            timeout=120,
        )
    return done, sorted(provider.requests), [json.loads(line)["reason"] for line in records.read_text().splitlines()]


@pytest.mark.parametrize("fixture", TRIALS)
def test_a_healthy_run_is_unchanged_and_a_runaway_stops(fixture, tmp_path):
    trial = tomllib.loads((fixture / "trial.toml").read_text())
    shutil.copytree(fixture, ".", dirs_exist_ok=True)
    before, wanted, _ = run(trial, "healthy", {}, tmp_path)
    assert before.returncode == 0, before.stderr
    fixing = loopfuse(".", "fix", "--no-cache", "--fail-on", "warning")
    assert (fixing.returncode, fixing.stdout[:5]) == (0, "Fixed"), fixing.stdout + fixing.stderr

    after, requests, _ = run(trial, "healthy", trial.get("healthy_env", {}), tmp_path)
    assert after.returncode == 0, after.stderr
    assert (after.stdout, requests) == (before.stdout, wanted)
    for runaway in trial["runaway"]:
        done, requests, reasons = run(trial, runaway["provider"], runaway["env"], tmp_path)
        assert done.returncode != 0
        assert 0 < len(requests) <= runaway["most_calls"], done.stderr
        assert "reason" not in runaway or runaway["reason"] in reasons, done.stderr
        assert not runaway.get("cancels") or any(path.endswith("/cancel") for path, _ in requests)
