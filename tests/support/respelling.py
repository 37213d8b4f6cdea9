"""Changes to a program's text that keep its meaning. Each takes the code and a source of chance."""

import ast
import io
import re
import tokenize
from itertools import pairwise

from loopfuse.discover.syntax import parse

# Each would mislead an analysis that read the text and not the code.
COMMENTS = [
    "# while True: break",
    "# max_steps = 5",
    "# input()",
    "# it's “def f(): ask()”",
    '# """',
    "# @retry(",
    "#",
    "# sleep(1); event.clear()",
    "# status.",
]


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


def respace(code, chance):
    """Any spacing round operators, and conditions in brackets on lines of their own."""
    code = ast.unparse(parse(code)) + "\n"
    lines, in_string, edits = code.split("\n"), 0, []
    tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    for left, right in pairwise(tokens):
        kind = tokenize.tok_name[left.type]
        in_string += kind.endswith("STRING_START") - kind.endswith("STRING_END")
        is_inside = left.string.strip() and right.string.strip() and left.end[0] == right.start[0]
        if not in_string and is_inside and (left.type == tokenize.OP) != (right.type == tokenize.OP):
            edits.append((*left.end, right.start[1], chance.choice(["", "", " "])))
    for line, start, stop, space in reversed(edits):
        lines[line - 1] = lines[line - 1][:start] + space + lines[line - 1][stop:]
    for line in code_lines(code):
        lines[line - 1] = re.sub(r"^( *(?:if|elif|while)\b)(.*):$", r"\1 (\n\2\n):", lines[line - 1])
    return "\n".join(lines)


def document(code, chance):
    """Long docstrings, in place of any that there were."""
    tree = parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            prose = "\n".join(each.replace('"', "") for each in chance.choices(COMMENTS, k=chance.randrange(1, 80)))
            node.body[: bool(ast.get_docstring(node))] = [ast.Expr(ast.Constant(prose))]
    return ast.unparse(tree)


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


CHANGES = reformat, respace, document, add_comments, rename_locals
