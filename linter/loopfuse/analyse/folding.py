"""Constants that take a real evaluator to work out, such as an enum's value or an item of a merged table.

astroid does it. It is slow to load, so it is asked only about limits, and it sees only the module's own statements
that the expression needs: no import of the project's, and so nothing that depends on what is installed.
"""

import ast

lazy import astroid  # type: ignore[import-untyped]

from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import contains, last_name
from loopfuse.analyse.values import Value, Values

_PURE_CALLS = frozenset({"dict", "list", "tuple", "int", "len"})


def folded(expression: ast.expr, module: Scope) -> Values:
    """The value of an expression over a module's constants, or nothing if it has none that is certain."""
    statements = _needed(expression, module)
    if not statements:
        return ()
    program = "\n".join([*map(ast.unparse, statements), ast.unparse(expression)])
    try:
        found = astroid.parse(program).body[-1].value.inferred()
    except astroid.AstroidError, RecursionError:
        return ()
    if len(found) != 1 or not isinstance(found[0], astroid.nodes.Const):
        return ()
    written = [part for each in statements for part in ast.walk(each) if getattr(part, "value", ...) is found[0].value]
    origin = next((Expr(part, module) for part in reversed(written) if isinstance(part, ast.Constant)), None)
    return (Value(found[0].value, origin),)


def _needed(expression: ast.expr, module: Scope) -> list[ast.stmt]:
    """The statements that define an expression's names, if all of them are plain data."""
    needed: list[ast.stmt] = []
    pending: list[ast.AST] = [expression]
    for node in pending:
        for part in ast.walk(node):
            if isinstance(part, ast.Call) and last_name(part.func) not in _PURE_CALLS:
                return []
            if not isinstance(part, ast.Name) or not isinstance(part.ctx, ast.Load) or part.id in _PURE_CALLS:
                continue
            bindings = module.contents.bindings.get(part.id, [])
            if len(bindings) != 1 or (bindings[0].how == "import" and bindings[0].imported[0] != "enum"):
                return []
            statement = next(each for each in module.body if contains(each, bindings[0].target))
            if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
                return []
            if statement not in needed:
                needed.append(statement)
                pending.append(statement)
    return sorted(needed, key=lambda statement: statement.lineno)
