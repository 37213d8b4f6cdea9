"""The values of `[tool.loopfuse]`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Limits:
    """What a fix writes into the code."""

    steps: int = 50
    seconds: int = 3600
    tokens: int = 5_000_000
    attempts: int = 6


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
