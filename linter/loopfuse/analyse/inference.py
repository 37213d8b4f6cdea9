"""Follows names, attributes and calls to the objects that they stand for, on demand, across files.

The answer is every object that could be found, and empty when none could. Statement order is ignored.
"""

import ast
import builtins
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, islice
from typing import NamedTuple

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.callers import Callers
from loopfuse.analyse.codebase import Codebase
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.objects import Class, Collection, External, Function, Instance, Namespace, Object, Objects, Super
from loopfuse.analyse.scopes import Expr, Module, Scope
from loopfuse.analyse.syntax import element, keyword, last_name, start, words
from loopfuse.catalog.python import (
    COLLECTION_TYPES,
    COMMON_METHODS,
    DICTS,
    GENERIC_METHODS,
    IMPORTERS,
    PASS_THROUGH,
    PROPERTIES,
    SAME_COLLECTION,
    VAGUE_TYPES,
    WRAPPER_TYPES,
)
from loopfuse.index.imports import submodule

_MOST_OBJECTS = 48
_SOME_CALLERS = 12  # enough to learn a parameter's type
_MOST_PARAMETER_HOPS = 3
_DEEPEST = 60
_LONGEST_PATH = 160


class Callees(NamedTuple):
    functions: tuple[Function, ...] = ()
    externals: tuple[External, ...] = ()
    traced: bool = False  # False when nothing is known of the callee, or it was matched by a method's name alone


def _merged(groups: Iterable[Iterable[Object]]) -> Objects:
    found = tuple(chain.from_iterable(groups))
    return found if len(found) < 2 else tuple(dict.fromkeys(found))[:_MOST_OBJECTS]


def _expression(annotation: str) -> ast.expr:
    """A tree of its own each time, since what is inferred of a node is remembered whatever its scope."""
    try:
        return ast.parse(f"({annotation})", mode="eval").body if annotation else ast.Constant(None)
    except SyntaxError, ValueError:
        return ast.Constant(None)


def _bases(codebase: Codebase, owner: Scope) -> Objects:
    return Inference(codebase, shares=False, hops=0).bases(owner)


def _callers(codebase: Codebase, function: Scope) -> Callers:
    return Callers(Inference(codebase, hops=0), function)


def _overrides(codebase: Codebase, owner: Scope, name: str) -> list[Binding]:
    inference = Inference(codebase)
    return [binding for heir in inference.descendants(owner) for binding in inference.member_bindings([heir], name)]


def _heirs(codebase: Codebase, owner: Scope) -> list[Scope]:
    bases = Inference(codebase).bases
    named = (heir for heir in codebase.classes_based_on(owner.name) if owner.module.is_test or not heir.module.is_test)
    return [heir for heir in named if Class(owner) in bases(heir)]


def _descendants(codebase: Codebase, owner: Scope) -> list[Scope]:
    found: dict[Scope, None] = {}
    pending = codebase.shared(_heirs, owner)[::-1]
    while pending:
        if (heir := pending.pop()) not in found:
            found[heir] = None
            pending += codebase.shared(_heirs, heir)[::-1]
    return list(found)


