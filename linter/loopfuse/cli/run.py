"""One invocation: turns the shared options into settings, a scan, a review and a report."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO

import click

from loopfuse import gate
from loopfuse.discover.settings import find_settings, known_rules, read_settings
from loopfuse.model.findings import Severity
from loopfuse.report.progress import progress_line
from loopfuse.report.summary import failures, summary
from loopfuse.report.terminal import wants_colour
from loopfuse.scan import ScanResult, scan
from loopfuse.scan.rules import rule_names
lazy from loopfuse.gate.git import fork_point

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab")  # each is a module of loopfuse.report


class Run:
    def __init__(
        self,
        paths: Sequence[str] = (),
        *,
        config: str | None = None,
        isolated: bool = False,
        exclude: Sequence[str] = (),
        force_exclude: bool = False,
        stdin_filename: str | None = None,
        jobs: int | None = None,
        no_cache: bool = False,
        color: str = "auto",
        select: Sequence[str] = (),
        extend_select: Sequence[str] = (),
        ignore: Sequence[str] = (),
        baseline: str | None = None,
        no_baseline: bool = False,
        changed_since: str | None = None,
        tracked: bool = False,
        fail_on: Severity | None = None,
    ) -> None:
        piped = "-" in paths or stdin_filename is not None
        if piped and set(paths) - {"-"}:
            raise click.UsageError("Standard input cannot be checked together with other paths.")
        if config and isolated:
            raise click.UsageError("--config and --isolated contradict each other.")
        self.paths = [stdin_filename or "-"] if piped else list(paths or ["."])
        self.jobs, self.cache, self.tracked = jobs, not no_cache, tracked and not piped
        self.colour, self._color = wants_colour(color), color

        rules = rule_names()
        start = Path(os.path.commonpath([os.path.abspath(path) for path in self.paths]))
        found = (
            read_settings(Path(os.path.abspath(config)), rules)
            if config
            else find_settings(start, rules, isolated=isolated)
        )

        def named(flag: str, values: Sequence[str]) -> frozenset[str]:
            return known_rules([name.strip() for value in values for name in value.split(",")], rules, flag)

        selected, added = named("--select", select), named("--extend-select", extend_select)
        self.settings = replace(
            found,
            select=selected or found.select,
            extend_select=added if selected else added | found.extend_select,
            ignore=(found.ignore - selected - added) | named("--ignore", ignore),
            exclude=(*found.exclude, *exclude),
            force_exclude=force_exclude or found.force_exclude,
            fail_on=fail_on or found.fail_on,
        )
        self.baseline_file = Path(baseline) if baseline else found.root / found.baseline
        self._use_baseline = not no_baseline and (baseline is not None or self.baseline_file.exists())
        self._since = None
        if changed_since is not None:
            self._since = fork_point(changed_since)
        self.stdin = sys.stdin.buffer.read() if piped else None

    def scan(self) -> ScanResult:
        with progress_line() as progress:
            return scan(
                self.paths, self.settings, jobs=self.jobs, cache=self.cache, stdin=self.stdin, progress=progress
            )

    def review(self, result: ScanResult) -> gate.Review:
        baseline = self.baseline_file if self._use_baseline else None
        return gate.review(
            result, self.settings, baseline=baseline, since=self._since, tracked=self.tracked, jobs=self.jobs
        )

    def report(self, review: gate.Review, form: str, *, to: IO[str] | None = None, verbose: bool = False) -> None:
        """Every format but `text` has its stream to itself."""
        text = import_module(f"loopfuse.report.{form}").render(review)
        click.echo(text, to, nl=False, color=self.colour if to is None else self._color == "always")
        if review.result.failures:
            click.echo(failures(review.result), err=True)
        if form in ("text", "concise", "github") or verbose:
            click.echo(summary(review, verbose=verbose), err=form != "text" or to is not None, color=self.colour)
