"""Whether a call is paid for, and whether a cap on tokens or money stands anywhere on the way to it."""

import ast
import re
from collections.abc import Iterator

from loopfuse.analyse.flow.callees import is_small
from loopfuse.analyse.objects import External
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import ORDERED, last_name, source, spelling, variables, walk, words
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.tracing import assigned, bindings_of
from loopfuse.analyse.traits.sites import links_below, scope_at
from loopfuse.analyse.values import is_endless
from loopfuse.catalog import python, spending
from loopfuse.index import questions
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note

_CALLER_HOPS = 3
_HELPER_HOPS = 2
_MOST_TARGETS = 6
_MOST_PARTS = 30
_SPEND = "(?i)" + "|".join(spending.SPEND | {"limit"})


def _is_spend(name: str) -> bool:
    named = words(name)
    return bool(named & spending.SPEND) and not named & spending.NOT_SPEND


class Budgets:
    def __init__(self, tools: Tools) -> None:
        self.tools, self.inference = tools, tools.inference
        self._enforces: dict[tuple[Scope, int], bool] = {}
        self._covered: dict[Scope, bool] = {}
        self._false_caps: dict[Scope, list[Note]] = {}

    def is_paid(self, link: Link) -> bool:
        requests = [each for each in links_below(self.tools, [link]) if each.request and each.request.kind != "poll"]
        return any(each.request and each.request.paid and not self._is_local(each) for each in requests)

    def is_run_paid(self, cycle: Cycle, made: Expr) -> bool:
        """Whether a framework's run uses a paid model: in the project's own functions, or the one that it is given."""
        visited = [scope_at(self.tools, place) for place, _ in cycle.visits]
        links = [link for scope in visited for link in self.tools.reach.links.get(scope, {}).values()]
        if links and not cycle.requests:
            return any(self.is_paid(link) and not self.is_capped(link.call, link.scope) for link in links)
        pending = [made]
        for node, scope in pending:
            if len(pending) > _MOST_PARTS:
                break
            for call in (part for part in walk(node) if isinstance(part, ast.Call)):
                if re.search(spending.LOCAL_CLASSES, last_name(call)) or self.names_local(Expr(call, scope)):
                    return False
            found = (each for _, read in variables(node) for each in self._made(read, scope))
            pending += [each for each in found if each not in pending]
        return True

    def _is_local(self, link: Link) -> bool:
        """Whether a paid provider's client is pointed at this machine."""
        clients = self.inference.infer(link.call.func, link.scope)
        made = [client.made for client in clients if isinstance(client, External) and client.made]
        return self.names_local(Expr(link.call, link.scope)) or (bool(made) and all(map(self.names_local, made)))

    def names_local(self, call: Expr) -> bool:
        given = [each.value for each in getattr(call.node, "keywords", ()) if each.arg in spending.WHERE_ARGUMENTS]
        if last_name(call.node) in ("init_chat_model", "Agent", "create_agent"):
            given += getattr(call.node, "args", [])
        texts = self.tools.effects.strings([Expr(each, call.scope) for each in given], 3)
        return any(re.search(spending.LOCAL_MODELS, text) for text in texts)

    def is_capped(self, call: ast.Call, scope: Scope) -> bool:
        """Whether a cap stands round a call, beside it, in every caller above it, or on every way down from it."""
        return self._above(call, scope, _CALLER_HOPS) or self._below(self.tools.reach.link(call, scope))

    def false_caps(self, scope: Scope) -> list[Note]:
        return self._false_caps.get(scope, [])

    def _above(self, call: ast.Call, scope: Scope, hops: int) -> bool:
        if self._wrapped(call, scope) or self.enforces(scope, _HELPER_HOPS):
            return True
        if not hops or not scope.is_function:
            return False
        callers = [each for each in self.inference.callers(scope) if each.scope is not scope]
        return bool(callers) and all(self._above(each.call, each.scope, hops - 1) for each in callers)

    def _below(self, link: Link | None) -> bool:
        if link is None or link.request:
            return link is not None and self._client_is_capped(link)
        return any(map(self._function_is_capped, link.targets[:_MOST_TARGETS]))

    def _function_is_capped(self, function: Scope) -> bool:
        if function not in self._covered:
            self._covered[function] = False
            links = self.tools.reach.links[function].values()
            self._covered[function] = self.enforces(function, _HELPER_HOPS) or any(
                self._wrapped(link.call, function) or self._below(link) for link in links
            )
        return self._covered[function]

    def _client_is_capped(self, link: Link) -> bool:
        if (
            link.request
            and link.request.path.startswith("litellm")
            and self.tools.codebase.searches.ask(questions.stores, "max_budget")
        ):
            return True
        clients = self.inference.infer(link.call.func, link.scope)
        made = [client.made for client in clients if isinstance(client, External) and client.made]
        return any(self.sets_cap(each) for each in [Expr(link.call, link.scope), *made])

    def sets_cap(self, call: Expr) -> bool:
        """Whether a library's call or constructor is given one of its own caps, or a callback that enforces one."""
        if not isinstance(call.node, ast.Call):
            return False
        given = [Expr(each.value, call.scope) for each in call.node.keywords if each.arg not in ("messages", "input")]
        named = [found for node, scope in given for _, read in variables(node) for found in self._made(read, scope)]
        for node, scope in (call, *named):
            for part in walk(node):
                if isinstance(part, ast.keyword) and part.arg in spending.CAP_ARGUMENTS:
                    if not self._is_off(part.value, scope):
                        return True
                elif isinstance(part, ast.Call) and last_name(part)[:1].isupper() and self._is_cap_class(part):
                    return True
        return False

    def _made(self, read: ast.expr, scope: Scope) -> list[Expr]:
        return assigned(self.inference, read, scope)[:3]

    @staticmethod
    def _is_cap_class(call: ast.Call) -> bool:
        named = words(last_name(call))
        return last_name(call) in spending.CAP_CLASSES or (
            _is_spend(last_name(call)) and bool(named & {"budget", "limit", "limiter", "cap", "guard"} - {"limits"})
        )

    def _wrapped(self, call: ast.Call, scope: Scope) -> bool:
        effects = self.tools.effects
        for wrapper, where in self.tools.enclosing.around(call, scope):
            function = getattr(wrapper, "func", wrapper)
            if isinstance(function, ast.Attribute) and isinstance(function.value, ast.Call):  # `guard(...).run(...)`
                wrapper, function = function.value, function.value.func
            if effects.is_own_guard(function, where):
                if any(each.arg in ("tokens", "usd", "shared", None) for each in getattr(wrapper, "keywords", ())):
                    return True
            elif effects.is_team_guard(function, where) or self._is_named_cap(function):
                return True
            elif wrapper in scope.decorators:
                decorators = self.inference.called(function, where).functions
                if any(self.enforces(inner, 1) for each in decorators for inner in each.scope.inward()):
                    return True
        return False

    @staticmethod
    def _is_named_cap(function: ast.expr) -> bool:
        name = spelling(function)
        return _is_spend(name) and bool(words(name) & {"budget", *spending.ENFORCES})

    def enforces(self, scope: Scope, hops: int) -> bool:
        """Whether a function, or a helper that it calls, compares spending with a limit and acts on the answer."""
        if (scope, hops) not in self._enforces:
            self._enforces[scope, hops] = False
            around = scope.owner if scope.owner and is_small(scope) else scope
            self._enforces[scope, hops] = (around.matches(_SPEND) and self._stops_on_spend(scope)) or (
                hops > 0 and self._helper_enforces(scope, hops)
            )
        return self._enforces[scope, hops]

    def _helper_enforces(self, scope: Scope, hops: int) -> bool:
        for call in scope.contents.calls:
            name = last_name(call.func)
            if name in python.PLAIN_CALLS or self.tools.reach.link(call, scope):
                continue
            if self.tools.effects.is_team_guard(call.func, scope):
                return True
            spelt = words(f"{spelling(call.func)} {' '.join(map(spelling, call.args))}")
            if not self.tools.codebase.is_function(name):
                if self._is_named_cap(call.func) and words(name) & spending.ENFORCES:
                    return True
            elif spelt & (spending.SPEND | spending.ENFORCES | spending.BOOKKEEPING):
                helpers = self.inference.callees(call, scope).functions[:_MOST_TARGETS]
                related = [each for helper in helpers for each in (helper.scope, *_used_with(helper.scope, scope))]
                if any(self.enforces(each, hops - 1) for each in related):
                    return True
        return False

    def _stops_on_spend(self, scope: Scope) -> bool:
        for statement in scope.body:
            for node in walk(statement) if not isinstance(statement, (ast.FunctionDef, ast.ClassDef)) else ():
                test = node.value if isinstance(node, (ast.Return, ast.Assign)) else getattr(node, "test", None)
                if isinstance(node, ast.stmt) and test and (found := next(self._comparisons(test, node, scope), None)):
                    off = next((side for side in _sides(found) if self._is_off(side, scope)), None)
                    if not off and _acts(node):
                        return True
                    why = f"`{source(off, 40)}` is switched off by default" if off else "this test stops nothing"
                    self._false_caps.setdefault(scope, []).append(scope.note(found, why))
        return False

    def _comparisons(self, test: ast.expr, statement: ast.AST, scope: Scope) -> Iterator[ast.expr]:
        for part in walk(test):
            if isinstance(part, ast.Compare) and isinstance(part.ops[0], ORDERED):
                sides = _sides(part)
                is_sign = any(getattr(side, "value", None) == 0 for side in sides)
                if any(self._reads_spend(side, scope, is_sign) for side in sides):
                    yield part
            elif isinstance(part, (ast.Attribute, ast.Name)) and hasattr(statement, "test"):
                named = words(last_name(part))
                is_verdict = _is_spend(spelling(part)) and named & {"exceeded", "exhausted", "over"}
                if is_verdict and not any(call.func is part for call in scope.contents.calls):
                    yield part

    def _reads_spend(self, side: ast.expr, scope: Scope, counts_down: bool) -> bool:
        for name, read in variables(side):
            bindings = bindings_of(self.inference, read, scope)
            sums = [binding.value for binding in bindings if binding.value and binding.how == "update"]
            if counts_down and not (sums or words(name) & {"remaining", "left"}):
                continue  # `if budget > 0` only asks whether there is one
            if _is_spend(name) or any(_is_spend(source(amount)) for amount in sums):
                return True
        return isinstance(side, ast.Call) and _is_spend(spelling(side))

    def _is_off(self, limit: ast.expr, scope: Scope) -> bool:
        if isinstance(limit, ast.Constant):
            return limit.value is None
        if not words(last_name(limit)) & {"max", "limit", "budget", "cap"} or words(last_name(limit)) & {
            "left",
            "used",
        }:
            return False
        values = self.tools.defaults.of(limit, scope)
        return all(value.constant in (None, 0, -1) or is_endless(value, "tokens") for value in values)


