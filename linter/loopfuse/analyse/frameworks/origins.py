"""Follows a value back to the expressions that made it.

Inference says what kind of object an expression is, and an annotation is enough for that. A framework's limit belongs
to one object, so this asks which one.
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from loopfuse.analyse.codebase import Codebase
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.inference import Inference
from loopfuse.analyse.objects import Function
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import contains, last_name, spelling, start, walk
from loopfuse.analyse.tracing import bindings_of, through_imports
from loopfuse.catalog.frameworks import FLUENT
from loopfuse.catalog.python import PROPERTIES
from loopfuse.index import questions
from loopfuse.index.trees import blocks

_DEEPEST = 30
_MOST_ORIGINS = 40
# Calls whose result is one of their arguments, or as good as it.
_SAME_VALUE = {
    "cast": 1,
    **dict.fromkeys(("deepcopy", "list", "tuple", "enter_async_context", "enter_context", "run_until_complete"), 0),
}
_IS_WRITTEN = re.compile(r"""(["']\])?\s*=[^=]|\.(append|extend)\(""")
Chain = tuple[Expr, ...]  # the fluent calls that were made on an object, last first, and then its origin


class Store(NamedTuple):
    """`owner.key = value`, `owner["key"] = value`, or the same by `update` or `setdefault`."""

    owner: Expr
    value: Expr


class Origins:
    def __init__(self, inference: Inference) -> None:
        self.inference = inference
        self._known: dict[ast.expr, list[Expr]] = {}
        self._depth = 0

    def of(self, node: ast.expr, scope: Scope) -> list[Expr]:
        """The displays, constants and library calls that a value can be, and the names at which the trail ends."""
        if node not in self._known:
            if self._depth > _DEEPEST:
                return [Expr(node, scope)]
            self._known[node] = []  # a definition that leads back to itself adds nothing
            self._depth += 1
            found = list(dict.fromkeys(self._of(node, scope)))[:_MOST_ORIGINS]
            self._depth -= 1
            self._known[node] = found or [Expr(node, scope)]
        return self._known[node]

    def _of(self, node: ast.expr, scope: Scope) -> Iterator[Expr]:
        match node:
            case ast.Name() | ast.Attribute():
                yield from self._variable(node, scope)
            case ast.Await() | ast.NamedExpr():
                yield from self.of(node.value, scope)
            case ast.IfExp():
                yield from (*self.of(node.body, scope), *self.of(node.orelse, scope))
            case ast.BoolOp():
                yield from (origin for value in node.values for origin in self.of(value, scope))
            case ast.Subscript():
                yield from self._item(Expr(node.value, scope), node.slice)
            case ast.Call():
                yield from self._result(node, scope)

    def _variable(self, node: ast.Name | ast.Attribute, scope: Scope) -> Iterator[Expr]:
        if isinstance(node, ast.Name):
            bindings = through_imports(
                self.inference, _reaching(self.inference.codebase.lookup(node.id, scope), node, scope)
            )
        else:
            bindings = bindings_of(self.inference, node, scope)
        if isinstance(node, ast.Attribute) and not any(binding.value or binding.defined for binding in bindings):
            yield from self._stored(node.attr, Expr(node.value, scope))
        for binding in bindings:
            if binding.defined and binding.defined.decorator_names & PROPERTIES:
                yield from self._returned(binding.defined)
            elif binding.how == "parameter":
                yield from self._parameter(binding, Expr(node, scope))
            elif binding.value and binding.how in ("assign", "enter", "iterate"):
                yield from self._unpacked(binding, Expr(binding.value, binding.scope))

    def _stored(self, key: str, owner: Expr) -> Iterator[Expr]:
        """What is kept on an object that cannot be traced, such as `app.state.graph`, going by its spelling."""
        for store in self.stores(key) if last_name(owner.node) != "self" else ():
            if last_name(store.owner.node) == last_name(owner.node):
                yield from self.of(*store.value)

    def _parameter(self, binding: Binding, use: Expr) -> Iterator[Expr]:
        function = binding.scope
        passed = self.inference.passed_to(function, getattr(binding.target, "arg", ""))
        yield from (origin for argument in passed for origin in self.of(*argument))
        if binding.value:
            yield from self.of(binding.value, function.parent or function)
        callers = self.inference.callers(function)
        if not callers or (not passed and any(each.arg is None for c in callers for each in c.call.keywords)):
            yield use

    def _unpacked(self, binding: Binding, value: Expr) -> list[Expr]:
        parts = binding.part
        if binding.how == "iterate":
            if isinstance(value.node, ast.Call) and last_name(value.node) in ("items", "values"):
                value, parts = Expr(getattr(value.node.func, "value", value.node), value.scope), parts[1:]
            found = [origin for element in self.elements(value) for origin in self.of(*element)]
        else:
            found = self.of(*value)
        for index in parts:
            tuples = [(node.elts, at) for node, at in found if isinstance(node, ast.Tuple) and index < len(node.elts)]
            found = [origin for elements, at in tuples for origin in self.of(elements[index], at)]
        return found

    def _item(self, owner: Expr, key: ast.expr) -> Iterator[Expr]:
        name = key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None
        for node, scope in self.of(*owner):
            if isinstance(node, ast.Dict):
                for written, value in zip(node.keys, node.values, strict=True):
                    if written and name in (None, getattr(written, "value", name)):
                        yield from self.of(value, scope)
        if name:
            yield from self._stored(name, owner)

    def _result(self, call: ast.Call, scope: Scope) -> Iterator[Expr]:
        name = "run_until_complete" if spelling(call.func) == "asyncio.run" else last_name(call.func)
        if len(call.args) > _SAME_VALUE.get(name, len(call.args)):
            yield from self.of(call.args[_SAME_VALUE[name]], scope)
        elif functions := self.functions(call, scope):
            yield from (origin for function in functions for origin in self._returned(function))
        elif name == "get" and call.args and isinstance(call.func, ast.Attribute):
            yield from self._item(Expr(call.func.value, scope), call.args[0])

    def functions(self, call: ast.Call, scope: Scope) -> list[Scope]:
        """The project's functions whose result a call has."""
        callees = self.inference.callees(call, scope)
        if not callees.traced and (len(callees.functions) > 2 or re.fullmatch(FLUENT, last_name(call.func))):
            return []
        return [each.scope for each in callees.functions if each.scope.name != "__init__"]

    def _returned(self, function: Scope) -> Iterator[Expr]:
        contents = function.contents
        for value in (*contents.returns, *(given.value for given in contents.yields if given.value)):
            yield from self.of(value, function)

    def chains(self, node: ast.expr, scope: Scope, since: Chain = ()) -> Iterator[Chain]:
        """As `of`, but on through calls such as `compile()` and `with_config()`, and to the right of a `|`."""
        for origin in self.of(node, scope):
            chain = (*since, origin)
            if origin in since or len(since) > 2 * _DEEPEST:
                continue
            yield chain
            match origin.node:
                case ast.Call(func=ast.Attribute(value=owner, attr=method)) if re.fullmatch(FLUENT, method):
                    yield from self.chains(owner, origin.scope, chain)
                case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                    yield from self.chains(left, origin.scope, since)
                    yield from self.chains(right, origin.scope, chain)

    def elements(self, collection: Expr, hops: int = 4) -> list[Expr]:
        """The items of a list or the values of a dict. A part that is not written out stands for its own items."""
        found: list[Expr] = []
        for node, scope in self.of(*collection) if hops else [collection]:
            match node:
                case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts) | ast.Dict(values=parts):
                    for part in parts:
                        spread = isinstance(part, ast.Starred) and self.elements(Expr(part.value, scope), hops - 1)
                        found += [Expr(part, scope)] if spread is False else spread
                case ast.BinOp(op=ast.Add()) if hops:
                    found += [e for side in (node.left, node.right) for e in self.elements(Expr(side, scope), hops - 1)]
                case ast.Constant(value=None | False):
                    pass
                case _:
                    found.append(Expr(node, scope))
            if isinstance(node, ast.List) and hops:
                changes = self._changes(Expr(node, scope), r"\.(append|extend|insert)\(|\s*\+=")
                found += [added for where, line in changes for added in self._growth(where, line, hops)]
        return list(dict.fromkeys(found))

    def _changes(self, display: Expr, pattern: str) -> Iterator[tuple[Scope, int]]:
        """The lines on which a pattern follows the name to which a display was assigned."""
        node, scope = display
        for table in (scope.contents.bindings, scope.contents.attributes):
            for name in [name for name, found in table.items() if any(binding.value is node for binding in found)]:
                is_local = scope.is_function and table is scope.contents.bindings
                for line, _, after in scope.module.ask(questions.lines_with, name):
                    if re.match(pattern, after) and (not is_local or scope.holds(line)):
                        yield scope.module.scope.at_line(line)[0], line

    def is_extended(self, table: Expr) -> bool:
        """Whether a dict gets entries later whose keys are not written out."""
        return any(self._changes(table, r"""\[[^"'].*\] *=[^=]|\.update\((\*\*|[\w.]+[)(\[])|\s*\|=\s*\w"""))

    def _growth(self, scope: Scope, line: int, hops: int) -> Iterator[Expr]:
        for table in (scope.contents.bindings, scope.contents.attributes):
            for binding in (each for bindings in table.values() for each in bindings):
                if binding.how == "update" and binding.value and start(binding.target)[0] == line:
                    yield from self.elements(Expr(binding.value, scope), hops - 1)
        for call in scope.contents.calls:
            if call.lineno == line and call.args and last_name(call.func) in ("append", "insert"):
                yield Expr(call.args[-1], scope)
            elif call.lineno == line and call.args and last_name(call.func) == "extend":
                yield from self.elements(Expr(call.args[0], scope), hops - 1)

    def stores(self, key: str) -> list[Store]:
        return self.inference.codebase.shared(_stores, key)

    def project_functions(self, node: ast.expr, scope: Scope) -> list[Function]:
        """The project's functions that run when a value is called, past wrappers such as `RunnableLambda(f)`."""
        found = [each for each in self.inference.called(node, scope).functions if each.scope.name != "__init__"]
        for origin, at in self.of(node, scope) if not found else ():
            if isinstance(origin, ast.Call) and not self.functions(origin, at):
                given = [*origin.args[:1], *(k.value for k in origin.keywords if k.arg in ("func", "afunc", "fn"))]
                found += [f for part in given for f in self.inference.infer(part, at) if isinstance(f, Function)]
        return found


