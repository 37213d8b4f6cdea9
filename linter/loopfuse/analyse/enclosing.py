"""Limits that stand round a cycle: a guard, a timeout or a decorator."""

import ast
import re
from dataclasses import replace

from loopfuse.analyse.defaults import Defaults
from loopfuse.analyse.effects import Effects
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import contains, end, keyword, last_name, source, start, unwrapped, walk, words
from loopfuse.analyse.values import number
from loopfuse.catalog import waiting
from loopfuse.model.cycles import Cycle, Limit, Unit

_GUARD_ARGUMENTS: dict[str, Unit] = {
    "steps": "steps",
    "attempts": "steps",
    "seconds": "seconds",
    "tokens": "tokens",
    "usd": "usd",
}


class Enclosing:
    def __init__(self, effects: Effects, defaults: Defaults) -> None:
        self.effects = effects
        self.inference = effects.inference
        self.defaults = defaults

    def around(self, node: ast.AST, scope: Scope) -> list[Expr]:
        """The context managers, calls and decorators round a node, innermost first."""
        withs = [
            each
            for each in scope.contents.withs
            if contains(each, node) or (node is scope.node and each is scope.body[-1])
        ]
        found = [Expr(item.context_expr, scope) for each in reversed(withs) for item in each.items]
        if isinstance(node, ast.expr):
            calls = [call for call in scope.contents.calls if contains(call, node) and _runner(call) is not node]
            found[:0] = [Expr(_runner(call), scope) for call in calls]
        if isinstance(scope.node, ast.Lambda) and scope.parent:
            return found + self.around(scope.node, scope.parent)
        return found + [Expr(decorator, scope.parent or scope) for decorator in scope.decorators]

    def guards(self, node: ast.AST, scope: Scope) -> list[Expr]:
        return [each for each in self.around(node, scope) if self._is_guard(each)]

    def _is_guard(self, wrapper: Expr) -> bool:
        function = wrapper.node.func if isinstance(wrapper.node, ast.Call) else wrapper.node
        if last_name(function) in ("waiting", "limit", "backoff"):
            return False
        return self.effects.is_own_guard(function, wrapper.scope) or self.effects.is_team_guard(function, wrapper.scope)

    def guarded(self, node: ast.AST, scope: Scope, blank: Cycle) -> Cycle | None:
        """The verdict on a cycle that a guard stands round."""
        for call, where in self.guards(node, scope)[:1]:
            limit = self._guard_limit(call, where) if isinstance(call, ast.Call) else None
            counts = limit and limit.unit == "steps" and limit.value is not None
            return replace(
                blank,
                verdict="bounded",
                fault=None,
                reason=f"The guard `{source(call, 60)}` stands round it.",
                evidence=(where.note(call, "the guard"),),
                limit=limit,
                passes=int(limit.value or 0) if limit and counts else None,
            )
        return None

    def _guard_limit(self, call: ast.Call, scope: Scope) -> Limit | None:
        for name, unit in _GUARD_ARGUMENTS.items():
            if given := keyword(call, name):
                values = self.defaults.of(given, scope)
                if [value.constant for value in values] == [None]:
                    continue
                return Limit(name, ast.unparse(given), unit, number(values), scope.place(given))
        return None

    def timed(self, node: ast.AST, scope: Scope, blank: Cycle) -> Cycle | None:
        """The verdict on a cycle that a timeout or guard cuts short, here or at every call of its function."""
        found = self._deadline(node, scope, 2)
        if not found:
            return None
        wrapper, seconds = found
        return replace(
            blank,
            verdict="bounded",
            fault=None,
            reason=f"`{source(wrapper.node, 60)}` cuts it short.",
            evidence=(wrapper.scope.note(wrapper.node, "the limit"),),
            limit=Limit("the time", source(wrapper.node), "seconds", seconds, wrapper.scope.place(wrapper.node)),
        )

    def _deadline(self, node: ast.AST, scope: Scope, hops: int) -> tuple[Expr, float | None] | None:
        for wrapper in self.around(node, scope):
            if self.effects.is_team_guard(getattr(wrapper.node, "func", wrapper.node), wrapper.scope):
                return wrapper, None
            if (given := self._timeout(wrapper)) is not None:
                values = self.defaults.of(given, wrapper.scope)
                if all(value.constant is not None for value in values):
                    return wrapper, number(values)
        if alarm := self._alarm(node, scope):
            return Expr(alarm, scope), number(self.defaults.of(alarm.args[0], scope))
        if not hops or (not isinstance(scope.node, ast.AsyncFunctionDef) and not self.effects.settings.guard_calls):
            return None
        callers = self.inference.callers(scope) if scope.is_function else []
        found = [self._deadline(caller.call, caller.scope, hops - 1) for caller in callers]
        return found[0] if found and all(found) else None

    def _alarm(self, node: ast.AST, scope: Scope) -> ast.Call | None:
        """A `signal.alarm` that is set before a cycle which has no handler to swallow it, and is not set again."""
        named = (call for call in scope.contents.calls if last_name(call) == "alarm" and call.args)
        alarms = [call for call in named if "signal.alarm" in self.inference.paths(call.func, scope)]
        before = [call for call in alarms if start(call) < end(node)]
        if not before or contains(node, before[-1]) or any(isinstance(part, ast.ExceptHandler) for part in walk(node)):
            return None
        return before[-1] if all(value.constant for value in self.defaults.of(before[-1].args[0], scope)) else None

    def _timeout(self, wrapper: Expr) -> ast.expr | None:
        call = unwrapped(wrapper.node)
        if not isinstance(call, ast.Call):
            return None
        paths = self.inference.paths(call.func, wrapper.scope)
        if "asyncio.wait_for" in paths:
            return keyword(call, "timeout", 1)
        is_own = not paths and words(last_name(call.func)) in ({"timeout"}, {"time", "limit"}, {"with", "timeout"})
        if is_own or any(re.match(f"{waiting.TIMEOUT_SCOPES}|{waiting.TIMEOUT_DECORATORS}", path) for path in paths):
            return next(iter([*call.args, *(given.value for given in call.keywords)]), None)
        return None


def _runner(call: ast.Call) -> ast.Call:
    """The guard in `guard(...).run(work)`; any other call is itself."""
    match call.func:
        case ast.Attribute(value=ast.Call() as guard, attr="run" | "iterate" | "aiterate"):
            return guard
    return call