def _used_with(method: Scope, user: Scope) -> Iterator[Scope]:
    """The other methods and properties of a meter's class that a function tests."""
    tested = re.findall(r"\.(\w+)", " ".join(re.findall(r"\b(?:if|while) .*", user.code)))
    members = method.owner.contents.bindings if method.owner and method.owner is not user.owner else {}
    return (each.defined for name in tested for each in members.get(name, ()) if each.defined)


def _sides(test: ast.expr) -> list[ast.expr]:
    return [test.left, *test.comparators] if isinstance(test, ast.Compare) else []


def _acts(statement: ast.AST) -> bool:
    """Whether a test can end something: it is not an `if`, or its block jumps or sets a flag."""
    if not isinstance(statement, ast.If):
        return True
    for part in (part for inner in (*statement.body, *statement.orelse) for part in walk(inner)):
        if isinstance(part, (ast.Raise, ast.Return, ast.Break)):
            return True
        sets_flag = isinstance(part, ast.Assign) and isinstance(part.value, (ast.Constant, ast.Attribute))
        if sets_flag and not words(source(part)) & {"warned", "warning", "alerted"}:
            return True
        if isinstance(part, ast.Call) and words(last_name(part)) & {"exit", "stop", "abort", "halt", "cancel", "raise"}:
            return True
    return False
