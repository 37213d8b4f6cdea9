"""A file's outline and functions: from the index's tree while this process has it, or else parsed from the text."""

import ast
from typing import Any, cast

from loopfuse.index.summary import Summary

BLOCKS = {ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.Match}
_HOLDERS = {*BLOCKS, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler, ast.match_case}
_INNER = "body", "handlers", "cases", "orelse", "finalbody"
_STUB = vars(ast.parse("def stub():pass").body[0])


def blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    """The lists of statements directly inside a compound statement, in order."""
    parts = getattr(statement, "handlers", None) or getattr(statement, "cases", None)
    inner = [part.body for part in parts] if parts else ()
    otherwise, final = getattr(statement, "orelse", []), getattr(statement, "finalbody", [])
    return [getattr(statement, "body", []), *inner, otherwise, final]


def outline(summary: Summary) -> ast.Module:
    """The module with every outermost function cut down to a stub on its first line."""
    if tree := summary.trees.pop(0, None):
        return cast(ast.Module, _cut_down(tree, summary))
    data, ends, done = summary.data, summary.line_ends, 0
    parts: list[bytes] = []
    for first, last, name in summary.functions:
        start = ends[first - 1] + _indent(summary, first)
        parts += data[done:start], _stub(name), b"\n" * (last - first + 1)
        done = ends[last]
    return ast.parse(b"".join([*parts, data[done:]]).decode())


def function(summary: Summary, first: int) -> ast.AST:
    """An outermost function, less its docstring, so that no verdict depends on that."""
    found = summary.trees.pop(first, None) or _parse_function(summary, first)
    match cast(ast.FunctionDef, found).body:
        case [ast.Expr(value=ast.Constant(value=str())), _, *_] as body:
            del body[0]
    return found


def _parse_function(summary: Summary, first: int) -> ast.AST:
    code = summary.lines(first, summary.function_end(first)) + "\n\n"
    # Blank lines in front keep every position as it is in the file.
    if code[: _indent(summary, first)].rpartition("\f")[2]:
        return cast(ast.If, ast.parse("\n" * (first - 2) + "if 1:\n" + code).body[0]).body[0]
    return ast.parse("\n" * (first - 1) + code).body[0]


def _cut_down(node: Any, summary: Summary) -> Any:
    """Make of a tree, in place, what parsing the stubs would give."""
    if type(node) is ast.FunctionDef or type(node) is ast.AsyncFunctionDef:
        stub, first = ast.FunctionDef(**_STUB), summary.function_start(node.lineno)
        stub.name, stub.lineno, stub.end_lineno, stub.col_offset = node.name, first, first, _indent(summary, first)
        stub.end_col_offset = stub.col_offset + len(_stub(node.name))
        return stub
    for inner in filter(None, (getattr(node, field, None) for field in _INNER)):
        inner[:] = [_cut_down(each, summary) if type(each) in _HOLDERS else each for each in inner]
        last = inner[-1].body[-1] if type(inner[-1]) is ast.match_case else inner[-1]
    if summary.function_start(getattr(node, "end_lineno", 0)):
        node.end_lineno, node.end_col_offset = last.end_lineno, last.end_col_offset
    return node


def _stub(name: str) -> bytes:
    return b"def %b():pass" % name.encode()


def _indent(summary: Summary, line: int) -> int:
    text = summary.data[summary.line_ends[line - 1] : summary.line_ends[line]]
    return len(text) - len(text.lstrip())
