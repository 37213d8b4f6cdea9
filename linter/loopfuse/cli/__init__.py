"""The command line: a module for each command, imported only when it is used."""

import sys
from importlib import import_module
from typing import Any
lazy import traceback

import click

from loopfuse import __version__
from loopfuse.model.errors import InputError, suggestion
from loopfuse.report.terminal import visible

COMMANDS = ["check", "fix", "baseline", "explain", "bounds", "halts", "completion"]


class Failure(click.ClickException):
    """Click and Python both exit with 1 on an error, which CI would read as findings."""

    exit_code = 2


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            advice = suggestion(args[0], COMMANDS) or f" To check a path, run `loopfuse check {args[0]}`."
            ctx.fail(visible(f"there is no command `{args[0]}`.{advice}"))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError, click.exceptions.Exit, BrokenPipeError:
            raise
        except KeyboardInterrupt:
            ctx.exit(130)
        except (InputError, OSError, click.ClickException) as error:
            raise Failure(visible(str(error), lines=True)) from error
        except Exception as error:
            raise Failure(f"this is a bug in loopfuse.\n{visible(traceback.format_exc(), lines=True)}") from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "-V", "--version", message="loopfuse %(version)s")
def main() -> None:
    """Find the loops in Python agent code that can call a model for ever, and fix them.

    Exit status: 0 when clean, 1 for findings, 2 when loopfuse could not do its job.
    """
    # Source code may hold characters that the terminal's encoding lacks.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
