"""What each call in one function costs."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator

from loopfuse.analyse.arguments import Caller, deferred
from loopfuse.analyse.costs import guards, parts
from loopfuse.analyse.costs.contexts import Context, caller_of, is_parameter
from loopfuse.analyse.objects import Function
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import Loop, arguments, end, keyword, last_name, source, start, variable
from loopfuse.catalog import attempts
from loopfuse.model.costs import Factor, Part
from loopfuse.model.cycles import Cycle
lazy from loopfuse.analyse.costs.functions import Functions

_MAPS = frozenset({"map", "imap", "imap_unordered", "starmap", "map_async", "filter", "thread_map", "process_map"})
_ONCE = frozenset({"run", "call", "call_soon", "call_later", "spawn", "ensure_future", "create_task", "wait_for"})
_INSPECTS = re.compile(
    r"(callable|is(instance|\w*function|class|method)|signature|[gs]etattr|hasattr|wraps|repr|str|type|id|print|"
    r"debug|info|warning|error|exception)$"
)


def is_counted(link: Link) -> bool:
    """Whether it is known how often a library's call runs the function that it is given."""
    return bool(deferred(link.call)) or last_name(link.call) in _MAPS | _ONCE


class Calls:
    def __init__(self, functions: Functions, context: Context) -> None:
        self.functions, self.context = functions, context
        self.tools, self.loops = functions.tools, functions.loops
        self.scope, self.reader = context.scope, context.reader
        self.links = self.tools.reach.links.get(self.scope, {})
        handing = [call for call in self.scope.contents.calls if self._uses_handed(call)] if context.handed else []
        self.sites = {*self.links, *handing}
        self._starts = sorted(map(start, self.sites))

    def matters(self, node: ast.AST) -> bool:
        at = bisect_left(self._starts, start(node))
        return at < len(self._starts) and self._starts[at] <= end(node)

    def passes(self, loop: Loop | ast.comprehension) -> Factor:
        return self.loops.passes(loop, self.reader)

    def guarded(self, manager: ast.expr, body: Part | None) -> Part | None:
        if body and isinstance(manager, ast.Call) and guards.is_guard(self.tools, manager, self.reader):
            return guards.guarded(self.tools, manager, self.reader, body)
        return body

    def call(self, call: ast.Call) -> Part | None:
        if call not in self.sites:
            return None
        if handed := self.context.handed.get(source(call.func)):
            return handed
        link = self.links.get(call) or Link(call, self.scope)
        given = dict(self._handed(link))
        cycles = self.functions.runs.at(call, self.scope) if link.request or given else []
        retries = [cycle for cycle in cycles if cycle.repeats == "retry"]
        runs = [cycle for cycle in cycles if cycle.repeats != "retry"]
        if link.request and self._requested(link) is call.func:
            body = self._library(link, call.func, runs)
        else:
            targets = [each for each in link.targets if each not in link.handed]
            receivers = (
                [each.scope for each in self.tools.inference.callees(call, self.scope).functions] if given else []
            )
            if link.by_parameter:
                body = parts.either(self.functions.called(target) for target in targets)
            elif targets or receivers:
                body = parts.either(self._own(link, target, given) for target in dict.fromkeys(targets + receivers))
            else:
                body = parts.in_turn(given.values()) if retries else self._by_library(link, given)
        for cycle in retries:
            symbol, place = f"tries({last_name(call)})", cycle.place
            what = f"attempts by {cycle.library}"
            body = parts.repeated(self.loops.of_cycle(cycle, cycle.passes, symbol, what, place, False), body)
        return self.guarded(getattr(call.func, "value", call.func), body)

    def _uses_handed(self, call: ast.Call) -> bool:
        named = (source(each) for each in (call.func, *arguments(call)) if isinstance(each, (ast.Name, ast.Attribute)))
        return not _INSPECTS.match(last_name(call)) and any(name in self.context.handed for name in named)

    def _requested(self, link: Link) -> ast.expr:
        """The library's method: the one that is called, or one that is handed to an executor or a retry helper."""
        effects, call = self.tools.effects, link.call
        methods = (each for each in arguments(call) if isinstance(each, ast.Attribute) and effects.is_verb(each.attr))
        handed = next((each for each in methods if effects.request(each, call, self.scope)), None)
        return handed if handed and not effects.request(call.func, call, self.scope) else call.func

    def _handed(self, link: Link) -> Iterator[tuple[ast.expr, Part]]:
        """Each argument that reaches a model when it is called, and what one such call costs."""
        requested = self._requested(link) if link.request else None
        for argument in arguments(link.call) if link.handed or link.request or self.context.handed else ():
            cost = self.context.handed.get(variable(argument) or "")
            if argument is requested:
                cost = self._library(link, argument, self.functions.runs.at(link.call, self.scope))
            elif not cost and link.handed:
                found = self.tools.inference.infer(argument, self.scope)
                if isinstance(argument, ast.Attribute):
                    found += self.tools.inference.called(argument, self.scope).functions
                functions = dict.fromkeys(each.scope for each in found if isinstance(each, Function))
                cost = parts.either(self._callback(link, each) for each in functions if each in link.handed)
            if cost:
                yield argument, cost

    def _callback(self, link: Link, function: Scope) -> Part | None:
        contexts = self.functions.contexts
        if deferred(link.call):
            return self.functions.called(
                function, contexts.from_call(function, caller_of(self.tools, link, function), self.reader)
            )
        # Its arguments come from whoever calls it, but a closure still sees this function's values.
        inherited = self.reader.given if function.parent is self.scope else {}
        closure = {name: each for name, each in inherited.items() if name in contexts.inputs(function)}
        return self.functions.called(function, closure | contexts.from_anywhere(function))

    def _own(self, link: Link, target: Scope, given: dict[ast.expr, Part]) -> Part | None:
        """A call of one of the project's functions, which may be handed others."""
        caller = caller_of(self.tools, link, target)
        values = self.functions.contexts.from_call(target, caller, self.reader)
        handed, kept = {}, []
        for argument, cost in given.items():
            if name := _called_as(argument, caller, target):
                handed[name] = cost
            else:
                kept.append(parts.repeated(self._untold(argument, link.call), cost))
        return parts.in_turn([self.functions.called(target, values, handed), *kept])

    def _by_library(self, link: Link, given: dict[ast.expr, Part]) -> Part | None:
        call, found = link.call, []
        for argument, cost in given.items():
            if last_name(call) in _MAPS and len(call.args) > 1:
                factor = self.loops.each(call.args[1], source(call, 70), self.scope.place(call), self.reader)
                found.append(parts.repeated(factor, cost))
            else:
                found.append(cost if is_counted(link) else parts.repeated(self._untold(argument, call), cost))
        return parts.in_turn(found)

    def _untold(self, function: ast.expr, call: ast.Call) -> Factor:
        name = last_name(function) or "lambda"
        what = f"calls of {name} by {source(call.func, 40)}"
        return self.loops.factor("unknown", None, f"calls({name})", what, self.scope.place(call))

    def _library(self, link: Link, method: ast.expr, cycles: list[Cycle]) -> Part | None:
        request, call, place = link.request, link.call, self.scope.place(link.call)
        if not request or request.kind == "poll" or (request.kind == "run" and place in self.functions.runs.made):
            return None
        requests = self.functions.requests
        if runs := [cycle for cycle in cycles if cycle.repeats != "retry"]:
            once = requests.once(request, method, call, self.reader)
            body = parts.either(self.functions.runs.cost(cycle, once, source(method, 40)) for cycle in runs)
        else:
            body = requests.plain(request, method, call, self.reader)
            if request.kind == "run":
                what = f"model calls in one {source(method, 50)}, whose limit was not found"
                body = parts.repeated(
                    self.loops.factor("unknown", None, f"calls({source(method, 40)})", what, place, True), body
                )
        if last_name(method) in attempts.FOR_EACH:
            items = keyword(call, "messages") or keyword(call, "inputs") or next(iter(arguments(call)), call)
            body = parts.repeated(
                self.loops.each(items, f"each input of {source(method, 50)}", place, self.reader), body
            )
        return body


def _called_as(argument: ast.expr, caller: Caller, function: Scope) -> str | None:
    """The parameter that receives a function, if the callee calls it or passes it on, and does not keep it."""
    names = (name for name in function.contents.bindings if is_parameter(name, function))
    name = next((name for name in names if caller.argument(function, name) is argument), None)
    if not name:
        return None
    called = {each for call in function.contents.calls for each in (call.func, *arguments(call))}
    harmless = {getattr(node, "value", None) for node in ast.walk(function.node) if isinstance(node, ast.Attribute)}
    tests = (node.test for node in ast.walk(function.node) if isinstance(node, (ast.If, ast.IfExp)))
    harmless.update(part for test in tests for part in ast.walk(test))
    uses = (node for node in ast.walk(function.node) if isinstance(node, ast.Name) and node.id == name)
    return name if all(use in called or use in harmless for use in uses) else None
