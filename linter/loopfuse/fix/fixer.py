"""One run of `fix`: chooses the findings, writes the guard and then the files, and keeps an account."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from loopfuse.fix import copies
from loopfuse.fix.files import replace_file
from loopfuse.fix.homes import COPY, Homes
from loopfuse.fix.plan import Changed, Planner
from loopfuse.fix.recheck import identity, unsettled
from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
from loopfuse.scan import ScanResult


class Fixer:
    def __init__(self, settings: Settings, *, unsafe: bool, dry: bool, piped: bool = False) -> None:
        self._settings = settings
        self._unsafe = unsafe
        self._piped = piped
        self._tried: dict[tuple[str, str, str], str] = {}  # why a finding that comes back is left
        self._named: set[str] = set()
        self._unsettled: set[tuple[str, str]] = set()
        self.dry = dry
        self.changed: list[Changed] = []
        self.fixed: list[Finding] = []
        self.left: dict[Finding, str] = {}  # each with the reason
        self.copies: dict[Path, copies.State] = {}  # each as it was found
        self.failures: dict[str, str] = {}

    def fix(self, result: ScanResult, findings: Sequence[Finding]) -> list[str]:
        """Make one round of fixes. Give the files to scan again, where that has brought more findings to light."""
        self._named = self._named or set(result.checked)
        if self._unsettled:
            findings = [finding for finding in findings if identity(finding)[1:] in self._unsettled]
        declined = {finding: why for finding in findings if (why := self._obstacle(finding))}
        wanted = [finding for finding in findings if finding not in declined]
        wanted.sort(key=lambda finding: finding.severity != "error")  # where two fixes disagree, the first wins
        plan = Planner(self._settings, result.source).plan(wanted)
        self.failures |= plan.failures
        written = {new.source.path: new for new in plan.files if self._write(new)}
        self.changed += written.values()
        made = []
        for finding in wanted:
            own = {edit.place.path for edit in finding.fix.edits} if finding.fix else set()
            if finding in plan.declined or own.isdisjoint(written) or not own.isdisjoint(self.failures):
                declined[finding] = plan.declined.get(finding, "its file was not changed")
            else:
                made.append(finding)
            self._tried[identity(finding)] = declined.get(finding, "its fix was made, but did not clear it")
        moves = {} if self.dry else written
        self.fixed = [_moved(finding, moves) for finding in (*self.fixed, *made)]
        earlier = {finding: why for finding, why in self.left.items() if identity(finding)[1:] not in self._unsettled}
        self.left = {_moved(finding, moves): why for finding, why in (earlier | declined).items()}
        if self.dry or self._piped or not written:
            return []
        known = {identity(finding) for finding in set(result.findings).difference(made)}
        self._unsettled = unsettled(made, known, self._settings)
        return sorted({path for path, _ in self._unsettled})

    def refresh(self, checked: Iterable[str]) -> None:
        """Update the copies that the checked files may import, whether or not anything in them needs a fix."""
        folders = {
            outer
            for folder in {Path(os.path.abspath(p)).parent for p in checked}
            for outer in (folder, *folder.parents)
        }
        found = [folder / COPY for folder in sorted(folders) if folder.is_relative_to(self._settings.root)]
        for copy in (*found, Homes(self._settings).configured()):
            # A change of branch leaves a folder with only bytecode behind, which asks for no copy.
            if copy and copy.is_dir() and os.listdir(copy) != ["__pycache__"]:
                self._provide(copy)

    def _obstacle(self, finding: Finding) -> str:
        if not finding.fix:
            return finding.no_fix or f"{finding.message} {finding.advice}".strip()
        if not (finding.fix.safe or self._unsafe):
            return "its fix changes behaviour; `--unsafe` applies it"
        if identity(finding) in self._tried:
            return self._tried[identity(finding)]
        paths = {edit.place.path for edit in finding.fix.edits}
        outside = paths - self._named
        if outside and (outside == paths or self._piped):
            return f"its fix is in `{min(outside)}`, which was not named"
        return ""

    def _provide(self, copy: Path) -> None:
        if copy not in self.copies:
            state = copies.state(copy)
            if state in ("absent", "outdated") and not self.dry:
                copies.install(copy)
            self.copies[copy] = state

    def _write(self, new: Changed) -> bool:
        """The guard comes first, so that no interrupt leaves an import without it."""
        path = Path(new.source.path)
        try:
            if new.copy:
                self._provide(new.copy)
            if not (self.dry or self._piped):
                if path.read_bytes() != new.source.data:
                    self.failures[new.source.path] = "it changed while loopfuse was running"
                    return False
                replace_file(path, new.data)
        except OSError as error:
            self.failures[new.source.path] = f"it or its guard could not be written ({error.strerror})"
            return False
        return True


def _moved(finding: Finding, changed: Mapping[str, Changed]) -> Finding:
    """The finding, with its site where that now is."""
    site = finding.site or finding.place
    growth = changed[site.path].growth if site.path in changed else ()
    return replace(
        finding, site=site._replace(line=site.line + sum(added for after, added in growth if after < site.line))
    )
