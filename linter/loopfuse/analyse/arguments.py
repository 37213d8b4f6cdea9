"""What a call passes to a function, whether it is made on the spot or by an executor."""

import ast
from typing import NamedTuple

from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import keyword, last_name
from loopfuse.catalog.waiting import RUNNERS


class Caller(NamedTuple):
    call: ast.Call
    scope: Scope
    bound: bool

    def argument(self, function: Scope, name: str) -> ast.expr | None:
        """What this call passes for a parameter."""
        position = function.positional.index(name) - self.bound if name in function.positional else -1
        spread = any(isinstance(argument, ast.Starred) for argument in self.call.args[: position + 1])
        return keyword(self.call, name, None if position < 0 or spread else position)


def deferred(call: ast.Call) -> ast.Call | None:
    """The call that an executor, a thread, a guard or `partial` will make."""
    is_guarded = last_name(call.func) == "run" and isinstance(getattr(call.func, "value", None), ast.Call)
    is_guarded = is_guarded and last_name(getattr(call.func, "value", call)) in ("guard", "retry", "poll")
    position = 0 if is_guarded else RUNNERS.get(last_name(call.func), len(call.args))
    if position < len(call.args):
        return ast.copy_location(ast.Call(call.args[position], call.args[position + 1 :], call.keywords), call)
    if target := keyword(call, "target"):
        return ast.copy_location(ast.Call(target, getattr(keyword(call, "args"), "elts", []), []), call)
    return None