def _stores(codebase: Codebase, key: str) -> list[Store]:
    scopes = (
        module.scope.at_line(line)[0]
        for module, hits in codebase.searches.ask(questions.lines_with, key)
        if not module.is_test
        for line, before, after in hits
        if _IS_WRITTEN.match(after) or "update" in before or "setdefault" in before
    )
    return [
        store for scope in dict.fromkeys(scopes) for name, store in codebase.shared(_stores_in, scope) if name == key
    ]


def _stores_in(_: Codebase, scope: Scope) -> list[tuple[object, Store]]:
    nodes = (node for statement in scope.body if statement not in scope.contents.nested for node in walk(statement))
    return [
        (name, Store(Expr(owner, scope), Expr(value, scope)))
        for node in nodes
        if type(node) is ast.Assign or type(node) is ast.Call
        for owner, name, value in _written(node)
    ]


def _written(node: ast.AST) -> Iterator[tuple[ast.expr, object, ast.expr]]:
    match node:
        case (
            ast.Assign(targets=[ast.Attribute(value=owner, attr=name), *_], value=value)
            | ast.Assign(targets=[ast.Subscript(value=owner, slice=ast.Constant(value=str(name))), *_], value=value)
            | ast.Call(func=ast.Attribute(value=owner, attr="setdefault"), args=[ast.Constant(value=str(name)), value])
            | ast.Call(func=ast.Attribute(ast.Attribute(value=owner, attr=name), "append" | "extend"), args=[value])
        ):
            yield owner, name, value
        case ast.Call(func=ast.Attribute(value=owner, attr="update")):
            yield from ((owner, given.arg, given.value) for given in node.keywords)
            for table in (given for given in node.args if isinstance(given, ast.Dict)):
                yield from (
                    (owner, getattr(k, "value", None), v) for k, v in zip(table.keys, table.values, strict=True)
                )


def _reaching(bindings: list[Binding], use: ast.Name, scope: Scope) -> list[Binding]:
    """Leave out the assignments that a later one replaces, as where a script builds one graph after another."""
    if len(bindings) < 2 or any(binding.scope is not scope for binding in bindings):
        return bindings
    earlier = [b for b in bindings if start(b.target) < start(use) and not (b.value and contains(b.value, use))]
    for index in range(len(earlier) - 1, 0, -1):
        binding = earlier[index]
        own = binding.value and any(getattr(part, "id", None) == use.id for part in ast.walk(binding.value))
        if binding.how == "assign" and _comes_first(scope.body, binding.target, use):
            return earlier[index : index + 1] if not own or isinstance(binding.value, ast.Call) else earlier
    return earlier or bindings


def _comes_first(block: list[ast.stmt], target: ast.AST, use: ast.AST) -> bool:
    """Whether every way to the use passes the assignment."""
    for statement in block:
        if contains(statement, target):
            inner = next((b for b in blocks(statement) if any(contains(each, target) for each in b)), None)
            return inner is None or (any(contains(each, use) for each in inner) and _comes_first(inner, target, use))
    return False
