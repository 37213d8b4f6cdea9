"""Finds a limit on a whole run that lies too far down the calls to be drawn, such as a model wrapper's cost cap."""

import ast

from loopfuse.analyse.defaults import Defaults
from loopfuse.analyse.flow.callees import Callees
from loopfuse.analyse.flow.doubts import Doubt
from loopfuse.analyse.flow.termination import Termination
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import last_name, source, walk, words
from loopfuse.analyse.values import is_endless
from loopfuse.catalog import vocabulary

_DEEPEST = 8
_MOST_FUNCTIONS = 150
_SPENT = vocabulary.MONEY | {"calls", "requests", "steps", "turns", "iterations"}


def _may_hold_one(function: Scope) -> bool:
    tests = function.contents.comparisons if "raise" in function.text else ()
    return any(words(last_name(side)) & vocabulary.LIMIT for test in tests for side in (test.left, *test.comparators))


def buried_limit(analysis: Termination, callees: Callees, defaults: Defaults) -> Doubt | None:
    drawn = {node.frame.scope for node in analysis.graph.nodes}
    targets = [target for node in analysis.whole.having("request") if node.link for target in node.link.targets]
    for function in list(callees.closure(targets, _DEEPEST))[:_MOST_FUNCTIONS]:
        if function not in drawn and _may_hold_one(function) and (test := _raising_limit(function, defaults)):
            reason = f"`{source(test, 50)}` may end it, but lies too far down the calls to be followed."
            return Doubt(reason, function.note(test, "may be a limit"))
    return None


def _raising_limit(function: Scope, defaults: Defaults) -> ast.Compare | None:
    """A test that raises when something that an object has spent passes a limit that is switched on."""
    for branch in walk(function.node):
        if not isinstance(branch, ast.If) or not isinstance(branch.body[-1], ast.Raise):
            continue
        for test in walk(branch.test):
            sides = [test.left, *test.comparators][-2:] if isinstance(test, ast.Compare) else []
            limits = [side for side in sides if words(last_name(side)) & vocabulary.LIMIT]
            counts = [side for side in sides if isinstance(side, ast.Attribute) and side not in limits]
            if isinstance(test, ast.Compare) and limits and counts and words(counts[0].attr) & _SPENT:
                values = defaults.of(limits[0], function)
                if any(
                    not value.is_known or (value.is_number and value.constant > 0 and not is_endless(value))
                    for value in values
                ):
                    return test
    return None
