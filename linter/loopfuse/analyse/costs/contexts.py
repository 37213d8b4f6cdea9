"""What one chain of callers gives a function: a limit of 5 from one caller must not become another's 50."""

import ast
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field

from loopfuse.analyse.arguments import Caller, deferred
from loopfuse.analyse.costs.sizes import size
from loopfuse.analyse.reach import Link
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import arguments, keyword, variables, walk, words
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.values import UNKNOWN, Value, Values, union
from loopfuse.catalog import attempts
from loopfuse.index import questions
from loopfuse.model.costs import Part

Given = dict[str, Values]  # by the variable's name, such as `limit` or `self.limit`, and `len(items)` for its size
_LONGEST_NAME = 3


@dataclass
class Context:
    reader: Reader
    handed: Mapping[str, Part] = field(default_factory=dict)  # the cost of one call of each parameter

    @property
    def scope(self) -> Scope:
        return self.reader.scope


def constants(values: Values) -> frozenset[object]:
    return frozenset(value.constant for value in values)


def is_parameter(name: str, function: Scope) -> bool:
    return any(binding.how == "parameter" for binding in function.contents.bindings.get(name, ())[:1])


def caller_of(tools: Tools, link: Link, target: Scope) -> Caller:
    call = (target in link.handed and deferred(link.call)) or link.call
    callees = tools.inference.callees(call, link.scope).functions
    return Caller(call, link.scope, any(each.bound for each in callees if each.scope is target))


class Contexts:
    def __init__(self, tools: Tools, recursive: Container[Scope]) -> None:
        self.tools, self.recursive = tools, recursive
        self._inputs: dict[Scope, dict[str, ast.expr]] = {}

    def reader(self, function: Scope, given: Given) -> Reader:
        if not given:
            return self.tools.defaults.reader(function)
        reader = Reader(self.tools.defaults, function, None)
        reader.given = given
        return reader

    def from_anywhere(self, function: Scope) -> Given:
        """What any caller may pass."""
        names = [name for name in self.inputs(function) if is_parameter(name, function) and name != function.receiver]
        return {name: self.tools.defaults.parameter(function.contents.bindings[name][0]) or UNKNOWN for name in names}

    def from_a_client(self, route: Scope) -> Given:
        """A default in a route's signature or body is no limit: whoever sends the request can put any number there."""
        inputs = {name: read for name, read in self.inputs(route).items() if name.partition(".")[0] != route.receiver}
        numbers = (
            name for name, read in inputs.items() if any(v.is_number for v in self.tools.defaults.of(read, route))
        )
        return {name: UNKNOWN for name in numbers if is_parameter(name.partition(".")[0], route)}

    def from_outside(self, function: Scope) -> Given:
        """The defaults, for a function that nothing in view calls."""
        bindings = function.contents.bindings
        defaults = {
            name: self.tools.defaults.written_default(bindings[name][0]) for name in self.from_anywhere(function)
        }
        return {} if function.decorators else defaults

    def from_call(self, function: Scope, caller: Caller, reader: Reader, names: Scope | None = None) -> Given:
        """`names` is the function that uses the values, where that is a wrapper inside the one that is called."""
        given: Given = {}
        for name, read in self.inputs(names or function).items():
            root, dot, _ = name.partition(".")
            argument = self._argument(function, root, caller)
            if not is_parameter(root, function):
                if function.parent is reader.scope and name in reader.given:
                    given[name] = reader.given[name]
            elif dot:
                given |= self._attribute(name, read, names or function, argument, reader)
            elif root != function.receiver:
                given |= self._parameter(name, function, argument, caller, reader)
        return given

    def _parameter(
        self, name: str, function: Scope, argument: ast.expr | None, caller: Caller, reader: Reader
    ) -> Given:
        if argument:
            length = size(argument, reader)
            sized = {} if length is None else {f"len({name})": (Value(length),)}
            return {name: reader.value(argument) or UNKNOWN, **sized}
        default = self.tools.defaults.written_default(function.contents.bindings[name][0])
        spread = any(each.arg is None for each in caller.call.keywords)
        spread = spread or any(isinstance(each, ast.Starred) for each in caller.call.args)
        return {name: union(default, UNKNOWN) if spread else default}

    def _attribute(self, name: str, read: ast.expr, user: Scope, owner: ast.expr | None, reader: Reader) -> Given:
        if not owner:
            return {}
        moved = _on(owner, name)
        passed_down = any(each in reader.given for each, _ in variables(moved))
        anywhere = self.tools.defaults.of(read, user)
        # An attribute that is not known everywhere may be a counter, whose value on entry says nothing.
        if not all(value.is_known for value in anywhere) or (len(anywhere) < 2 and not passed_down):
            return {}
        found = reader.value(moved)
        return {name: found} if passed_down or constants(found) <= constants(anywhere) else {}

    @staticmethod
    def _argument(function: Scope, name: str, caller: Caller) -> ast.expr | None:
        if name != function.receiver or not caller.bound:
            return caller.argument(function, name) if is_parameter(name, function) else None
        called = caller.call.func
        if function.name == "__init__":
            return None
        return called.value if isinstance(called, ast.Attribute) and called.attr == function.name else called

    def inputs(self, function: Scope) -> dict[str, ast.expr]:
        """The variables on which a count or a model's name can depend, each with an expression that reads it."""
        if function not in self._inputs:
            found = self._inputs[function] = {}
            pending = list(self._counted(function)) if function.is_function else []
            while pending:
                for name, read in variables(pending.pop()):
                    if name not in found and name.count(".") < _LONGEST_NAME:
                        found[name] = read
                        pending += [each.value for each in function.contents.bindings.get(name, ()) if each.value]
        return self._inputs[function]

    def _counted(self, function: Scope) -> Iterator[ast.AST]:
        links = list(self.tools.reach.links.get(function, {}).values())
        recurs = function in self.recursive
        if (
            recurs
            or function.contents.loops
            or "for" in words(function.text)
            or function.module.ask(questions.has_word, "_loopfuse")
        ):
            tests = recurs or any(isinstance(loop, ast.While) for loop in function.contents.loops)
            for node in walk(function.node):
                if isinstance(node, (ast.For, ast.AsyncFor, ast.comprehension)):
                    yield node.iter
                elif isinstance(node, ast.withitem):
                    yield node.context_expr
                elif tests and isinstance(node, (ast.While, ast.If)):
                    yield node.test
        for link in links:
            if link.request:
                yield from filter(None, (keyword(link.call, name) for name in attempts.MODEL_KEYWORDS))
            if link.handed or getattr(link.call.func, "attr", "") in attempts.FOR_EACH:
                yield from arguments(link.call)
            for target in link.targets:
                caller = caller_of(self.tools, link, target)
                for name, read in list(self.inputs(target).items()):
                    if argument := self._argument(target, name.partition(".")[0], caller):
                        yield _on(argument, name)
                    elif target.parent is function:
                        yield read


def _on(owner: ast.expr, name: str) -> ast.expr:
    """A callee's `config.limit` as its caller would write it, given the argument for `config`."""
    if isinstance(owner, ast.Call) and getattr(owner.func, "id", "") == "super":
        owner = ast.copy_location(ast.Name("self"), owner)
    for attribute in name.split(".")[1:]:
        owner = ast.copy_location(ast.Attribute(owner, attribute), owner)
    return owner
