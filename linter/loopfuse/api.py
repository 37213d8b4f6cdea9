"""All that a rule may import."""

from typing import TYPE_CHECKING, Any

from loopfuse.model.costs import Entry, Part, Step
from loopfuse.model.cycles import Cycle, Job, Limit
from loopfuse.model.edits import (
    FUSE,
    GUARD,
    AddElse,
    AddItem,
    AppendCall,
    Edit,
    Fix,
    Guard,
    Insert,
    Replace,
    SetKeyword,
    imported,
)
from loopfuse.model.findings import Finding, Severity
from loopfuse.model.places import Note, Place
from loopfuse.model.settings import Limits
from loopfuse.model.traits import Abandonment, Exposure, Storm, WayOut

if TYPE_CHECKING:
    from loopfuse.analyse import Project
else:
    Project = Any  # only annotations name it, and reading a rule's page must not load the analysis

__all__ = [
    "FUSE",
    "GUARD",
    "Abandonment",
    "AddElse",
    "AddItem",
    "AppendCall",
    "Cycle",
    "Edit",
    "Entry",
    "Exposure",
    "Finding",
    "Fix",
    "Guard",
    "Insert",
    "Job",
    "Limit",
    "Limits",
    "Note",
    "Part",
    "Place",
    "Project",
    "Replace",
    "SetKeyword",
    "Severity",
    "Step",
    "Storm",
    "WayOut",
    "imported",
]
