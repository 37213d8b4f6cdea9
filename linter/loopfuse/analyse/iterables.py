"""What a `for` loop runs over, and whether that can run out."""

import ast
from typing import Literal, NamedTuple

from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import contains, keyword, last_name, source, variable, variables, walk, words
from loopfuse.analyse.tracing import assigned
from loopfuse.analyse.values import number, truth
from loopfuse.catalog import python, waiting
from loopfuse.index import questions

For = ast.For | ast.AsyncFor
_WRAPPERS = frozenset({"enumerate", "tqdm", "reversed", "track"})
_ENDLESS = frozenset(path.rpartition(".")[2] for path in waiting.ENDLESS_ITERATORS)
_ARITHMETIC = ("min", "max", "pow", "random", "uniform")


class Iterated(NamedTuple):
    # `sliced` is an endless iterator cut off by `islice`, `outside` a socket or the like, `retrier` a retry library.
    kind: Literal["range", "sliced", "endless", "refilled", "outside", "retrier", "collection"]
    node: ast.expr
    stop: ast.expr | None = None  # the limit of a range or a slice
    choice: ast.expr | None = None  # the test that chose it, in `range(n) if n else count()`


def iterated(loop: For, reader: Reader) -> Iterated:
    node, choice = _unwrapped(loop.iter, reader)
    name = last_name(node)
    if isinstance(node, ast.Call):
        paths = reader.inference.paths(node.func, reader.scope)
        if name in ("range", "trange") and node.args:
            return Iterated("range", node, node.args[min(1, len(node.args) - 1)])
        if "itertools.islice" in paths and len(node.args) == 2 and last_name(node.args[0]) in _ENDLESS:
            return Iterated("sliced", node, node.args[1])
        if waiting.ENDLESS_ITERATORS.intersection(paths) and not (name == "repeat" and len(node.args) > 1):
            return Iterated("endless", node, None, choice)
        called = () if paths else reader.inference.callees(node, reader.scope).functions
        if len(called) == 1 and _computes_for_ever(called[0].scope):
            return Iterated("endless", node, None, choice)
        if name == "iter" and len(node.args) == 2:
            return Iterated("outside" if words(source(node)) & {"input", "get", "readline"} else "endless", node)
    if words(name) & waiting.ENDLESS_SOURCES and not _is_refilled(node, loop, reader):
        return Iterated("outside", node)
    first = loop.body[0]
    is_entered = isinstance(first, ast.With) and variable(first.items[0].context_expr) == variable(loop.target)
    if is_entered or name in ("Retrying", "AsyncRetrying", "retry_context"):
        return Iterated("retrier", node)
    return Iterated("refilled" if _is_refilled(node, loop, reader) else "collection", node)


def _computes_for_ever(function: Scope) -> bool:
    """Whether it is a generator with no way to end and nothing to wait for, as one of backoff delays is."""
    if "yield" not in function.text or not function.contents.yields:
        return False
    parts = list(walk(function.body[-1]))
    leaves = any(isinstance(part, (ast.Break, ast.Return, ast.Raise, ast.Assert, ast.Await)) for part in parts)
    is_pure = all(last_name(part) in _ARITHMETIC for part in parts if isinstance(part, ast.Call))
    is_endless = isinstance(last := function.body[-1], ast.While) and getattr(last.test, "value", None) == 1
    return is_endless and is_pure and not leaves


def _unwrapped(node: ast.expr, reader: Reader) -> tuple[ast.expr, ast.expr | None]:
    """Look past wrappers, a local variable, and a choice between iterators."""
    choice = None
    for _ in range(6):
        bindings = reader.scope.contents.bindings.get(node.id, []) if isinstance(node, ast.Name) else []
        held = (
            bindings[0].value if len(bindings) == 1 and bindings[0].how == "assign" and not bindings[0].part else None
        )
        if isinstance(node, ast.Call) and last_name(node.func) in _WRAPPERS and node.args:
            node = node.args[0]
        elif isinstance(node, ast.IfExp):
            choice = node.test
            node = _chosen(node, reader)
        elif isinstance(held, ast.IfExp) or (held and last_name(held) in {*_ENDLESS, *_WRAPPERS, "range"}):
            node = held
        else:
            break
    return node, choice


def _chosen(choice: ast.IfExp, reader: Reader) -> ast.expr:
    """The endless branch if a default takes it, and otherwise a finite one."""
    tested = list(variables(choice.test))[:1]
    answers = {
        truth(reader.value(choice.test, {name: (value,)})) for name, read in tested for value in reader.value(read)
    }
    ways = {True: choice.body, False: choice.orelse}
    return max(ways.items(), key=lambda way: (2 * (way[0] in answers) - 1) * (1 + (last_name(way[1]) in _ENDLESS)))[1]


def _is_refilled(node: ast.expr, loop: For, reader: Reader) -> bool:
    name = variable(node)
    return name is not None and any(
        last_name(call.func) in ("append", "extend", "insert") and variable(getattr(call.func, "value", call)) == name
        for call in reader.scope.contents.calls
        if contains(loop, call)
    )


def counter(loop: For, over: Iterated, reader: Reader) -> tuple[ast.expr, float | None] | None:
    """The target that counts the passes, and its first value."""
    if isinstance(loop.iter, ast.Call) and last_name(loop.iter) == "enumerate" and isinstance(loop.target, ast.Tuple):
        target, first = loop.target.elts[0], keyword(loop.iter, "start", 1)
    elif isinstance(over.node, ast.Call) and last_name(over.node) in ("count", "range"):
        has_start = last_name(over.node) == "count" or len(over.node.args) > 1
        target, first = loop.target, keyword(over.node, "start", 0) if has_start else None
    else:
        return None
    return target, number(reader.value(first)) if first else 0


def fixed_size(node: ast.expr, reader: Reader) -> int | None:
    """The length of a collection that is written out once and never added to."""
    if variable(node):
        written = (
            [] if isinstance(node, ast.Subscript) else assigned(reader.inference, node, reader.scope, lambda _: False)
        )
        bindings = reader.inference.codebase.lookup(last_name(node), reader.scope)
        if len(written) != 1 or any(binding.how in ("parameter", "iterate") for binding in bindings):
            return None
        growths = (f"{last_name(node)}.{method}(" for method in python.GROWS | python.MAY_GROW)
        if reader.scope.module.ask(questions.has_text, *growths):
            return None
        node = written[0].node
    parts = getattr(node, "elts", None)
    return len(parts) if parts and not any(isinstance(part, ast.Starred) for part in parts) else None
