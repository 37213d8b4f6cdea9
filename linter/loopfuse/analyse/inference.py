"""Follows names, attributes and calls to the objects that they stand for, on demand, across files.

The answer is every object that could be found, and empty when none could. Statement order is ignored.
"""

import ast
import builtins
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import NamedTuple

from loopfuse.analyse.annotations import (
    SAYS_LESS,
    annotated,
    instances,
    is_open,
    is_untyped_field,
    not_instances,
    parsed,
)
from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.callers import Callers
from loopfuse.analyse.codebase import Codebase
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.library import library_result
from loopfuse.analyse.objects import (
    MOST_OBJECTS,
    Class,
    Collection,
    External,
    Function,
    Instance,
    Namespace,
    Object,
    Objects,
    Super,
    merged,
)
from loopfuse.analyse.scopes import Expr, Module, Scope
from loopfuse.analyse.syntax import element, keyword, last_name, start, variable, words
from loopfuse.catalog.python import (
    COMMON_METHODS,
    GENERIC_METHODS,
    PROPERTIES,
    SHARED_STATE,
)
from loopfuse.index.imports import submodule

_SOME_CALLERS = 12  # enough to learn a parameter's type
_MOST_PARAMETER_HOPS = 3
_DEEPEST = 60
_LONGEST_PATH = 160


