"""One run of `fix`: chooses the findings, writes the guard and then the files, and keeps an account."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from loopfuse.fix import copies
from loopfuse.fix.files import replace_file
from loopfuse.fix.homes import COPY, Homes
from loopfuse.fix.plan import Changed, Planner
from loopfuse.model.findings import Finding
from loopfuse.model.settings import Settings
from loopfuse.scan import ScanResult


class Fixer:
    def __init__(self, settings: Settings, *, unsafe: bool, dry: bool, piped: bool = False) -> None:
        self._settings = settings
        self._unsafe = unsafe
        self._piped = piped
        self._declined: dict[Finding, str] = {}
        self._tried: dict[tuple[str, str, str], str] = {}  # why a finding that comes back is left
        self.dry = dry
        self.changed: list[Changed] = []
        self.fixed: list[Finding] = []
        self.copies: dict[Path, copies.State] = {}  # each as it was found
        self.failures: dict[str, str] = {}

    def fix(self, result: ScanResult, findings: Sequence[Finding]) -> bool:
        """Make one round of fixes, and say whether any file changed. A fix can bring a lesser finding to light."""
        self._declined = {finding: why for finding in findings if (why := self._obstacle(finding, result))}
        wanted = [finding for finding in findings if finding not in self._declined]
        wanted.sort(key=lambda finding: finding.severity != "error")  # where two fixes disagree, the first wins
        plan = Planner(self._settings, result.source).plan(wanted)
        self._declined |= plan.declined
        self.failures |= plan.failures
        written = [new for new in plan.files if self._write(new)]
        self.changed += written
        paths = {new.source.path for new in written}
        for finding in plan.fixed:
            self._tried[_identity(finding)] = "its fix was made, but did not clear it"
            own = {edit.place.path for edit in finding.fix.edits} if finding.fix else set()
            if own & paths and own.isdisjoint(self.failures):
                self.fixed.append(finding)
            else:
                self._declined[finding] = "its file was not changed"
        self._tried |= {_identity(finding): why for finding, why in self._declined.items() if finding in wanted}
        return bool(written)

    def why_left(self, finding: Finding) -> str:
        return self._declined.get(finding, "it came to light in the last round; run `loopfuse fix` again")

    def refresh(self, checked: Iterable[str]) -> None:
        """Update the copies that the checked files may import, whether or not anything in them needs a fix."""
        folders = {
            outer
            for folder in {Path(os.path.abspath(p)).parent for p in checked}
            for outer in (folder, *folder.parents)
        }
        found = [folder / COPY for folder in sorted(folders) if folder.is_relative_to(self._settings.root)]
        for copy in (*found, Homes(self._settings).configured()):
            if copy and copy.is_dir():
                self._provide(copy)

    def _obstacle(self, finding: Finding, result: ScanResult) -> str:
        if not finding.fix:
            return finding.no_fix or "it has no automatic fix"
        if not (finding.fix.safe or self._unsafe):
            return "its fix changes behaviour; `--unsafe` applies it"
        if _identity(finding) in self._tried:
            return self._tried[_identity(finding)]
        paths = {edit.place.path for edit in finding.fix.edits}
        outside = paths.difference(result.checked)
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


def _identity(finding: Finding) -> tuple[str, str, str]:
    """What stays the same about a finding when lines move."""
    return finding.rule, (finding.site or finding.place).path, finding.scope
