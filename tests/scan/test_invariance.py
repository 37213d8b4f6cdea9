"""Reformatting, renaming locals and adding comments change no verdict, over every fixture."""

import ast
import io
import random
import shutil
import tokenize
from collections import Counter
from pathlib import Path

import pytest

from loopfuse.discover.sources import read_source
from loopfuse.discover.syntax import parse
from loopfuse.model.settings import Settings
from loopfuse.scan import survey
from loopfuse.scan.analysing import run_rules
from loopfuse.scan.rules import rule_names

FIXTURES = Path(__file__).parents[2] / "fixtures"
CASES = sorted(
    path
    for path in FIXTURES.glob("*/*")
    if (path.is_dir() or path.suffix == ".py") and ".fixed" not in path.name and path.name != "__pycache__"
)
# Each would mislead an analysis that read the text and not the code.
COMMENTS = ["# while True: break", "# max_steps = 5", "# input()", "# it's “def f(): ask()”", '# """', "# @retry(", "#"]


def reformat(code, chance):
    """Other quotes and indentation, and lines broken at random inside brackets."""
    code = ast.unparse(parse(code)) + "\n"
    unit = chance.choice(["  ", "\t", "    "])
    edits, depth, in_string = [], 0, 0
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        kind = tokenize.tok_name[token.type]
        in_string += kind.endswith("STRING_START") - kind.endswith("STRING_END")
        if kind == "OP" and not in_string:
            depth += (token.string in "([{") - (token.string in ")]}")
            if depth and token.string in "([{,." and chance.random() < 0.4:
                edits.append(token.start if token.string == "." else token.end)
    lines = code.split("\n")
    for line, column in reversed(edits):
        lines[line - 1] = lines[line - 1][:column] + "\n" + " " * chance.randrange(9) + lines[line - 1][column:]
    for line in code_lines(code):
        text = lines[line - 1].lstrip(" ")
        lines[line - 1] = unit * ((len(lines[line - 1]) - len(text)) // 4) + text
    return "\n".join(lines)


def code_lines(code):
    """The lines that do not start inside a string."""
    strings = (node for node in ast.walk(parse(code)) if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {line for node in strings for line in range(node.lineno + 1, node.end_lineno + 1)}
    return [line for line in range(1, code.count("\n") + 2) if line not in inside]


def add_comments(code, chance):
    lines = code.split("\n")
    for line in code_lines(code):
        if line > 1 and not lines[line - 2].endswith("\\") and chance.random() < 0.5:
            above = "\n" * chance.randrange(2) + " " * chance.randrange(9) + chance.choice(COMMENTS)
            lines[line - 2] += f"  {chance.choice(COMMENTS)}\n{above}"
    return "\n".join(lines)


def rename_locals(code, chance):
    """Parameters keep their names, which callers may spell."""
    tree = parse(code)
    fields = {ast.arg: "arg", ast.alias: "asname", ast.MatchMapping: "rest"}
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for function in functions:
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        if any(isinstance(node, ast.ClassDef) or (node in functions and node is not function) for node in nodes):
            continue
        kept = {getattr(node, fields.get(type(node), "name"), None) for node in ast.walk(function)}
        kept |= {node.name for node in nodes if isinstance(node, ast.alias)}
        kept |= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
        names = [node for node in nodes if isinstance(node, ast.Name)]
        own = sorted({name.id for name in names if isinstance(name.ctx, ast.Store)} - kept)
        renamed = {name: f"v{number}" for name, number in zip(own, chance.sample(range(9999), len(own)), strict=True)}
        for name in names:
            name.id = renamed.get(name.id, name.id)
    return ast.unparse(tree)


def verdicts_of(project):
    cycles = [(one.place.path, one.scope, one.shape, one.verdict, one.fault, one.passes) for one in project.cycles]
    return cycles + [(finding.place.path, finding.scope, finding.rule) for finding in run_rules(project)]


def verdicts():
    result, groups = survey(["."], Settings(select=frozenset(rule_names())), verdicts_of, jobs=1, cache=False)
    assert not result.findings + result.failures
    return Counter(verdict for group in groups for verdict in group)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_no_verdict_depends_on_spelling(case, project):
    if case.is_dir():
        shutil.copytree(case, project, dirs_exist_ok=True)
    else:
        shutil.copy(case, project)
    originals = {file: read_source(str(file)).text for file in sorted(project.rglob("*.py"))}
    expected = verdicts()
    for change in (reformat, add_comments, rename_locals):
        chance = random.Random(f"{case.name} {change.__name__}")
        for file, code in originals.items():
            file.write_text(change(code, chance), encoding="utf-8")
        assert verdicts() == expected, change.__name__
