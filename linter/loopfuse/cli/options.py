"""The options that commands share. `Run` takes their values."""

from collections.abc import Callable
from typing import Any, get_args

import click

from loopfuse.model.findings import Severity
lazy from loopfuse.scan.rules import rule_names


def complete_rule(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    earlier, comma, last = typed.rpartition(",")
    return [earlier + comma + name for name in rule_names() if name.startswith(last)]


def _rules[Command: Callable[..., Any]](flag: str, text: str) -> Callable[[Command], Command]:
    return click.option(flag, multiple=True, metavar="RULE,...", shell_complete=complete_rule, help=text)


def _with[Command: Callable[..., Any]](command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def scan_options[Command: Callable[..., Any]](command: Command) -> Command:
    """What to read, and how."""
    return _with(
        command,
        click.argument(
            "paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, readable=False, allow_dash=True)
        ),
        click.option(
            "--config", type=click.Path(exists=True, dir_okay=False), help="Read settings from this TOML file."
        ),
        click.option("--isolated", is_flag=True, help="Read no settings file."),
        click.option("--exclude", multiple=True, metavar="PATTERN", help="Also skip paths that match this."),
        click.option("--force-exclude", is_flag=True, help="Skip excluded files even when they are named."),
        click.option("--stdin-filename", metavar="PATH", help="The file that standard input (`-`) stands for."),
        click.option(
            "-j",
            "--jobs",
            type=click.IntRange(min=1),
            metavar="N",
            help="Processes to use. [default: one a core, up to 16]",
        ),
        click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
        click.option(
            "--color", type=click.Choice(["auto", "always", "never"]), default="auto", help="When to use colour."
        ),
    )


def selection_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Which rules run, and where accepted findings are kept."""
    return _with(
        command,
        _rules("--select", "Run only these rules; `all` includes the opt-in ones."),
        _rules("--extend-select", "Run these rules too."),
        _rules("--ignore", "Do not run these rules."),
        click.option(
            "--baseline",
            type=click.Path(dir_okay=False),
            help="The file of accepted findings. [default: loopfuse-baseline.json]",
        ),
    )


def gate_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Which findings are reported, and which of them fail."""
    return _with(
        command,
        selection_options,
        click.option("--no-baseline", is_flag=True, help="Include the findings that the baseline accepts."),
        click.option("--changed-since", metavar="REF", help="Leave out the findings that this git ref already had."),
        click.option("--tracked", is_flag=True, help="Leave out files that git does not track."),
        click.option(
            "--fail-on",
            type=click.Choice(get_args(Severity)),
            help="The least severity that exits with 1. [default: error]",
        ),
    )
