"""What a caller needs to know of a function, which the index keeps so that few callees have to be parsed."""

import ast

# The last names of its decorators; whether its body only stands in for an override's; and its return annotation.
Header = tuple[frozenset[str], bool, str]
PLAIN: Header = frozenset(), False, ""


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c`, `a.b.c[0]` or `a.b.c()`."""
    while True:
        if type(node) is ast.Attribute:
            return node.attr
        if type(node) is ast.Name:
            return node.id
        if type(node) is ast.Call:
            node = node.func
        elif isinstance(node, (ast.Subscript, ast.Await, ast.Starred)):
            node = node.value
        else:
            return ""


def decorator_names(definition: ast.AST) -> frozenset[str]:
    return frozenset(map(last_name, getattr(definition, "decorator_list", ())))


def is_abstract(body: list[ast.stmt]) -> bool:
    for statement in body:
        if not (
            type(statement) is ast.Pass
            or (type(statement) is ast.Expr and type(statement.value) is ast.Constant)
            or (type(statement) is ast.Raise and last_name(statement.exc or statement).startswith("NotImplemented"))
        ):
            return False
    return True


def header(function: ast.FunctionDef | ast.AsyncFunctionDef, lines: list[bytes]) -> Header:
    decorators = decorator_names(function) if function.decorator_list else PLAIN[0]
    return decorators, is_abstract(function.body), _written(function.returns, lines) if function.returns else ""


def _written(node: ast.expr, lines: list[bytes]) -> str:
    is_short = node.lineno == node.end_lineno
    return lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode() if is_short else ast.unparse(node)
