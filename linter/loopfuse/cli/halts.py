"""`loopfuse halts`."""

import json
from typing import BinaryIO

import click

from loopfuse.model.errors import InputError
from loopfuse.report import halts
from loopfuse.report.terminal import plural


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="The output format.")
def command(file: BinaryIO, form: str) -> None:
    """Sum up the guard's halt records.

    FILE is the one that LOOPFUSE_RECORDS named while the program ran, or - for standard input.
    """
    records = halts.read(file)
    for lines, why in (
        (records.unreadable, "cut off or not a halt record"),
        (records.newer, "written by a newer guard, so upgrade loopfuse"),
    ):
        if lines:
            click.echo(f"warning: skipped {plural(len(lines), 'line')}, from line {lines[0]}: {why}", err=True)
    if not records.halts and (records.unreadable or records.newer):
        raise InputError(f"{file.name} holds no halt record that can be read")
    summary = halts.summarise(records.halts)
    click.echo(json.dumps(summary, indent=2) if form == "json" else halts.text(summary))
