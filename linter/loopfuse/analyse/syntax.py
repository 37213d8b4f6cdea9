"""Small questions about `ast` nodes."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from loopfuse.catalog import names
from loopfuse.index.headers import last_name as last_name

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
LOOPS = (ast.While, ast.For, ast.AsyncFor)
ORDERED = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
Loop = ast.While | ast.For | ast.AsyncFor
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NO_NODES = names(
    """ctx op ops id attr arg name kind type_comment conversion is_async is_lazy simple module level names kwd_attrs
    rest str"""
)
_FIELDS = {
    kind: tuple(name for name in kind._fields if name not in _NO_NODES)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
} | {ast.Constant: (), ast.MatchSingleton: ()}
_HAS_GAPS = frozenset({ast.Dict, ast.arguments})  # None stands for the key of `**rest`, or for no default
DEFINITIONS = frozenset({*FUNCTIONS, ast.ClassDef})


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, without operators, contexts and imported names, and three times as fast."""
    found: list[ast.AST] = []
    fields = node.__dict__  # a node's attributes are slow to read
    for name in _FIELDS[type(node)]:
        value = fields.get(name)
        if value:
            if type(value) is list:
                found += value
            else:
                found.append(value)
    return [child for child in found if child] if type(node) in _HAS_GAPS else found


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all below it in source order, but not the insides of nested functions and classes."""
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        if current is node or type(current) not in DEFINITIONS:
            stack += children(current)[::-1]


def spelling(node: ast.AST) -> str:
    """A chain of names without its arguments, such as `self.client().chat.create`."""
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute:
        return f"{spelling(node.value)}.{node.attr}"
    if type(node) is ast.Call:
        return spelling(node.func) + "()"
    return spelling(node.value) if isinstance(node, (ast.Subscript, ast.Await)) else ""


def variable(node: ast.AST) -> str | None:
    """The name of a variable, attribute or constant-keyed item: `state["n"]` and `state.get("n")` are `state.n`."""
    # The common cases come first, since `match` is slow.
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute:
        base = variable(node.value)
        return base and f"{base}.{node.attr}"
    if type(node) is not ast.Subscript and type(node) is not ast.Call:
        return None
    match node:
        case (
            ast.Subscript(value=owner, slice=ast.Constant(value=str() | int() as name))
            | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[ast.Constant(value=str(name)), *_])
            | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(name)), *_])
        ):
            base = variable(owner)
            return base and f"{base}.{name}"
    return None


def variables(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """The variables that an expression reads, each at its full length. A method's name is not part of one."""
    stack = [node]
    while stack:
        current = stack.pop()
        if type(current) is ast.Constant:
            continue
        if isinstance(current, ast.expr) and (name := variable(current)):
            yield name, current
        elif type(current) is ast.Call:
            stack += [*current.keywords, *current.args]
            if type(current.func) is not ast.Name:
                stack.append(current.func.value if type(current.func) is ast.Attribute else current.func)
        else:
            stack += children(current)[::-1]


@cache
def words(name: str) -> frozenset[str]:
    """The lower-case words of an identifier, or of any text."""
    return frozenset(word.lower() for word in _WORD.findall(name))


def keyword(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    """The argument given by this keyword, or else at this position."""
    for given in call.keywords:
        if given.arg == name:
            return given.value
    return call.args[position] if position is not None and position < len(call.args) else None


def arguments(call: ast.Call) -> list[ast.expr]:
    return call.args + [given.value for given in call.keywords] if call.keywords else call.args[:]


def element(node: Comprehension) -> tuple[ast.expr, bool]:
    """What gives a comprehension's values, and whether it is unpacked to give any number of them."""
    if isinstance(node, ast.DictComp):
        return node.value or node.key, not node.value
    return (node.elt.value, True) if isinstance(node.elt, ast.Starred) else (node.elt, False)


def unwrapped(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Await):
        node = node.value
    return node


def start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def contains(outer: ast.AST, inner: ast.AST) -> bool:
    first, last = getattr(outer, "lineno", 0), getattr(outer, "end_lineno", 0)
    return first <= getattr(inner, "lineno", 0) <= last and start(outer) <= start(inner) and end(inner) <= end(outer)


def source(node: ast.AST, most: int = 70) -> str:
    """The node as code, on one line, for a message."""
    text = " ".join(ast.unparse(node).split())
    return text if len(text) <= most else text[: most - 3] + "..."
