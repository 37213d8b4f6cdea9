"""The values of parameters, attributes and globals with the defaults that the code ships.

A parameter has what its callers pass, and its default if one of them leaves it out or nothing calls it.
"""

import ast
from collections.abc import Callable, Hashable, Iterable

from loopfuse.analyse import options
from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.inference import Inference
from loopfuse.analyse.objects import Class, External, Instance
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import (
    variable,
    words,
)
from loopfuse.analyse.tracing import through_imports
from loopfuse.analyse.values import (
    ENDLESS_STEPS,
    SOMETHING,
    UNKNOWN,
    Value,
    Values,
    is_endless,
    number,
    union,
)
from loopfuse.catalog import vocabulary
from loopfuse.catalog.python import AFTER_INIT, HUGE, PROPERTIES

_DEEPEST = 40


def _may_count(name: str, default: Values) -> bool:
    return bool(words(name) & (vocabulary.LIMIT | vocabulary.COUNTER)) or any(value.is_number for value in default)


def _until_undecided(name: str, sources: Iterable[Values], default: Values = ()) -> list[Values]:
    """Every value of a limit matters. For a mere option, it is enough to see that it has no one value."""
    found: list[Values] = []
    is_option = not _may_count(name, default)
    for values in sources:
        found.append(values)
        if is_option and (UNKNOWN[0] in values or {True, False} <= {value.constant for value in union(*found)}):
            return [*found, UNKNOWN]
    return found


def _finishes(method: Scope) -> bool:
    """Whether a method runs at the end of every construction."""
    return method.name in AFTER_INIT or bool(method.decorator_names & AFTER_INIT)


