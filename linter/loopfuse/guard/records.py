"""The record of a halt, and where it goes."""

from __future__ import annotations

import json
import os
import time
from typing import TYPE_CHECKING, Any

from .process import Contained, Halted, lock, log, share

if TYPE_CHECKING:
    from .fuse import Cause, Fuse

FORMAT = 1
_COUNTS = (
    "requests",
    "failed_requests",
    "tokens",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "estimated_tokens",
)
_STUCK = ("repeated-action", "no-progress", "no-price", "shared-budget", "child-halted")
_PROCESS: str = share("process_id", os.urandom(6).hex())


def halted(fuse: Fuse, cause: Cause) -> Halted:
    content = fuse.options.get("record_content", False)
    with lock:
        actions = list(fuse.actions)
        models = {model: _spend(spent) for model, spent in fuse.models.items()}
    seconds = fuse.used("seconds")
    record = {
        "version": FORMAT,
        "id": _identify(fuse),
        "parents": [_identify(parent) for parent in fuse.parents],
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "guard": fuse.name,
        "kind": fuse.kind,
        "reason": cause.reason,
        "detail": cause.detail,
        "status": _status(fuse, cause),
        "limits": {what: float(most) for what, most in fuse.limits.items()},
        "usage": {
            "steps": fuse.steps,
            "seconds": round(seconds, 3),
            "waiting_seconds": round(max(0, time.monotonic() - fuse.started - seconds), 3),
            **_spend(fuse.spent),
        },
        "counters": {name: fuse.spent[name] for name in fuse.options.get("counters", ())},
        "models": models,
        "actions": [action._asdict() if content else {"step": action.step, "name": action.name} for action in actions],
        "last_error": fuse.failure,
        "cancelled": None,
    }
    if content:
        record.update(result=fuse.result, state=fuse.state)
    failure = f" (last error: {fuse.failure})" if fuse.failure else ""
    halt = Halted(f"guard {fuse.name!r} halted the run: {cause.detail}{failure}", record)
    halt.result, halt.state, halt.actions = fuse.result, fuse.state, actions
    return halt


def publish(halt: Halted) -> None:
    log.error("loopfuse: %s", halt, extra={"loopfuse": halt.record})
    if path := os.environ.get("LOOPFUSE_RECORDS"):
        with Contained(f"cannot write the halt record to {path}"):
            line = _encode(halt.record)
            with lock, open(path, "a+b", buffering=0) as file:  # one write, so that processes do not interleave
                if file.seekable() and file.tell():
                    file.seek(-1, os.SEEK_END)
                    if file.read(1) != b"\n":  # an earlier write was cut off
                        line = "\n" + line
                file.write(f"{line}\n".encode())


def _encode(record: dict[str, Any]) -> str:
    try:
        return json.dumps(record, default=repr)
    except (TypeError, ValueError):  # the caller's content has a cycle, or keys that JSON lacks
        return json.dumps({**record, **{key: repr(record[key]) for key in ("result", "state", "actions")}})


def _identify(fuse: Fuse) -> str:
    return f"{_PROCESS}-{os.getpid()}-{fuse.serial}"


def _spend(spent: dict[str, float]) -> dict[str, float | None]:
    return {
        **{what: spent.get(what, 0) for what in _COUNTS},
        "usd": round(spent["usd"], 6) if spent.get("usd") else None,
        "model_seconds": round(spent.get("model_seconds", 0), 3),
    }


def _status(fuse: Fuse, cause: Cause) -> str:
    with Contained(f"verify of guard {fuse.name!r} failed"):
        if fuse.result is not None and "verify" in fuse.options and fuse.options["verify"](fuse.result):
            return "complete"
    return "blocked" if cause.reason in _STUCK or fuse.kind == "retry" else "partial"
