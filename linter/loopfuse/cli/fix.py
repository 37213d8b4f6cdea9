"""`loopfuse fix`"""

import sys
from typing import Any

import click

from loopfuse.cli.options import gate_options, scan_options
from loopfuse.cli.run import Run
lazy from loopfuse.fix import summary
lazy from loopfuse.fix.fixer import Fixer

ROUNDS = 4  # a fix can bring a lesser finding to light


@click.command()
@scan_options
@gate_options
@click.option("--diff", is_flag=True, help="Print the changes, and write nothing.")
@click.option("--unsafe", is_flag=True, help="Also apply the fixes that change what a healthy run does.")
def command(diff: bool, unsafe: bool, **options: Any) -> None:
    """Put a limit on each runaway loop.

    The guard that the fixes use is copied into your project, so the fixed code runs without loopfuse.
    """
    run = Run(**options)
    piped = run.stdin is not None
    fixer = Fixer(run.settings, unsafe=unsafe, dry=diff, piped=piped)
    failures: dict[str, str] = {}
    for _ in range(ROUNDS):
        result = run.scan()
        review = run.review(result)
        fixer.refresh(result.checked)
        failures |= {failure.path: failure.message for failure in result.failures}
        if not (again := fixer.fix(result, review.findings)):
            break
        run.paths = again

    if diff:
        for new in fixer.changed:
            readable = run.colour or sys.stdout.isatty()
            click.echo(
                "\n".join(summary.coloured_diff(new)) + "\n" if readable else summary.diff(new),
                nl=False,
                color=run.colour,
            )
    elif piped:
        click.echo(fixer.changed[0].data if fixer.changed else run.stdin, nl=False)
    fixer.failures |= failures
    for line in summary.summary(fixer):
        click.echo(line, err=diff or piped, color=run.colour)
    standing = review if diff else review._replace(findings=list(fixer.left))
    raise SystemExit(2 if fixer.failures else standing.status)
