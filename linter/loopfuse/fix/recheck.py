"""A quick look at fixed code, which spares `fix` a second scan of the whole project unless one is needed."""

from collections.abc import Container, Sequence

from loopfuse.discover.stack import run_deep
from loopfuse.model.edits import Guard
from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
from loopfuse.scan.analysing import Group, analyse, run_rules
from loopfuse.scan.indexing import Indexed, index_batch
from loopfuse.scan.packing import unpack

Identity = tuple[str, str, str]


def identity(finding: Finding) -> Identity:
    """What stays the same about a finding when lines move."""
    return finding.rule, (finding.site or finding.place).path, finding.scope


def unsettled(fixed: Sequence[Finding], known: Container[Identity], settings: Settings) -> set[tuple[str, str]]:
    """The fixed functions, by file and name, with a finding that is not known: the old one, or one that it hid.

    Only the files that the evidence passes through are read, so the answer is a reason to scan and not a verdict.
    """
    fixed = [finding for finding in fixed if not _is_final(finding)]
    if not fixed:
        return set()
    edited = {edit.place.path for finding in fixed if finding.fix for edit in finding.fix.edits}
    places = (place for finding in fixed for place in (finding.place, *(note.place for note in finding.related)))
    paths = sorted({*edited, *(place.path for place in places)})
    indexed = zip(paths, run_deep(index_batch, [(path, None) for path in paths]), strict=True)
    group = {path: result.summary for path, result in indexed if isinstance(result, Indexed) and result.summary}
    functions = {identity(finding)[1:] for finding in fixed}
    found = map(identity, unpack(run_deep(analyse, run_rules, settings, Group(group)).values))
    return {one[1:] for one in found if one not in known} & functions


def _is_final(finding: Finding) -> bool:
    """An error's guard that also caps tokens, or that times a poll, leaves nothing for a lesser rule to ask for."""
    return finding.severity == "error" and all(
        isinstance(edit, Guard) and (edit.kind == "poll" or "tokens" in dict(edit.arguments))
        for edit in (finding.fix.edits if finding.fix else ())
    )
