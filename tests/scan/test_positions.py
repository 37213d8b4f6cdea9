"""The cache moves findings with their lines, so a verdict may depend only on the order of lines within one file."""

import ast
from pathlib import Path

import pytest
from support.cli import write
from support.programs import LLM

from loopfuse.index.reading import Reading
from loopfuse.model.settings import Settings
from loopfuse.scan import survey
from loopfuse.scan.analysing import run_rules
from loopfuse.scan.rules import rule_names

EVERY_RULE = Settings(select=frozenset(rule_names()), max_calls=20)


class Line(int):
    """A line's number that knows its file, and fails where it is taken for another's or put in a text unrecorded."""

    __hash__ = int.__hash__

    def __reduce__(self):
        return int, (int(self),)

    def __format__(self, padding):
        is_quoted = (self.reading.path, "quoted", int(self)) in self.reading.ledger.premises
        assert padding or is_quoted, "a line's number in a text needs `Module.quote`"
        return format(int(self), padding)

    def check(self, reading):
        assert reading is self.reading, f"a line of {self.reading.path} is mixed up with {reading.path}"


def checked_comparison(name):
    def compare(line, other):
        line.check(getattr(other, "reading", line.reading))
        return getattr(int, name)(line, other)

    return compare


for name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
    setattr(Line, name, checked_comparison(name))


@pytest.fixture(autouse=True)
def lines_know_their_files(monkeypatch):
    def marking(parse):
        def marked(reading, *arguments):
            tree = parse(reading, *arguments)
            for node in ast.walk(tree):
                for edge in ("lineno", "end_lineno") if hasattr(node, "lineno") else ():
                    setattr(node, edge, Line(getattr(node, edge)))
                    getattr(node, edge).reading = reading
            return tree

        return marked

    def line(reading, number, read=Reading.line):
        if isinstance(number, Line):
            number.check(reading)
        return read(reading, number)

    monkeypatch.setattr(Reading, "parse_outline", marking(Reading.parse_outline))
    monkeypatch.setattr(Reading, "parse_function", marking(Reading.parse_function))
    monkeypatch.setattr(Reading, "line", line)


def assert_analysed_with_no_mix_up():
    result, counts = survey(["."], EVERY_RULE, lambda group: len([*run_rules(group)]), jobs=1, cache=False)
    assert not result.failures, result.failures[0].trace
    assert sum(counts)


def test_the_fixtures(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "fixtures")
    assert_analysed_with_no_mix_up()


def test_a_default_in_a_callee_from_another_file(project):
    helper = "from llm import ask\n\n\ndef step(task, style=None):\n    style = style or 'brief'\n"
    helper += "    if task is None:\n        raise ValueError(style)\n    return ask(task)\n"
    agent = "from helper import step\n\n\ndef work(task):\n    while 'DONE' not in step(task):\n        pass\n"
    write(project, {"llm.py": LLM, "helper.py": helper, "agent.py": agent})
    assert_analysed_with_no_mix_up()
