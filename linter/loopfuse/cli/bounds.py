"""`loopfuse bounds`."""

from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

from loopfuse.cli.options import scan_options
from loopfuse.cli.run import Run
from loopfuse.discover.settings import read_assumptions
from loopfuse.model.errors import InputError
from loopfuse.model.settings import Assumptions
from loopfuse.report.progress import progress_line
from loopfuse.report.summary import failures
from loopfuse.report.terminal import visible
from loopfuse.scan import survey
lazy from loopfuse.discover.stack import run_deep
lazy from loopfuse.report.bounds import Report
lazy from loopfuse.scan.prices import remembered_prices

_TOKENS = click.IntRange(0, 10**12 - 1)


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "html"]),
    default="text",
    show_default=True,
    help="The kind of report.",
)
@click.option("-o", "--output-file", type=click.Path(dir_okay=False, path_type=Path), help="Write the report here.")
@click.option(
    "--start-tokens", type=_TOKENS, metavar="N", help=f"The first request's size. [default: {Assumptions.start_tokens}]"
)
@click.option(
    "--step-tokens", type=_TOKENS, metavar="N", help=f"What each step adds to it. [default: {Assumptions.step_tokens}]"
)
@click.option(
    "--reply-tokens", type=_TOKENS, metavar="N", help=f"Each reply's size. [default: {Assumptions.reply_tokens}]"
)
@click.option("--model", metavar="NAME", help="The model of the calls that name none.")
@click.option("--price", multiple=True, metavar="MODEL=IN,OUT", help="A model's dollars for a million tokens.")
@click.option("--size", multiple=True, metavar="SYMBOL=N", help="A symbol's value, as in 'len(docs)=100'.")
@click.option("-v", "--verbose", is_flag=True, help="In text, draw every entry point and give every proof in full.")
@scan_options
def command(form: str, output_file: Path | None, verbose: bool, **options: Any) -> None:
    """Say the worst that one request can cost, and why each loop ends.

    It reports and does not judge: set `max-calls` or `max-usd` to have `check` fail on a worst case.
    """
    flags = {
        name: options.pop(name) for name in ("start_tokens", "step_tokens", "reply_tokens", "model", "price", "size")
    }
    run = Run(**options)
    settings = replace(run.settings, assume=_assumed(run.settings.assume, **flags))
    with progress_line() as progress:
        task = attrgetter("entries", "cycles")
        result, groups = survey(
            run.paths, settings, task, jobs=run.jobs, cache=run.cache, stdin=run.stdin, progress=progress
        )
    with remembered_prices(run.cache) as prices:
        render = import_module(f"loopfuse.report.bounds_{form}").render
        text = run_deep(lambda: render(Report(result, groups, settings, prices, verbose)))
    if output_file:
        output_file.parent.mkdir(parents=True, exist_ok=True)
    with output_file.open("w", encoding="utf-8", errors="backslashreplace") if output_file else nullcontext() as file:
        click.echo(text, file, nl=False, color=run.colour and not output_file)
    for finding in result.findings:
        click.echo(visible(f"{finding.place.path}:{finding.place.line}: {finding.message}"), err=True)
    if result.failures:
        click.echo(failures(result), err=True)
    raise SystemExit(2 if result.failures else 1 if result.findings else 0)


def _assumed(settings: Assumptions, price: tuple[str, ...], size: tuple[str, ...], **flags: Any) -> Assumptions:
    try:
        prices = {name: [float(rate) for rate in rates.split(",")] for name, rates in map(_pair, price)}
        sizes = {name: int(count) for name, count in map(_pair, size)}
    except ValueError:
        raise InputError(
            "--price takes MODEL=IN,OUT, as in `gpt-4o=2.5,10`, and --size takes SYMBOL=N, as in `len(docs)=100`."
        ) from None
    given = read_assumptions({"prices": prices, "sizes": sizes}, "assume")
    flags = {name: value for name, value in flags.items() if value is not None}
    return replace(
        settings, prices={**settings.prices, **given.prices}, sizes={**settings.sizes, **given.sizes}, **flags
    )


def _pair(text: str) -> list[str]:
    return text.rsplit("=", 1)
