"""What an analysis leaves for the one after the next edit."""

from collections.abc import Set
from typing import NamedTuple


class Record(NamedTuple):
    """A ledger, packed in parts, since most edits break no premise and so need no conclusion."""

    premises: bytes
    conclusions: bytes
    identities: dict[str, list[int]]


class Carried(NamedTuple):
    """A record after some edits."""

    findings: bytes | None  # packed; None if it takes an analysis to find them
    record: Record
    broken: Set[int]  # the numbers of the premises
