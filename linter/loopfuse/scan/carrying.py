"""Carries what is known of a group over edits: its findings if they still stand, or else the conclusions that do."""

import ast
import warnings
from collections.abc import Mapping, Sequence

from loopfuse.index import ModuleTable, Summary, may_reach_a_model, summarise
from loopfuse.index.ledger import Premise, renumbered
from loopfuse.index.replay import Edit
from loopfuse.scan.packing import pack, unpack
from loopfuse.scan.records import Carried, Record

Edits = Mapping[str, tuple[bytes, bytes]]  # each changed file's old and new summary; empty where it is not in the group


def carry(findings: bytes, record: Record, edits: Edits, before: Sequence[str], after: Sequence[str]) -> Carried:
    """`before` and `after` are the group's files."""
    premises: dict[str, list[Premise]] = {path: [] for path in ("", *edits)}
    for premise in unpack(record.premises):
        if premise[0] in premises:
            premises[premise[0]].append(premise)
    searches = [premise for premise in premises[""] if premise[1] == "searched"]
    broken = set() if before == after else _redirected(premises[""], before, after)
    identities, moves, stands = dict(record.identities), {}, before == after
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="<unknown>")  # what `ast.parse` calls the checked code
        for path, packed in edits.items():
            old, new = (Summary(*unpack(each)) if each else summarise(path, "", ast.parse("")) for each in packed)
            edit = Edit(old, new, identities.pop(path, None))
            broken.update(each for each in premises[path] if not (all(packed) and edit.keeps(each)))
            broken.update(each for each in searches if not edit.keeps(each))
            if all(packed):
                identities[path], moves[path] = edit.identities, edit.moves
            stands = stands and may_reach_a_model([old]) <= may_reach_a_model([new])
    bundles = [premise for premise in premises[""] if premise[1] == "bundled"]
    while more := [each for each in bundles if each not in broken and not broken.isdisjoint(each[2])]:
        broken.update(more)
    moved = pack(renumbered(unpack(findings), moves)) if stands and not broken else None
    return Carried(moved, record._replace(identities=identities), broken)


def _redirected(premises: list[Premise], before: Sequence[str], after: Sequence[str]) -> set[Premise]:
    """The imports that mean another file now."""
    old, new, remaining = ModuleTable(before), ModuleTable(after), set(after)
    imports = (premise for premise in premises if premise[1] == "imported")
    return {each for each in imports if each[3] not in remaining or old.find(*each[2:]) != new.find(*each[2:])}
