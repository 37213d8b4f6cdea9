"""`loopfuse check`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from loopfuse.cli.options import gate_options, scan_options
from loopfuse.cli.run import FORMATS, Run


@click.command()
@click.option(
    "--format", "form", type=click.Choice(FORMATS), default="text", show_default=True, help="The kind of report."
)
@click.option("-o", "--output-file", type=click.Path(dir_okay=False, path_type=Path), help="Write the report here.")
@gate_options
@click.option("--exit-zero", is_flag=True, help="Exit with 0 despite findings. A failure still exits with 2.")
@click.option("-v", "--verbose", is_flag=True, help="List the files that were checked and skipped.")
@scan_options
def command(form: str, output_file: Path | None, exit_zero: bool, verbose: bool, **options: Any) -> None:
    """Report the loops that can call a model for ever.

    PATH is a file or a folder (by default the working one), or `-` for standard input. Named files are judged with
    their whole project in view.
    """
    run = Run(**options)
    review = run.review(run.scan())
    if output_file:
        output_file.parent.mkdir(parents=True, exist_ok=True)
    with output_file.open("w", encoding="utf-8") if output_file else nullcontext() as file:
        run.report(review, form, to=file, verbose=verbose)
    raise SystemExit(0 if exit_zero and review.status == 1 else review.status)
