"""`loopfuse explain`."""

import sys

import click
lazy from rich.console import Console
lazy from rich.markdown import Markdown
lazy from rich.table import Table

from loopfuse.cli.options import complete_rule
from loopfuse.discover.settings import known_rules
from loopfuse.report.pages import by_severity, level, page
from loopfuse.report.terminal import wants_colour
from loopfuse.scan.rules import Rule, load_rule, rule_names


@click.command()
@click.argument("rule", required=False, shell_complete=complete_rule)
def command(rule: str | None) -> None:
    """Show a rule's page, or list the rules."""
    rules = by_severity(map(load_rule, known_rules([rule or "all"], rule_names(), "explain")))
    if sys.stdout.isatty():
        _draw(rules, pages=bool(rule))
    elif rule:
        click.echo("\n".join(map(page, rules)), nl=False)
    else:
        width = max(len(each.name) for each in rules)
        click.echo("\n".join(f"{each.name:{width}}  {level(each):12}  {each.summary}" for each in rules))


def _draw(rules: list[Rule], *, pages: bool) -> None:
    console = Console(color_system="auto" if wants_colour() else None, markup=False, emoji=False, highlight=False)
    console.width = min(console.width, 120)
    if pages:
        console.print(Markdown("\n".join(map(page, rules)), code_theme="ansi_dark", hyperlinks=False))
        return
    table = Table(box=None, pad_edge=False)
    table.add_column("Rule", style="cyan", no_wrap=True)
    table.add_column("Severity", no_wrap=True)
    table.add_column("Finds")
    for rule in rules:
        table.add_row(rule.name, level(rule), rule.summary)
    console.print(table, "\n`loopfuse explain RULE` shows a rule's page.")
