"""Carries what is known of a group over edits: its findings if they still stand, or else the conclusions that do."""

import ast
import warnings
from collections.abc import Mapping, Sequence

from loopfuse.index import ModuleTable, Summary, may_reach_a_model, summarise
from loopfuse.index.ledger import Numbered, renumbered
from loopfuse.index.replay import Edit
from loopfuse.scan.packing import pack, unpack
from loopfuse.scan.records import Carried, Record

Edits = Mapping[str, tuple[bytes, bytes]]  # each changed file's old and new summary; empty where it is not in the group


def carry(findings: bytes, record: Record, edits: Edits, before: Sequence[str], after: Sequence[str]) -> Carried:
    """`before` and `after` are the group's files."""
    premises: dict[str, Numbered] = {path: {} for path in ("", *edits)}
    for number, premise in unpack(record.premises).items():
        if premise[0] in premises:
            premises[premise[0]][number] = premise
    searches = {number: premise for number, premise in premises[""].items() if premise[1] == "searched"}
    broken = set() if before == after else _redirected(premises[""], before, after)
    identities, moves, stands = dict(record.identities), {}, before == after
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="<unknown>")  # what `ast.parse` calls the checked code
        for path, packed in edits.items():
            old, new = (Summary(*unpack(each)) if each else summarise(path, "", ast.parse("")) for each in packed)
            edit = Edit(old, new, identities.pop(path, None))
            broken.update(number for number, each in premises[path].items() if not (all(packed) and edit.keeps(each)))
            broken.update(number for number, each in searches.items() if not edit.keeps(each))
            if all(packed):
                identities[path], moves[path] = edit.identities, edit.moves
            stands = stands and may_reach_a_model([old]) <= may_reach_a_model([new])
    for number, premise in premises[""].items():
        if premise[1] == "bundled" and not broken.isdisjoint(premise[2]):
            broken.add(number)
    moved = pack(renumbered(unpack(findings), moves)) if stands and not broken else None
    return Carried(moved, record._replace(identities=identities), broken)


def _redirected(premises: Numbered, before: Sequence[str], after: Sequence[str]) -> set[int]:
    """The imports that mean another file now."""
    old, new, remaining = ModuleTable(before), ModuleTable(after), set(after)
    imports = ((number, premise[2:]) for number, premise in premises.items() if premise[1] == "imported")
    return {number for number, each in imports if each[1] not in remaining or old.find(*each) != new.find(*each)}
