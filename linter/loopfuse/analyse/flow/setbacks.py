"""Writes that keep a measure from its limit without resetting it."""

import ast
from collections.abc import Mapping

from loopfuse.analyse.flow.graph import Node
from loopfuse.analyse.flow.taint import Taint
from loopfuse.analyse.syntax import contains, last_name, walk
from loopfuse.analyse.tracing import bindings_of
from loopfuse.analyse.values import number
from loopfuse.catalog import python


def refunds(amounts: Mapping[Node, float]) -> set[Node]:
    """Of the moves of one counter, those in a branch that give back the step that the whole pass takes."""
    if len(amounts) < 2 or not all(
        amount and isinstance(node.syntax, ast.AugAssign) and node.frame.depth == 0 for node, amount in amounts.items()
    ):
        return set()
    step, *others = sorted(amounts, key=_indent)
    undone = all(amounts[node] == -amounts[step] and _indent(node) > _indent(step) for node in others)
    return set(others) if undone else set()


def _indent(node: Node) -> int:
    return getattr(node.syntax, "col_offset", 0)


def puts_back(node: Node, writes: Mapping[str, list[Node]], taint: Taint) -> bool:
    """Whether the item just taken from a work list returns to it because of what the model said."""
    frame = node.frame
    item = frame.key(node.value) if node.change == "grow" and node.value else None
    sources = [write.value for write in writes.get(item or "", ()) if write.change == "set"]
    match sources:
        case [ast.Call(func=ast.Attribute(value=owner, attr=name))] if name in python.SHRINKS:
            branches = (each for each in walk(frame.scope.node) if isinstance(each, ast.If))
            tests = (each.test for each in branches if contains(each, node.syntax))
            return frame.key(owner) == node.key and any(taint.in_expression(test, frame) for test in tests)
    return False


def may_be_a_duplicate(node: Node, taint: Taint) -> bool:
    """Whether a set is given the model's answer with no check that it is new."""
    frame = node.frame
    match node.syntax:
        case ast.Call(func=ast.Attribute(value=owner, attr="add")) if taint.in_expression(node.value, frame):
            made = [each.value for each in bindings_of(frame.reader.inference, owner, frame.scope)]
            compared = (each.comparators[0] for each in walk(frame.scope.node) if isinstance(each, ast.Compare))
            is_set = any(value and last_name(value) == "set" for value in made)
            return is_set and node.key not in map(frame.key, compared)
    return False


def stays_short(write: Node, test: Node) -> bool:
    """Whether a write wraps round, or is clamped, before the limit that a test compares it with."""
    assert isinstance(test.syntax, ast.Compare)
    limit = test.syntax.comparators[0]
    if write.change != "set" or write.frame is not test.frame:
        return False
    match write.value:
        case ast.BinOp(op=ast.Mod(), right=modulus):
            return ast.compare(modulus, limit)
        case ast.Call(func=ast.Name(id="min"), args=[_, ceiling]):
            most, wanted = (number(test.frame.reader.value(each)) for each in (ceiling, limit))
            if isinstance(test.syntax.ops[0], (ast.Gt, ast.LtE)) and ast.compare(ceiling, limit):
                return True
            return most is not None and wanted is not None and most < wanted
    return False
