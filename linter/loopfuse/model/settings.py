"""The values of `[tool.loopfuse]`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from loopfuse.model.findings import Severity


@dataclass(frozen=True)
class Limits:
    """What a fix writes into the code."""

    steps: int = 50
    seconds: int = 3600
    tokens: int = 5_000_000
    attempts: int = 6


@dataclass(frozen=True)
class Assumptions:
    """What `bounds` and `over-budget` take for granted where the code does not say."""

    start_tokens: int = 5_000
    step_tokens: int = 2_000  # what each pass of a loop adds to the transcript
    reply_tokens: int = 500
    bill_retries: bool = False  # whether the failed requests that an SDK sends again are paid for
    model: str = ""  # for calls whose model the code does not name
    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # dollars a million tokens, in and out
    sizes: Mapping[str, int] = field(default_factory=dict)  # values for symbols


@dataclass(frozen=True)
class Settings:
    limits: Limits = field(default_factory=Limits)
    guard_module: str | None = None
    # Dotted names, with `*` wildcards, of a team's own model gateway, guard and pacing calls.
    model_calls: tuple[str, ...] = ()
    guard_calls: tuple[str, ...] = ()
    pacing_calls: tuple[str, ...] = ()
    max_calls: int | None = None
    max_usd: float | None = None
    assume: Assumptions = field(default_factory=Assumptions)

    # The absolute folder that patterns start from: the settings file's, else the repository's, else the working one.
    root: Path = field(default_factory=Path.cwd)
    exclude: tuple[str, ...] = ()  # in .gitignore syntax
    force_exclude: bool = False  # whether a file that is named is excluded too

    select: frozenset[str] | None = None  # None means every rule that is not opt-in
    extend_select: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()

    # These act on findings after the scan, so they change nothing that is cached.
    severity: Mapping[str, Severity] = field(default_factory=dict)
    per_file_ignores: Mapping[str, frozenset[str]] = field(default_factory=dict)
    fail_on: Severity = "error"
    baseline: str = "loopfuse-baseline.json"

    @property
    def usd_for_a_run(self) -> str:
        """What a fix writes where a library can cap only dollars: `max_usd`, or the token limit at $5 a million."""
        return f"{self.max_usd or self.limits.tokens * 5e-6:g}"

    def enables(self, rule: str, *, opt_in: bool = False) -> bool:
        """Whether a rule runs. `unreadable-file` needs no selecting: an unread file must not pass for a clean one."""
        chosen = not opt_in if self.select is None else rule in self.select
        return (chosen or rule in self.extend_select or rule == "unreadable-file") and rule not in self.ignore
