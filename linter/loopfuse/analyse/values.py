"""Constants that an expression can have, and arithmetic on sets of them."""

import ast
import operator
from collections.abc import Callable, Iterable
from enum import Enum
from itertools import product
from typing import Any, NamedTuple

from loopfuse.analyse.scopes import Expr

_MOST_VALUES = 8

ENDLESS_STEPS, ENDLESS = 10**6, 10**9  # limits this high stand for none: of steps, and of anything


class Vague(Enum):
    __hash__ = object.__hash__  # an enum's own is slow

    UNKNOWN = "only run time knows"
    SOMETHING = "an object or a computed number: not None, and taken to be true"


class Value(NamedTuple):
    constant: Any
    origin: Expr | None = None  # where it is written
    passed: bool = False  # a caller wrote it as an argument; it is no default

    @property
    def is_known(self) -> bool:
        return not isinstance(self.constant, Vague)

    @property
    def is_number(self) -> bool:
        return type(self.constant) in (int, float)


Values = tuple[Value, ...]
UNKNOWN: Values = (Value(Vague.UNKNOWN),)
SOMETHING: Values = (Value(Vague.SOMETHING),)

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda left, right: float(left) * right if abs(left) > 1e30 else left * (right + 0),
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, power: float(base) ** power,  # a float overflows at once where an int would fill memory
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: lambda left, right: type(left) is type(right) and left == right,
    ast.IsNot: lambda left, right: type(left) is not type(right) or left != right,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def union(*groups: Iterable[Value]) -> Values:
    found: dict[tuple[type, Any], Value] = {}
    for group in groups:
        for value in group:
            key = (type(value.constant), value.constant)
            if key not in found or (found[key].passed and not value.passed):
                found[key] = value
    values = tuple(found.values())
    return values if len(values) <= _MOST_VALUES else (*values[: _MOST_VALUES - 1], *UNKNOWN)


def apply(function: Callable[..., Any], *operands: Values, written: Expr | None = None) -> Values:
    """The function's results over every combination. A combination that raises has none."""
    results: list[Value] = []
    for combination in product(*operands):
        if not all(value.is_known for value in combination):
            results += [value for value in combination if value.constant == float("inf")] or UNKNOWN
            continue
        try:
            constant = function(*(value.constant for value in combination))
        except TypeError, ValueError, ArithmeticError:
            continue
        # A result keeps the origin of the operand that came from furthest away, which is the setting.
        far = [value for value in combination if value.origin and written and not _inside(value.origin, written)]
        same = [value for value in far if value.constant == constant]
        results.append(Value(constant, *(same or far)[0][1:]) if far else Value(constant, written))
    return union(results) or UNKNOWN


def _inside(part: Expr, whole: Expr) -> bool:
    return part.scope is whole.scope and whole.node.lineno <= part.node.lineno <= (whole.node.end_lineno or 0)


def truth(values: Values) -> bool | None:
    """True or False if every value agrees."""
    answers = {None if value.constant is Vague.UNKNOWN else bool(value.constant) for value in values}
    return answers.pop() if len(answers) == 1 else None


def number(values: Values) -> float | None:
    """The largest value, if all are numbers."""
    return max(value.constant for value in values) if values and all(value.is_number for value in values) else None


def is_endless(value: Value, unit: str = "steps") -> bool:
    """Whether a limit is so large that it is only a way to write 'none'."""
    return value.is_number and value.constant >= (ENDLESS_STEPS if unit == "steps" else ENDLESS)
