"""`loopfuse baseline`."""

import os
from collections import Counter
from typing import Any

import click

from loopfuse.cli.options import scan_options, selection_options
from loopfuse.cli.run import Run
from loopfuse.gate.baseline import in_scope, read_baseline, write_baseline
from loopfuse.gate.identity import identify, match
from loopfuse.gate.standing import standing
from loopfuse.model.errors import InputError
from loopfuse.report.summary import failures
from loopfuse.report.terminal import plural, visible


@click.command()
@click.option("--prune", is_flag=True, help="Only drop the entries that no longer occur; accept nothing new.")
@selection_options
@scan_options
def command(prune: bool, **options: Any) -> None:
    """Accept today's findings, so that only new ones fail.

    They go into a file that `check` and `fix` find by themselves. Entries for other paths and rules are kept.
    """
    run = Run(**options)
    file = run.baseline_file
    before = read_baseline(file) if prune or file.exists() else []
    result = run.scan()
    if result.failures:
        raise InputError(f"The scan was incomplete, so the baseline was left as it was.\n{failures(result)}")
    found = identify(standing(result, run.settings)[0], result, run.settings.root)
    matched, unmatched = match(found, before)
    stale = in_scope(unmatched, result, run.settings)
    new = [] if prune else [identity for position, identity in enumerate(found) if position not in matched]
    after = [*(Counter(before) - Counter(stale)).elements(), *new]
    write_baseline(file, after)

    name = visible(os.path.relpath(file))
    changes = f" ({len(new)} added, {len(stale)} dropped)" if before else ""
    click.echo(f"{name} accepts {plural(len(after), 'finding')}{changes}.")
    for rule, count in sorted(Counter(identity.key.rule for identity in after).items()):
        click.echo(f"{count:>6}  {visible(rule)}")
    if any(identity.key.rule == "unreadable-file" for identity in after):
        click.echo("The unreadable files are not checked for loops until they are mended.")
    if new:
        click.echo("Commit it: `loopfuse check` now reports only new findings. `--no-baseline` shows them all.")
