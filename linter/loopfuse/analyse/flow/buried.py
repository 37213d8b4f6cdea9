"""Finds a limit on a whole run that lies in code which is not drawn, such as a model wrapper's cost cap."""

import ast
from collections.abc import Iterator

from loopfuse.analyse.defaults import Defaults
from loopfuse.analyse.flow.callees import Callees, in_order
from loopfuse.analyse.flow.doubts import Doubt
from loopfuse.analyse.flow.termination import Termination
from loopfuse.analyse.inference import Inference
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import contains, last_name, source, variable, walk, words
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
    below = list(callees.closure(targets, _DEEPEST))[:_MOST_FUNCTIONS]
    for function in (
        *below,
        *_implicit(analysis, [*drawn - {analysis.graph.head.frame.scope}, *targets], callees.inference),
    ):
        if function not in drawn and _may_hold_one(function) and (test := _raising_limit(function, defaults)):
            reason = f"`{source(test, 50)}` may end it, but lies too far down the calls to be followed."
            return Doubt(reason, function.note(test, "may be a limit"))
    return None


def _implicit(analysis: Termination, called: list[Scope], inference: Inference) -> Iterator[Scope]:
    """What a pass runs with no call to show it: the wrappers of decorated functions, and the start of a `with`."""
    for function in in_order(called):
        for decorator in function.decorators:
            makers = inference.called(getattr(decorator, "func", decorator), function.parent or function).functions
            yield from (wrapper for maker in makers[:1] for wrapper in list(maker.scope.inward())[1:])
    scope, site = analysis.graph.head.frame.scope, analysis.graph.site
    items = (item for each in scope.contents.withs if not site or contains(site, each) for item in each.items)
    managers = (
        found for item in items if variable(item.context_expr) for found in inference.infer(item.context_expr, scope)
    )
    yield from (method.scope for manager in managers for method in inference.entered_by(manager))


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
