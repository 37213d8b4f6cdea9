"""Carries a group's findings over edits that its analysis could not have seen."""

import warnings
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from typing import Any

from loopfuse.index import Summary
from loopfuse.index.reading import Seen
from loopfuse.index.replay import Moves, replay
from loopfuse.model.places import Place
from loopfuse.scan.packing import pack, unpack


def carry(findings: bytes, record: bytes, edits: Mapping[str, tuple[bytes, bytes]]) -> tuple[bytes, bytes] | None:
    """The findings and the record after the edits, each an old and a new summary; None if it takes an analysis."""
    searches, seen = unpack(record)
    moves = {}
    for path, summaries in edits.items():
        old, new = (Summary(*unpack(summary)) for summary in summaries)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="<unknown>")  # what `ast.parse` calls the checked code
            replayed = replay(old, new, Seen(*seen[path]), searches)
        if not replayed:
            return None
        moves[path], seen[path] = replayed[0], tuple(replayed[1])
    try:
        return pack(_moved(unpack(findings), moves)), pack((searches, seen))
    except KeyError:  # a place's line is gone
        return None


def _moved(value: Any, moves: Mapping[str, Moves]) -> Any:
    if isinstance(value, Place):
        return value._replace(line=moves[value.path][value.line]) if value.path in moves else value
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(_moved(part, moves) for part in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: _moved(part, moves) for name, part in vars(value).items()})
    return value
