"""What a scan hands on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
lazy from traceback import format_exception

from loopfuse.discover.files import Skipped
from loopfuse.discover.sources import Source, Unreadable, is_notebook, load_source, read_source
from loopfuse.model.findings import Finding
from loopfuse.model.places import Place


class Failure(NamedTuple):
    """An internal error, or a worker's death. The file was not checked, so the run must not pass."""

    path: str
    message: str
    trace: str = ""

    @classmethod
    def of(cls, path: str, error: BaseException) -> Failure:
        trace = "".join(format_exception(error, limit=-30))
        return cls(path, f"internal error ({type(error).__name__}: {error})", trace)

    def among(self, files: int) -> Failure:
        """The same failure, when it cost the results of a whole group."""
        if files == 1:
            return self
        return self._replace(message=f"{self.message}; the {files - 1} connected files were not fully checked either")


class ScanResult:
    def __init__(
        self,
        findings: tuple[Finding, ...] = (),
        checked: tuple[str, ...] = (),
        skipped: tuple[Skipped, ...] = (),
        failures: tuple[Failure, ...] = (),
        directives: Mapping[str, tuple[Any, ...]] | None = None,
        piped: Mapping[str, bytes] | None = None,
    ) -> None:
        self.findings = findings  # sorted; one may lie in another file, when its site or evidence is in a checked one
        self.checked = checked
        self.skipped = skipped
        self.failures = failures
        self.directives = directives or {}  # the `# loopfuse:` comments of each file in view that has any
        self._piped = piped or {}
        self._sources: dict[str, Source | None] = {}
        self._lines: dict[str, Sequence[str]] = {}

    def source(self, path: str) -> Source | None:
        """A file, read when it is first asked for; None if it cannot be read."""
        if path not in self._sources:
            try:
                self._sources[path] = load_source(path, self._piped[path]) if path in self._piped else read_source(path)
            except Unreadable:
                self._sources[path] = None
        return self._sources[path]

    def lines(self, path: str) -> Sequence[str]:
        """The lines that places count, as their author wrote them."""
        if path not in self._lines:
            source = self.source(path)
            self._lines[path] = source.lines if source else ()
        return self._lines[path]

    def cell(self, place: Place) -> tuple[int, int] | None:
        """For a place in a notebook, the cell's number and the line in it, both from 1."""
        source = self.source(place.path) if is_notebook(place.path) else None
        return source.cell(place.line) if source else None