class Defaults:
    def __init__(self, inference: Inference) -> None:
        self.inference = inference
        self._readers: dict[Scope, Reader] = {}
        self._known: dict[Hashable, Values] = {}
        self._depth = 0

    def of(self, node: ast.expr, scope: Scope) -> Values:
        return self.reader(scope).value(node)

    def reader(self, scope: Scope) -> Reader:
        if scope not in self._readers:
            self._readers[scope] = Reader(self, scope, None)
        return self._readers[scope]

    def once(self, key: Hashable, compute: Callable[[], Values], meanwhile: Values = UNKNOWN) -> Values:
        if (known := self._known.get(key)) is not None:
            return known
        if self._depth > _DEEPEST:
            return UNKNOWN
        self._known[key] = meanwhile
        self._depth += 1
        found = self._known[key] = compute()
        self._depth -= 1
        return found

    def parameter(self, binding: Binding) -> Values:
        # A recursive call that passes the parameter on adds no value.
        return self.once(binding, lambda: self._parameter(binding), ())

    def _parameter(self, binding: Binding) -> Values:
        function, name = binding.scope, getattr(binding.target, "arg", "")
        default = options.click_default(self, function, name) or self.written_default(binding)
        if name == function.receiver:
            return SOMETHING
        each = (
            self.passed(c.argument(function, name), c.scope) or default for c in self.inference.each_caller(function)
        )
        found = _until_undecided(name, each, default)
        if found and found[-1] is UNKNOWN and not _may_count(name, default):
            return UNKNOWN
        callers = self.inference.callers(function)
        # Where only its own recursion calls a function, the first call comes from outside.
        is_left_out = any(each is default for each in found)
        is_entry = not is_left_out and all(
            c.scope is function or self._is_only_called_by(c.scope, function) for c in callers
        )
        if (is_left_out or len(callers) > 3) and 0 < (number(default) or 0) < ENDLESS_STEPS:
            # A limit that is on by default stays on, whatever an odd caller asks for.
            found = [
                tuple(v for v in each if not v.is_known or (v.is_number and v.constant > 0 and not is_endless(v)))
                for each in found
            ]
        return union(default if is_entry and (binding.value or not callers) else (), *found) or UNKNOWN

    def _is_only_called_by(self, helper: Scope, function: Scope) -> bool:
        is_named = helper.is_function and helper.name.isidentifier() and helper.name != "__init__"
        if not is_named or helper.name not in function.text:
            return False
        return {caller.scope for caller in self.inference.callers(helper)} == {function}

    def written_default(self, binding: Binding) -> Values:
        return self.of(binding.value, binding.scope.parent or binding.scope) if binding.value else UNKNOWN

    def passed(self, argument: ast.expr | None, scope: Scope) -> Values:
        if argument is None:
            return ()
        found = self.of(argument, scope)
        return tuple(v._replace(passed=True) if v.origin and v.origin.node is argument else v for v in found) or found

    def final(self, bindings: list[Binding], name: str) -> Values:
        """The value that a module, class or enclosing function leaves in a name."""
        found = []
        for binding in through_imports(self.inference, bindings):
            if binding.how == "import":
                paths = [each.path for each in self.inference.bound_to(binding) if isinstance(each, External)]
                found.append(tuple(Value(HUGE[path]) for path in paths if path in HUGE) or UNKNOWN)
            else:
                bound = variable(binding.target) or getattr(binding.target, "arg", name)
                found.append(SOMETHING if binding.defined else self.reader(binding.scope).at_end(bound))
        return union(*found) or UNKNOWN

    def member(self, owner: Class | Instance, name: str) -> Values:
        made = owner.made if isinstance(owner, Instance) else None
        return self.once((isinstance(owner, Class), owner.scope, made, name), lambda: self._member(owner, made, name))

    def _member(self, owner: Class | Instance, made: Expr | None, name: str) -> Values:
        inference = self.inference
        lineage = inference.ancestors(owner.scope)
        if isinstance(owner, Class) and any("Enum" in base for base in inference.library_bases(owner.scope)):
            return (Value(f"{owner.scope.name}.{name}"),)
        is_shared = inference.codebase.is_set_from_outside(name)
        if is_shared and not _may_count(name, ()):
            return UNKNOWN
        heirs = [] if made or isinstance(owner, Class) else inference.descendants(owner.scope)
        stores = [b for each in (*lineage, *heirs) for b in inference.codebase.attribute_stores(name, each)]
        finishing = dict.fromkeys(b.scope for b in reversed(stores) if b.scope.owner in lineage and _finishes(b.scope))
        stores = [binding for binding in stores if binding.scope not in finishing]
        found = _until_undecided(name, (self._stored(binding, made, lineage) for binding in reversed(stores)))
        if not any(binding.scope.name == "__init__" for binding in stores):
            found.append(self._field(owner, made, name, bool(stores or finishing)))
        for method in finishing:
            found = [self.reader(method).at_end(f"{method.receiver}.{name}", union(*found))]
        if is_shared:
            found.append(UNKNOWN)
        return union(*found) or UNKNOWN

    def _stored(self, binding: Binding, made: Expr | None, lineage: list[Scope]) -> Values:
        method, name = binding.scope, variable(binding.target)
        if binding.how == "declare":
            return ()
        if binding.how != "assign" or binding.part or not binding.value or not name:
            return UNKNOWN
        if method.name != "__init__":
            return self.of(binding.value, method)
        reader = self.reader(method)
        first = next((each for each in lineage if "__init__" in each.contents.bindings), None)
        if made and isinstance(made.node, ast.Call) and method.owner is first:
            reader = Reader(self, method, (Caller(made.node, made.scope, True), self.reader(made.scope)))
        return reader.at_end(name, ())

    def _field(self, owner: Class | Instance, made: Expr | None, name: str, is_stored: bool) -> Values:
        """A class attribute, or the field of a dataclass or model, which its constructor's keyword overrides."""
        inference = self.inference

        def declared(scope: Scope) -> Values:
            for ancestor in inference.ancestors(scope):
                for binding in ancestor.contents.bindings.get(name, ())[-1:]:
                    if binding.defined and binding.defined.is_function:
                        getter = ancestor.contents.bindings[name][0].defined or binding.defined
                        return self.reader(getter).result() if getter.decorator_names & PROPERTIES else SOMETHING
                    if binding.value:
                        return self.reader(ancestor).at_end(name)
            return () if is_stored else UNKNOWN

        if isinstance(owner, Class):
            return declared(owner.scope)

        def constructed(call: ast.expr, scope: Scope) -> Values:
            assert isinstance(call, ast.Call)
            classes = [each.scope for each in inference.infer(call.func, scope) if isinstance(each, Class)]
            given = inference.given_for(call, owner.scope, name)
            return self.passed(given, scope) or declared(owner.scope if made else classes[0])

        calls = [made] if made else (Expr(c.call, c.scope) for c in inference.each_caller(owner.scope))
        found = _until_undecided(name, (constructed(*call) for call in calls), declared(owner.scope))
        return union(*found) if found else declared(owner.scope)
