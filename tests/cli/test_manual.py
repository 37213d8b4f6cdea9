import re
import sys

import click
import pytest
from support.cli import loopfuse, run, write
from support.samples import REPOSITORY

from loopfuse.cli import main


def manual(page):
    return (REPOSITORY / "docs" / page).read_text(encoding="utf-8")


def test_the_rule_pages_are_current(tmp_path):
    assert run(REPOSITORY, sys.executable, "scripts/document_rules.py", tmp_path).returncode == 0
    wanted, kept = (
        {p.name: p.read_bytes() for p in folder.iterdir()} for folder in (tmp_path, REPOSITORY / "docs/rules")
    )
    assert kept == wanted, "Run `python scripts/document_rules.py`."


@pytest.mark.parametrize("name", ["check", "baseline"])
def test_every_option_is_documented(name):
    flags = {flag for option in main.get_command(click.Context(main), name).params for flag in option.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= set(re.findall(r"--[\w-]+", manual("cli.md")))


def test_every_setting_is_documented(tmp_path):
    write(tmp_path, {"pyproject.toml": "[tool.loopfuse]\nqqq = 1"})
    keys = loopfuse(tmp_path, "check").stderr.partition("The keys are ")[2].strip(".\n").split(", ")
    assert "exclude" in keys
    assert [key for key in keys if f"| `{key}` |" not in manual("settings.md")] == []


def test_the_documented_settings_are_accepted(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", manual("settings.md"), re.DOTALL)
    assert examples
    for example in examples:
        write(tmp_path, {"pyproject.toml": example})
        done = loopfuse(tmp_path, "check")
        assert done.returncode == 0, done.stderr
