"""Positions in the checked project."""

from typing import NamedTuple


class Place(NamedTuple):
    """Where a node starts. The path is from the working directory, with `/`; lines and characters count from 1."""

    path: str
    line: int
    column: int = 1


class Note(NamedTuple):
    """One step of the evidence for a verdict."""

    place: Place
    message: str
