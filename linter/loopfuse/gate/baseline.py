"""The file of accepted findings."""

import json
import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from loopfuse.gate.identity import Identity, Key, relative
from loopfuse.gate.suppressions import runs
from loopfuse.model.errors import InputError
from loopfuse.model.settings import Settings
from loopfuse.scan.result import ScanResult

VERSION = 1


def read_baseline(file: Path) -> list[Identity]:
    name = os.path.relpath(file)
    try:
        document = json.loads(file.read_bytes())
        if document["version"] > VERSION:
            raise InputError(f"The baseline {name} has version {document['version']}, which needs a newer loopfuse.")
        return [identity for entry in document["findings"] for identity in _identities(entry)]
    except FileNotFoundError:
        raise InputError(f"There is no baseline {name}. `loopfuse baseline` makes one.") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        advice = "Restore it, or delete it and run `loopfuse baseline`."
        raise InputError(f"{name} is not a valid baseline ({cause}). {advice}") from error


def _identities(entry: dict[str, Any]) -> list[Identity]:
    key, count, contexts = Key(*(entry[field] for field in Key._fields)), entry["count"], entry["contexts"]
    if not all(isinstance(text, str) for text in (*key, *contexts)) or count not in range(len(contexts) + 1):
        raise ValueError(f"the entry for {key.path} is malformed")
    return [Identity(key, context) for context in contexts[:count]]


def write_baseline(file: Path, identities: Iterable[Identity]) -> None:
    """An entry a line, sorted, so that diffs and merges stay small."""
    lines = []
    for key, group in groupby(sorted(identities), key=lambda identity: identity.key):
        contexts = [identity.context for identity in group]
        lines.append("\n  " + json.dumps({**key._asdict(), "count": len(contexts), "contexts": contexts}))
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(f'{{"version": {VERSION}, "findings": [{",".join(lines)}\n]}}\n'.encode())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def in_scope(identities: Sequence[Identity], result: ScanResult, settings: Settings) -> list[Identity]:
    """Those that a scan would have found if they were still there: it read their file, or the file has gone."""
    if not identities or result.failures:
        return []
    unread = {finding.place.path for finding in result.findings if finding.rule == "unreadable-file"}
    read = {relative(path, settings.root) for path in result.checked if path not in unread}
    ran = {rule for rule in {identity.key.rule for identity in identities} if runs(rule, settings)}
    return [
        identity
        for identity in identities
        if (identity.key.path in read and identity.key.rule in ran)
        or not os.path.lexists(settings.root / identity.key.path)
    ]
