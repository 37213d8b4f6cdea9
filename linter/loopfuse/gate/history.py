"""`--changed-since`. A diff cannot show that an edit here unbounded a loop there, so the old commit is checked too."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from loopfuse.discover.files import is_input
from loopfuse.gate import git
from loopfuse.gate.identity import identify, match, relative
from loopfuse.gate.standing import standing
from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
from loopfuse.scan import ScanResult, scan


def already_present(
    found: Sequence[Finding],
    in_question: Sequence[Finding],
    result: ScanResult,
    settings: Settings,
    commit: str,
    jobs: int | None,
) -> set[int]:
    """The positions in `found` of findings that the commit had too. Only the files `in_question` are looked at."""
    here, top = Path.cwd(), git.top_folder()
    former = git.former_names(top, commit)
    names = {former.get(name, name) for name in {relative(finding.place.path, top) for finding in in_question}}
    with TemporaryDirectory(prefix="loopfuse-") as scratch:
        copy = Path(scratch).resolve() / top.name
        git.export(top, commit, lambda name: name in names or is_input(name), copy)
        paths = [copy / name for name in sorted(names) if not name.startswith("../") and (copy / name).is_file()]
        if not paths:
            return set()
        root = copy / settings.root.relative_to(top) if settings.root.is_relative_to(top) else copy
        then = replace(settings, root=root)
        os.chdir(copy)
        try:
            before = scan(paths, then, jobs=jobs, cache=False)
            known = identify(standing(before, then)[0], before, copy)
        finally:
            os.chdir(here)
    now = [
        identity._replace(key=identity.key._replace(path=former.get(identity.key.path, identity.key.path)))
        for identity in identify(found, result, top)
    ]
    return match(now, known)[0]
