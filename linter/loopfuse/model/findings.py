"""What a rule reports."""

from dataclasses import dataclass
from typing import Literal

from loopfuse.model.edits import Fix
from loopfuse.model.places import Note, Place

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    place: Place
    message: str
    scope: str = ""  # the enclosing function's dotted name in its file; empty at module level
    site: Place | None = None  # the cycle, where `place` is elsewhere (such as a default)
    calls: tuple[Note, ...] = ()  # the calls from the site down to the model
    evidence: tuple[Note, ...] = ()  # why no limit holds, such as the escaping path
    advice: str = ""
    fix: Fix | None = None
    no_fix: str = ""  # why there is no correct fix

    @property
    def related(self) -> tuple[Note, ...]:
        return self.evidence + self.calls
