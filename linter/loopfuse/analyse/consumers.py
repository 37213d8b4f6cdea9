"""Consumers that take only so many items from a generator, which then makes no more."""

import ast
from dataclasses import replace

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.inference import Inference
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import Loop, contains, last_name, source, variable, walk
from loopfuse.model.cycles import Cycle


def capped_by_consumers(inference: Inference, loop: Loop, scope: Scope, cycle: Cycle) -> Cycle | None:
    """A doubt about a loop that yields on every pass, where each caller counts the items."""
    if not scope.contents.yields or not _yields_every_pass(loop):
        return None
    callers = inference.callers(scope)
    if not callers or not all(map(_counts_items, callers)):
        return None
    first = callers[0]
    reason = f"Each consumer, such as that of `{source(first.call, 50)}`, may end it by counting its items."
    evidence = (first.scope.note(first.call, "may be a limit"),)
    return replace(cycle, verdict="unknown", fault=None, reason=reason, limit=None, evidence=evidence)


def _yields_every_pass(loop: Loop) -> bool:
    for statement in loop.body:
        if isinstance(getattr(statement, "value", None), ast.Yield):
            return True
        if any(isinstance(part, ast.Continue) for part in walk(statement)):
            break
    return False


def _counts_items(caller: Caller) -> bool:
    contents = caller.scope.contents
    for call in (each for each in contents.calls if caller.call in each.args):
        if last_name(call) == "islice" or (last_name(call) == "zip" and "range" in map(last_name, call.args)):
            return True
    loops = (each for each in contents.loops if not isinstance(each, ast.While) and contains(each.iter, caller.call))
    return any(map(_leaves_at_a_count, loops))


def _leaves_at_a_count(loop: ast.For | ast.AsyncFor) -> bool:
    counters = {variable(each.target) for each in loop.body if isinstance(each, ast.AugAssign)}
    if last_name(loop.iter) == "enumerate" and isinstance(loop.target, ast.Tuple):
        counters.add(variable(loop.target.elts[0]))
    return any(
        isinstance(part, ast.Compare) and variable(part.left) in counters - {None}
        for each in loop.body
        if isinstance(each, ast.If) and isinstance(each.body[-1], (ast.Break, ast.Return, ast.Raise))
        for part in walk(each.test)
    )