class Inference:
    def __init__(self, codebase: Codebase, shares: bool = True, hops: int = _MOST_PARAMETER_HOPS) -> None:
        self.codebase = codebase
        self._shares = shares  # False while it works out what others will share
        self._known: dict[Hashable, Objects] = {}
        self._callees: dict[ast.Call, Callees] = {}
        self._ancestors: dict[Scope, list[Scope]] = {}
        self._hops = hops  # how many more times it may go from a parameter to the callers
        self._depth = 0

    def infer(self, node: ast.AST, scope: Scope) -> Objects:
        if type(node) is ast.Name:
            return self._name(node, scope)
        known = self._known.get(node)
        return self._once(node, self._infer, node, scope) if known is None else known

    def paths(self, node: ast.AST, scope: Scope) -> list[str]:
        """The library paths that an expression can stand for."""
        return [found.path for found in self.infer(node, scope) if isinstance(found, External)]

    def _once(self, key: Hashable, compute: Callable[..., Objects], *arguments: object) -> Objects:
        if (known := self._known.get(key)) is not None:
            return known
        if self._depth > _DEEPEST:
            return ()
        self._known[key] = ()  # a definition that leads back to itself adds nothing
        self._depth += 1
        found = self._known[key] = compute(*arguments)
        self._depth -= 1
        return found

    def _name(self, node: ast.Name, scope: Scope) -> Objects:
        bindings = self.codebase.lookup(node.id, scope)
        if len(bindings) == 1:
            return self.bound_to(bindings[0])
        if bindings:
            return self._once(id(bindings), _merged, map(self.bound_to, bindings))
        if hasattr(builtins, node.id):
            return (External(f"builtins.{node.id}"),)
        starred = scope.module.scope.contents.star_imports
        return tuple(External(f"{name}.{node.id}") for name in starred if not self.codebase.module(name, scope.module))

    def _infer(self, node: ast.AST, scope: Scope) -> Objects:
        match node:
            case ast.Attribute():
                return _merged(self.attribute(owner, node.attr) for owner in self.infer(node.value, scope))
            case ast.Call():
                return self._result(node, scope)
            case ast.Await() | ast.NamedExpr() | ast.Starred():
                return self.infer(node.value, scope)
            case ast.Subscript():
                owners = self.infer(node.value, scope)
                generic = [found for found in owners if isinstance(found, Class) or self._is_type(found)]
                return owners if isinstance(node.slice, ast.Slice) else _merged([generic, self.elements(owners)])
            case ast.BoolOp():
                return _merged(self.infer(value, scope) for value in node.values)
            case ast.IfExp(body=left, orelse=right) | ast.BinOp(op=ast.BitOr() | ast.Add(), left=left, right=right):
                return _merged([self.infer(left, scope), self.infer(right, scope)])
            case ast.List(elts=parts) | ast.Set(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts):
                return (Collection(tuple(Expr(part, scope) for part in parts), (), isinstance(node, ast.Tuple)),)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                part, is_spread = element(node)
                return self.infer(part, scope) if is_spread else (Collection((Expr(part, scope),)),)
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
                found = scope.contents.nested.get(node) or scope.module.scope.at_line(start(node)[0])[0]
                return (Function(found),) if found.node is node else ()
            case ast.Constant(value=str()) | ast.JoinedStr():
                return (External("builtins.str()"),)
        return ()

    @staticmethod
    def _is_type(found: Object) -> bool:
        return isinstance(found, External) and "(" not in found.path and found.path.rpartition(".")[2][:1].isupper()

    def bound_to(self, binding: Binding) -> Objects:
        known = self._known.get(binding)
        return self._once(binding, self._bound_to, binding) if known is None else known

    def _bound_to(self, binding: Binding) -> Objects:
        scope = binding.scope
        if binding.defined:
            return (Class(binding.defined) if binding.defined.is_class else Function(binding.defined),)
        if binding.how == "import":
            package = self._import(binding.imported[0], scope.module)
            return self.attribute(package, binding.imported[1]) if binding.imported[1] else (package,)
        if binding.how == "parameter":
            return self._parameter(binding)
        declared = self.annotated(binding.annotation, scope) if binding.annotation else ()
        found = self.infer(binding.value, scope) if binding.value and binding.how != "update" else ()
        if binding.how == "iterate":
            return self.elements(found)
        if binding.how == "enter":
            return _merged([[item for item in found if not isinstance(item, Collection)], self.elements(found)])
        if binding.how == "catch":
            return self._instances(found)
        for index in binding.part:
            found = self.elements(found, index)
        return _merged([found, declared])

    def _import(self, name: str, importer: Module) -> Object:
        module = self.codebase.module(name, importer)
        if module or name.startswith(".") or self.codebase.is_folder(name):
            return Namespace(name, importer, module)
        return External(name)

    def _parameter(self, binding: Binding) -> Objects:
        function, name = binding.scope, getattr(binding.target, "arg", "")
        outer = function.parent or function
        if name == function.receiver:
            return (Class(outer) if "classmethod" in function.decorator_names else Instance(outer),)
        declared = self.annotated(binding.annotation, outer) if binding.annotation else ()
        default = self.infer(binding.value, outer) if binding.value else ()
        if declared or not self._hops:
            return _merged([declared, default])
        self._hops -= 1
        given = (
            (caller.argument(function, name), caller.scope)
            for caller in islice(self.each_caller(function), _SOME_CALLERS)
        )
        passed = [self.infer(argument, scope) for argument, scope in given if argument]
        self._hops += 1
        return _merged([default, *passed])

    def passed_to(self, function: Scope, name: str) -> list[Expr]:
        found = ((caller.argument(function, name), caller.scope) for caller in self.callers(function))
        return [Expr(argument, scope) for argument, scope in found if argument]

    def annotated(self, node: ast.expr, scope: Scope) -> Objects:
        """The objects that a type annotation promises."""
        match node:
            case ast.Constant(value=str(text)):
                return self.annotated(_expression(text), scope)
            case ast.BinOp():
                return _merged([self.annotated(node.left, scope), self.annotated(node.right, scope)])
            case ast.Subscript():
                kind = last_name(node.value).lower()
                parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                if kind in WRAPPER_TYPES:
                    return _merged(self.annotated(part, scope) for part in parts[WRAPPER_TYPES[kind]])
                if kind in COLLECTION_TYPES:
                    typed = _merged(self.annotated(part, scope) for part in parts[COLLECTION_TYPES[kind]])
                    return (Collection(typed=typed),)
                return self.infer(parts[0], scope) if kind == "type" else self.annotated(node.value, scope)
            case ast.Name() | ast.Attribute():
                if last_name(node).lower() in COLLECTION_TYPES and not self.infer(node, scope)[1:]:
                    return (Collection(),)
                return self._instances(self.infer(node, scope))
        return ()

    @staticmethod
    def _instances(types: Objects) -> Objects:
        return _merged(
            [Instance(found.scope)] if isinstance(found, Class) else [External(found.path + "()")]
            for found in types
            if isinstance(found, Class) or (isinstance(found, External) and not found.path.startswith(VAGUE_TYPES))
        )

    def elements(self, owners: Objects, position: int | None = None) -> Objects:
        """What iterating, indexing or unpacking gives."""
        found: list[Objects] = []
        for owner in owners:
            if isinstance(owner, Collection):
                parts = owner.parts[position : position + 1] if owner.ordered and position is not None else owner.parts
                found += [owner.typed, *(self.infer(*part) for part in parts[:_MOST_OBJECTS])]
        return _merged(found)

    def attribute(self, owner: Object, name: str) -> Objects:
        if isinstance(owner, External):
            return (External(f"{owner.path}.{name}", owner.made),) if len(owner.path) < _LONGEST_PATH else ()
        if isinstance(owner, Collection):
            return (External(f"builtins.list().{name}"),)
        if isinstance(owner, Function):
            return ()
        if isinstance(owner, Namespace):
            return self._once((owner, name), self._module_attribute, owner, name)
        exact = isinstance(owner, Instance) and owner.made is not None
        return self._once((type(owner).__name__, owner.scope, exact, name), self._member, owner, name, exact)

    def _module_attribute(self, owner: Namespace, name: str) -> Objects:
        bindings = self.codebase.global_bindings(owner.module, name) if owner.module else []
        if found := _merged(map(self.bound_to, bindings)):
            return found
        inner = self._import(submodule(owner.name, name), owner.importer)
        if isinstance(inner, Namespace) and not inner.module and inner.name.startswith("."):
            inner = External(inner.name)
        is_data = any(binding.how != "import" for binding in bindings)
        return () if is_data and isinstance(inner, External) else (inner,)

    def member_bindings(self, classes: Iterable[Scope], name: str) -> list[Binding]:
        """The assignments to `self.name` in these classes, and the first of their bodies that defines it."""
        classes = list(classes)
        found = [binding for owner in classes for binding in self.codebase.attribute_stores(name, owner)]
        return found + next(filter(None, (owner.contents.bindings.get(name) for owner in classes)), [])

    def _member(self, owner: Class | Instance | Super, name: str, exact: bool) -> Objects:
        lineage = self.ancestors(owner.scope)
        bindings = self.member_bindings(lineage[1:] if isinstance(owner, Super) else lineage, name)
        if isinstance(owner, Instance) and not exact:
            inherited = bool(bindings) and not any(binding.defined for binding in bindings)
            if not inherited or not self.bound_to(bindings[0]):
                bindings += self.codebase.shared(_overrides, owner.scope, name) if self._shares else ()
        found: list[Objects] = []
        for binding in bindings:
            method = binding.defined
            if not method or method.is_class:
                found.append(self.bound_to(binding))
            elif method.decorator_names & PROPERTIES:
                found.append(self.returned(method))
            elif not method.decorator_names & {"overload", "setter"}:
                unbound = isinstance(owner, Class) and "classmethod" not in method.decorator_names
                found.append((Function(method, not unbound and "staticmethod" not in method.decorator_names),))
        if not bindings:
            made = "" if isinstance(owner, Class) else "()"
            found.append(tuple(External(f"{base}{made}.{name}") for base in self.library_bases(owner.scope)))
            found += [self.attribute(wrapped, name) for wrapped in self._proxied(lineage)]
        return _merged(found)

    def _proxied(self, lineage: list[Scope]) -> Objects:
        """The objects to which a class's `__getattr__` hands unknown names."""
        methods = [binding.defined for owner in lineage for binding in owner.contents.bindings.get("__getattr__", ())]
        return _merged(
            self.infer(value.args[0], method)
            for method in filter(None, methods)
            for value in method.contents.returns
            if isinstance(value, ast.Call) and last_name(value) == "getattr" and value.args
        )

    def bases(self, owner: Scope) -> Objects:
        if self._shares:
            return self.codebase.shared(_bases, owner)
        listed = getattr(owner.header, "bases", ())
        return _merged(self.infer(base, owner.parent or owner) for base in listed)

    def library_bases(self, owner: Scope) -> list[str]:
        plain = ("abc.", "typing", "builtins.object")
        found = (base for ancestor in self.ancestors(owner) for base in self.bases(ancestor))
        return [base.path for base in found if isinstance(base, External) and not base.path.startswith(plain)]

    def ancestors(self, owner: Scope) -> list[Scope]:
        """The class and the project's classes above it, nearest first."""
        if owner not in self._ancestors:
            self._ancestors[owner] = [owner]
            above = [c for base in self.bases(owner) if isinstance(base, Class) for c in self.ancestors(base.scope)]
            self._ancestors[owner] = list(dict.fromkeys([owner, *reversed(dict.fromkeys(reversed(above)))]))
        return self._ancestors[owner]

    def descendants(self, owner: Scope) -> list[Scope]:
        return self.codebase.shared(_descendants, owner) if self._shares else []

    def returned(self, function: Scope) -> Objects:
        return self._once(function, self._returned, function)

    def _returned(self, function: Scope) -> Objects:
        declared = self.annotated(_expression(function.returns), function.parent or function)
        if declared and declared != (Collection(),) and "Callable" not in function.returns:
            return declared
        if yields := function.contents.yields:
            return (Collection(tuple(Expr(given.value, function) for given in yields if given.value)),)
        return _merged(self.infer(value, function) for value in function.contents.returns) or declared

    def _result(self, call: ast.Call, scope: Scope) -> Objects:
        name = last_name(call.func)
        found: list[Objects] = []
        if isinstance(call.func, ast.Attribute) and name in ("get", "pop", "values", "items", "copy", "popleft"):
            owners = tuple(o for o in self.infer(call.func.value, scope) if isinstance(o, Collection))
            if owners:
                return self.elements(owners) if name.startswith(("get", "pop")) else owners
        for callee in self.infer(call.func, scope):
            if isinstance(callee, Class):
                found.append((Instance(callee.scope, None if name == "cls" else Expr(call, scope)),))
            elif isinstance(callee, External):
                found.append(self._library_result(callee, call, scope))
            else:
                found += [self.returned(f.scope) for f in self.invoked(callee) if isinstance(f, Function)]
        return _merged(found)

    def _library_result(self, callee: External, call: ast.Call, scope: Scope) -> Objects:
        if callee.path == "builtins.super":
            return tuple(Super(outer.owner) for outer in scope.outward() if outer.owner)[:1]
        if callee.path == "builtins.getattr" and len(call.args) > 1:
            name = getattr(call.args[1], "value", None)
            owners = self.infer(call.args[0], scope) if isinstance(name, str) else ()
            return _merged(self.attribute(owner, str(name)) for owner in owners)
        if callee.path in IMPORTERS and call.args and isinstance(module := getattr(call.args[0], "value", None), str):
            return (self._import(module, scope.module),)
        if callee.path.removeprefix("builtins.") in DICTS and call.args:
            given = self.infer(call.args[0], scope)
            return (Collection(typed=self.elements(self.elements(given), 1) or self.elements(given)),)
        if callee.path in PASS_THROUGH and len(call.args) > PASS_THROUGH[callee.path]:
            return self.infer(call.args[PASS_THROUGH[callee.path]], scope)
        if callee.path in SAME_COLLECTION:
            return (Collection(typed=self.elements(_merged(self.infer(given, scope) for given in call.args))),)
        if callee.path == "builtins.next":
            return self.elements(_merged(self.infer(given, scope) for given in call.args[:1]))
        if factory := keyword(call, "default_factory"):
            made = self.infer(factory, scope)
            return _merged([self._instances(made), *(self.returned(f.scope) for f in made if isinstance(f, Function))])
        if callee.path.rpartition(".")[2] in ("Field", "field", "PrivateAttr", "Depends"):
            return ()
        return (External(callee.path + "()", callee.made or Expr(call, scope)),)

    def invoked(self, callee: Object) -> Objects:
        """The code that runs when an object is called."""
        if isinstance(callee, Class):
            return self.attribute(Instance(callee.scope, Expr(ast.Constant(None), callee.scope)), "__init__")
        if isinstance(callee, Instance):
            found = self.attribute(callee, "__call__")
            return found if any(isinstance(f, Function) for f in found) else self.attribute(callee, "forward")
        return (callee,)

    def callees(self, call: ast.Call, scope: Scope) -> Callees:
        if call not in self._callees:
            self._callees[call] = Callees()
            self._callees[call] = self.called(call.func, scope)
        return self._callees[call]

    def called(self, node: ast.expr, scope: Scope) -> Callees:
        """What runs if this expression is called."""
        found = _merged(map(self.invoked, self.infer(node, scope)))
        functions = tuple(callee for callee in found if isinstance(callee, Function))
        externals = tuple(callee for callee in found if isinstance(callee, External))
        vague = not externals and len(functions) < 2 and all(f.scope.owner and f.scope.is_abstract for f in functions)
        if vague and isinstance(node, ast.Attribute):
            return Callees(tuple(dict.fromkeys(functions + self._namesakes(node, bool(functions)))))
        return Callees(functions, externals, bool(found))

    def _namesakes(self, node: ast.Attribute, is_protocol: bool) -> tuple[Function, ...]:
        """The methods that an untraced object may have, going by its name and the method's."""
        if node.attr in COMMON_METHODS and not is_protocol:
            return ()
        methods = self.codebase.methods_named(node.attr)
        nouns = [noun.removesuffix("s") for noun in words(last_name(node.value)) if len(noun) > 2]
        alike = [m for m in methods if m.owner and any(w.startswith(n) for w in words(m.owner.name) for n in nouns)]
        if not alike and (is_protocol or node.attr not in GENERIC_METHODS):
            alike = methods
        return tuple(Function(method, True) for method in alike[:_MOST_OBJECTS])

    def callers(self, function: Scope) -> list[Caller]:
        """The calls of a function, or the constructions of a class, outside tests."""
        return list(self.each_caller(function))

    def each_caller(self, function: Scope) -> Iterable[Caller]:
        """As `callers`, but found only as they are asked for."""
        return self.codebase.shared(_callers, function)
