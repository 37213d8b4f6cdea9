"""The most items that a loop can be given, where the code shows it."""

import ast
import math

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import element, last_name, unwrapped, variable
from loopfuse.analyse.tracing import bindings_of
from loopfuse.analyse.values import Values, is_endless, number
from loopfuse.catalog import python

_SAME_ITEMS = frozenset({"enumerate", "tqdm", "list", "tuple", "set", "reversed", "sorted", "track", "as_completed"})
_VIEWS = frozenset({"items", "keys", "values", "copy"})
_GROWERS = (*python.GROWS, *python.MAY_GROW, "setdefault")
_MOST_HOPS = 6
_LONGEST_SYMBOL = 36


def size(node: ast.expr, reader: Reader, hops: int = _MOST_HOPS) -> int | None:
    node = _bare(node)
    if not hops:
        return None
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            sizes = [size(each.value, reader, hops - 1) if isinstance(each, ast.Starred) else 1 for each in items]
            return None if None in sizes else sum(filter(None, sizes))
        case ast.Dict(keys=keys):
            return None if None in keys else len(keys)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            part, is_spread = element(node)
            sizes = [
                size(each, reader, hops - 1) for each in [*(loop.iter for loop in node.generators), *[part] * is_spread]
            ]
            return None if None in sizes else math.prod(each or 0 for each in sizes)
        case ast.Subscript(value=whole, slice=ast.Slice(lower=lower, upper=upper)):
            return _smallest([size(whole, reader, hops - 1), _slice(lower, upper, reader)])
        case ast.Call(args=[first, *rest]) if last_name(node) in ("range", "trange"):
            return _range([first, *rest], reader, hops)
        case ast.Call(args=[first, *rest]) if last_name(node) == "zip":
            return _smallest([size(each, reader, hops - 1) for each in (first, *rest)])
        case ast.Call(args=[whole, stop]) if last_name(node) == "islice":
            return _smallest([size(whole, reader, hops - 1), _slice(None, stop, reader)])
        case ast.Name() | ast.Attribute():
            return _variable(node, reader, hops)
    return None


def symbol(node: ast.expr) -> str | None:
    """Code for the size that only run time knows, if it is short enough to be its name."""
    node = _bare(node)
    is_count = isinstance(node, ast.Call) and last_name(node) in ("range", "trange") and len(node.args) == 1
    stop = node.args[0] if isinstance(node, ast.Call) and is_count else None
    text = ast.unparse(stop) if stop else f"len({ast.unparse(node)})"
    if len(text) > _LONGEST_SYMBOL:
        return None
    return text if not stop or variable(stop) or isinstance(stop, ast.Call) else f"({text})"


def _bare(node: ast.expr) -> ast.expr:
    while isinstance(node := unwrapped(node), ast.Call):
        if last_name(node) in _SAME_ITEMS and node.args:
            node = node.args[0]
        elif last_name(node) in _VIEWS and isinstance(node.func, ast.Attribute) and not node.args:
            node = node.func.value
        else:
            break
    return node


def _smallest(sizes: list[int | None]) -> int | None:
    return min((each for each in sizes if each is not None), default=None)


def _whole_numbers(values: Values) -> list[int]:
    """All of them, or none if one is unknown. None itself would raise, and so makes no passes."""
    values = tuple(value for value in values if value.constant is not None)
    known = number(values) is not None and all(math.isfinite(value.constant) for value in values)
    return [int(value.constant) for value in values] if known and not any(map(is_endless, values)) else []


def _slice(lower: ast.expr | None, upper: ast.expr | None, reader: Reader) -> int | None:
    values = reader.value(bound) if (bound := upper or lower) else ()
    ends = _whole_numbers(values)
    if not ends or len(ends) < len(values):
        return None
    if upper:
        return max(ends) if min(ends) >= 0 else None
    return -min(ends) if max(ends) < 0 else None


def _range(given: list[ast.expr], reader: Reader, hops: int) -> int | None:
    def is_stop(node: ast.expr) -> bool:
        return len(given) < 3 and node is given[-1]

    def numbers(node: ast.expr) -> list[int]:
        if isinstance(node, ast.Call) and last_name(node) == "len" and len(node.args) == 1:
            return [] if (length := size(node.args[0], reader, hops - 1)) is None else [length]
        if isinstance(node, ast.Call) and last_name(node) == "min" and len(node.args) > 1 and is_stop(node):
            return sorted(max(each) for each in map(numbers, node.args) if each)[:1]
        return _whole_numbers(reader.value(node))

    values = [numbers(each) for each in given[:3]]
    starts, stops, steps = [[0], values[0], [1]] if len(values) == 1 else [*values, [1]][:3]
    lengths = (len(range(start, stop, step)) for start in starts for stop in stops for step in steps if step)
    return max(lengths, default=None)


def _variable(node: ast.Name | ast.Attribute, reader: Reader, hops: int) -> int | None:
    if isinstance(node, ast.Attribute) and reader.inference.codebase.is_set_from_outside(node.attr):
        return None
    sizes = []
    for binding in bindings_of(reader.inference, node, reader.scope):
        if binding.how == "parameter" and binding.scope is reader.scope:
            length = number(reader.given.get(f"len({last_name(node)})", ()))
        elif binding.how == "assign" and binding.value and not binding.part and not binding.scope.is_class:
            home = reader if binding.scope is reader.scope else reader.defaults.reader(binding.scope)
            length = size(binding.value, home, hops - 1)
        else:
            return None
        is_frozen = isinstance(binding.value, ast.Tuple) or last_name(binding.value or node) == "range"
        # An empty collection is there to be filled.
        if not length or (
            not is_frozen and _may_grow(last_name(binding.target) or last_name(node), binding.scope, reader)
        ):
            return None
        sizes.append(int(length))
    return max(sizes, default=None)


def _may_grow(name: str, home: Scope, reader: Reader) -> bool:
    is_local = home.is_function and name in home.contents.bindings
    texts = [home.code] if is_local else [each.scope.text for each in reader.inference.codebase.containing(name)]
    if any(_grows(name, text) for text in texts):
        return True
    for call in home.contents.calls:
        if any(variable(given) == name for given in (*call.args, *(each.value for each in call.keywords))):
            for callee in reader.inference.callees(call, home).functions:
                caller, function = Caller(call, home, callee.bound), callee.scope
                given = ((each, caller.argument(function, each)) for each in function.contents.bindings)
                if any(value and variable(value) == name and _grows(each, function.code) for each, value in given):
                    return True
    return False


def _grows(name: str, text: str) -> bool:
    if f"{name} +=" in text or any(f"{name}.{method}(" in text for method in _GROWERS):
        return True
    return any(after.partition("\n")[0].partition("]")[2].startswith(" = ") for after in text.split(f"{name}[")[1:])
