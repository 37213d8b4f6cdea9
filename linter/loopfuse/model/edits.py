"""Fixes as data: rules describe them, and the fix engine applies them."""

from dataclasses import dataclass

from loopfuse.model.places import Place


@dataclass(frozen=True)
class Edit:
    """A change to the node that starts at a place."""

    place: Place


@dataclass(frozen=True)
class Fix:
    edits: tuple[Edit, ...]
    safe: bool = True