class Callees(NamedTuple):
    functions: tuple[Function, ...] = ()
    externals: tuple[External, ...] = ()
    traced: bool = False  # False when nothing is known of the callee, or it was matched by a method's name alone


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
            return self._once(id(bindings), merged, map(self.bound_to, bindings))
        if hasattr(builtins, node.id):
            return (External(f"builtins.{node.id}"),)
        starred = scope.module.scope.contents.star_imports
        return tuple(External(f"{name}.{node.id}") for name in starred if not self.codebase.module(name, scope.module))

    def _infer(self, node: ast.AST, scope: Scope) -> Objects:
        match node:
            case ast.Attribute():
                owners = self.infer(node.value, scope)
                is_shared = last_name(node.value) in SHARED_STATE and all(type(owner) is External for owner in owners)
                stored = merged(map(self.bound_to, self.codebase.stores_to(node, scope.module))) if is_shared else ()
                return stored or merged(self.attribute(owner, node.attr) for owner in owners)
            case ast.Call():
                return self._result(node, scope)
            case ast.Await() | ast.NamedExpr() | ast.Starred():
                return self.infer(node.value, scope)
            case ast.Subscript():
                owners = self.infer(node.value, scope)
                generic = [found for found in owners if isinstance(found, Class) or self._is_type(found)]
                return owners if isinstance(node.slice, ast.Slice) else merged([generic, self.elements(owners)])
            case ast.BoolOp():
                return merged(self.infer(value, scope) for value in node.values)
            case ast.IfExp(body=left, orelse=right) | ast.BinOp(op=ast.BitOr() | ast.Add(), left=left, right=right):
                return merged([self.infer(left, scope), self.infer(right, scope)])
            case ast.List(elts=parts) | ast.Set(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts):
                return (Collection(tuple(Expr(part, scope) for part in parts), (), isinstance(node, ast.Tuple)),)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                part, is_spread = element(node)
                return self.infer(part, scope) if is_spread else (Collection((Expr(part, scope),)),)
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
                inner = scope.contents.nested.get(node)
                found = [inner] if inner else scope.module.scope.at_line(start(node)[0])
                return tuple(Function(each) for each in found if each.is_function and each.node is node)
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
            package = self.imported(binding.imported[0], scope.module)
            return self.attribute(package, binding.imported[1]) if binding.imported[1] else (package,)
        if binding.how == "parameter":
            return self._parameter(binding)
        match binding.value, binding.part:
            case ast.Call(func=ast.Name(id="zip"), args=columns), [column] if binding.how == "iterate":
                return self.elements(merged(self.infer(each, scope) for each in columns[column : column + 1]))
        declared = annotated(self, binding.annotation, scope) if binding.annotation else ()
        found = self.infer(binding.value, scope) if binding.value and binding.how != "update" else ()
        if binding.how == "iterate":
            return self.elements(found)
        if binding.how == "enter":
            entered = (self.returned(method.scope) for item in found for method in self.entered_by(item))
            return merged(
                [[item for item in found if not isinstance(item, Collection)], self.elements(found), *entered]
            )
        if (
            len(found) == 1
            and type(found[0]) is Collection
            and not (found[0].parts or found[0].typed or found[0].holder)
        ):
            found = (Collection(holder=binding),)
        if binding.how == "catch":
            return instances(found)
        for index in binding.part:
            found = self.elements(found, index)
        return merged([found, declared])

    def imported(self, name: str, importer: Module) -> Object:
        module = self.codebase.module(name, importer)
        if module or name.startswith(".") or self.codebase.is_folder(name):
            return Namespace(name, importer, module)
        return External(name)

    def _parameter(self, binding: Binding) -> Objects:
        function, name = binding.scope, getattr(binding.target, "arg", "")
        outer = function.parent or function
        if name == function.receiver:
            return (Class(outer) if "classmethod" in function.decorator_names else Instance(outer),)
        declared = annotated(self, binding.annotation, outer) if binding.annotation else ()
        default = self.infer(binding.value, outer) if binding.value else ()
        if (declared and not is_open(declared)) or not self._hops:
            return merged([declared, default])
        passed = self._from_callers(function, lambda caller: caller.argument(function, name))
        return merged([declared, default, not_instances(passed) if declared else passed])

    def _from_callers(self, function: Scope, argument: Callable[[Caller], ast.expr | None]) -> Objects:
        self._hops -= 1
        given = ((argument(caller), caller.scope) for caller in islice(self.each_caller(function), _SOME_CALLERS))
        passed = [self.infer(each, scope) for each, scope in given if each]
        self._hops += 1
        return merged(passed)

    def fields(self, owner: Scope) -> list[str]:
        """Those of a dataclass or the like, in the order in which its constructor takes them."""
        lineage = self.ancestors(owner)
        if any("__init__" in ancestor.contents.bindings for ancestor in lineage):
            return []
        names = (
            name for each in reversed(lineage) for name, found in each.contents.bindings.items() if found[0].annotation
        )
        return list(dict.fromkeys(names))

    def given_for(self, construction: ast.Call, owner: Scope, field: str) -> ast.expr | None:
        fields = self.fields(owner) if construction.args else []
        return keyword(construction, field, fields.index(field) if field in fields else None)

    def entered_by(self, manager: Object) -> list[Function]:
        """The project's methods that start a `with` on an object."""
        names = ("__enter__", "__aenter__") if type(manager) is Instance else ()
        return [found for name in names for found in self.attribute(manager, name) if type(found) is Function]

    def passed_to(self, function: Scope, name: str) -> list[Expr]:
        found = ((caller.argument(function, name), caller.scope) for caller in self.callers(function))
        return [Expr(argument, scope) for argument, scope in found if argument]

    def elements(self, owners: Objects, position: int | None = None) -> Objects:
        """What iterating, indexing or unpacking gives."""
        found: list[Objects] = []
        for owner in owners:
            if isinstance(owner, Collection):
                parts = owner.parts[position : position + 1] if owner.ordered and position is not None else owner.parts
                parts = tuple(self.codebase.put_into(owner.holder)) if owner.holder else parts
                found += [owner.typed, *(self.infer(*part) for part in parts[:MOST_OBJECTS])]
        return merged(found)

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
        if found := merged(map(self.bound_to, bindings)):
            return found
        inner = self.imported(submodule(owner.name, name), owner.importer)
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
        if self._hops and bindings and not any(found) and all(map(is_untyped_field, bindings)):
            found.append(self._from_callers(owner.scope, lambda made: self.given_for(made.call, owner.scope, name)))
        if not bindings:
            made = "" if isinstance(owner, Class) else "()"
            found.append(tuple(External(f"{base}{made}.{name}") for base in self.library_bases(owner.scope)))
            found += [self.attribute(wrapped, name) for wrapped in self._proxied(lineage)]
        return merged(found)

    def _proxied(self, lineage: list[Scope]) -> Objects:
        """The objects to which a class's `__getattr__` hands unknown names."""
        methods = [binding.defined for owner in lineage for binding in owner.contents.bindings.get("__getattr__", ())]
        return merged(
            self.infer(value.args[0], method)
            for method in filter(None, methods)
            for value in method.contents.returns
            if isinstance(value, ast.Call) and last_name(value) == "getattr" and value.args
        )

    def bases(self, owner: Scope) -> Objects:
        if self._shares:
            return self.codebase.shared(_bases, owner)
        listed = getattr(owner.header, "bases", ())
        return merged(self.infer(base, owner.parent or owner) for base in listed)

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
        declared = annotated(self, parsed(function.returns), function.parent or function)
        if is_open(declared):
            return merged(
                [declared, *(not_instances(self.infer(each, function)) for each in function.contents.returns)]
            )
        if declared and declared != (Collection(),) and not SAYS_LESS.search(function.returns):
            return declared
        if yields := function.contents.yields:
            return (Collection(tuple(Expr(given.value, function) for given in yields if given.value)),)
        return merged(self.infer(value, function) for value in function.contents.returns) or declared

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
                found.append(library_result(self, callee, call, scope))
            else:
                found += [self.returned(f.scope) for f in self.invoked(callee) if isinstance(f, Function)]
        if len(call.args) == 1 and variable(call.args[0]):
            # A decorator that is applied by a call. Its result runs the function, as it does under `@`.
            is_wrapper = any(type(each) is Function and each.scope.in_function for some in found for each in some)
            if is_wrapper or type(call.func) is ast.Call or name in ("cache", "lru_cache"):
                found.append(tuple(each for each in self.infer(call.args[0], scope) if type(each) is Function))
        return merged(found)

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
        found = merged(map(self.invoked, self.infer(node, scope)))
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
        return tuple(Function(method, True) for method in alike[:MOST_OBJECTS])

    def callers(self, function: Scope) -> list[Caller]:
        """The calls of a function, or the constructions of a class, outside tests."""
        return list(self.each_caller(function))

    def each_caller(self, function: Scope) -> Iterable[Caller]:
        """As `callers`, but found only as they are asked for."""
        return self.codebase.shared(_callers, function)
