"""What the statements of one scope bind, call and compare, gathered in one pass."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, cast

from loopfuse.analyse.syntax import DEFINITIONS, LOOPS, Loop, children

if TYPE_CHECKING:
    from loopfuse.analyse.scopes import Scope

How = Literal["assign", "update", "declare", "parameter", "import", "define", "iterate", "enter", "catch"]


@dataclass(eq=False, slots=True)
class Binding:
    """One place that gives a name, or an attribute, its value."""

    how: How
    scope: Scope
    target: ast.AST
    value: ast.expr | None = None  # for a parameter, its default
    annotation: ast.expr | None = None
    part: tuple[int, ...] = ()  # the position in an unpacked value
    imported: tuple[str, str] = ("", "")  # the module, and the name taken from it
    defined: Scope | None = None

    def spans(self, line: int) -> bool:
        written = self.value or self.annotation
        return written is not None and (written.end_lineno or 0) >= line >= getattr(self.target, "lineno", 0)


@dataclass(slots=True)
class Contents:
    """What a scope's own statements hold, leaving out nested scopes.

    `only_binds` must agree: a definition, import, docstring or plain assignment adds only to the watched tables,
    `bindings` and `nested`.
    """

    bindings: Mapping[str, list[Binding]] = field(default_factory=dict)
    attributes: dict[str, list[Binding]] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)
    star_imports: list[str] = field(default_factory=list)
    calls: list[ast.Call] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    withs: list[ast.With | ast.AsyncWith] = field(default_factory=list)
    returns: list[ast.expr] = field(default_factory=list)
    yields: list[ast.Yield | ast.YieldFrom] = field(default_factory=list)
    raises: list[ast.Raise] = field(default_factory=list)
    comparisons: list[ast.Compare] = field(default_factory=list)  # only a function's
    items: list[Binding] = field(default_factory=list)  # the assignments to subscripts
    nested: Mapping[ast.AST, Scope] = field(default_factory=dict)


class Collector:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.bindings: dict[str, list[Binding]] = {}
        self.nested: dict[ast.AST, Scope] = {}
        self.found = Contents(bindings=self.bindings, nested=self.nested)

    def collect(self, body: list[ast.stmt]) -> Contents:
        found = self.found
        if self.scope.is_function:
            self._parameters(cast(ast.FunctionDef, self.scope.node).args)
        stack: list[ast.AST] = [*reversed(body)]
        while stack:
            node = stack.pop()
            if type(node) is ast.Name or type(node) is ast.Constant:
                continue
            if type(node) is ast.Attribute or type(node) is ast.keyword or type(node) is ast.Expr:
                stack.append(node.value)
            elif type(node) is ast.Call:
                found.calls.append(node)
                stack += node.keywords[::-1]
                stack += node.args[::-1]
                stack.append(node.func)
            elif type(node) in DEFINITIONS:
                nested = self.nested[node] = self.scope.nest(node)
                target = nested.header if nested.is_class else node
                self._add(nested.name, Binding("define", self.scope, target, defined=nested))
            else:
                if type(node) in _RECORDED:
                    self._record(node)
                stack += children(node)[::-1]
        return found

    def _record(self, node: ast.AST) -> None:
        found = self.found
        if isinstance(node, LOOPS):
            found.loops.append(node)
        match node:
            case ast.Assign():
                for target in node.targets:
                    self._bind("assign", target, node.value)
            case ast.Return(value=ast.expr() as value):
                found.returns.append(value)
            case ast.Compare() if self.scope.is_function:
                found.comparisons.append(node)
            case ast.ImportFrom():
                module = "." * node.level + (node.module or "")
                for alias in node.names:
                    if alias.name == "*":
                        found.star_imports.append(module)
                    else:
                        binding = Binding("import", self.scope, node, imported=(module, alias.name))
                        self._add(alias.asname or alias.name, binding)
            case ast.AnnAssign():
                self._bind("assign" if node.value else "declare", node.target, node.value, node.annotation)
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                self._bind("iterate", node.target, node.iter)
            case ast.Raise():
                found.raises.append(node)
            case ast.AugAssign():
                self._bind("update", node.target, node.value)
            case ast.TypeAlias():
                self._bind("assign", node.name, node.value)
            case ast.NamedExpr():
                self._bind("assign", node.target, node.value)
            case ast.With() | ast.AsyncWith():
                found.withs.append(node)
                for item in node.items:
                    if item.optional_vars:
                        self._bind("enter", item.optional_vars, item.context_expr)
            case ast.ExceptHandler(name=str(name)):
                self._add(name, Binding("catch", self.scope, node, node.type))
            case ast.Yield() | ast.YieldFrom():
                found.yields.append(node)
            case ast.Global() | ast.Nonlocal():
                found.outer_names.update(node.names)
            case ast.Import():
                for alias in node.names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._add(alias.asname or module, Binding("import", self.scope, node, imported=(module, "")))

    def _parameters(self, signature: ast.arguments) -> None:
        positional = [*signature.posonlyargs, *signature.args]
        defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
        for parameter, default in zip([*positional, *signature.kwonlyargs], defaults, strict=True):
            self._add(parameter.arg, Binding("parameter", self.scope, parameter, default, parameter.annotation))
            if type(default) is ast.Lambda:  # the outline, where it belongs, has no signatures
                self.nested[default] = self.scope.nest(default)
        for rest in filter(None, (signature.vararg, signature.kwarg)):
            self._add(rest.arg, Binding("declare", self.scope, rest))

    def _bind(
        self,
        how: How,
        target: ast.expr,
        value: ast.expr | None,
        annotation: ast.expr | None = None,
        part: tuple[int, ...] = (),
    ) -> None:
        if isinstance(target, ast.Name):
            self._add(target.id, Binding(how, self.scope, target, value, annotation, part))
        elif isinstance(target, ast.Attribute):
            binding = Binding(how, self.scope, target, value, annotation, part)
            self.found.attributes.setdefault(target.attr, []).append(binding)
        elif isinstance(target, ast.Subscript):
            self.found.items.append(Binding(how, self.scope, target, value, annotation, part))
        elif isinstance(target, (ast.Tuple, ast.List)):
            for index, element in enumerate(target.elts):
                if (
                    how == "assign"
                    and isinstance(value, ast.Tuple)
                    and len(value.elts) == len(target.elts)
                    and not part
                ):
                    self._bind(how, element, value.elts[index])
                else:
                    self._bind(how, element, value, None, (*part, index))

    def _add(self, name: str, binding: Binding) -> None:
        self.bindings.setdefault(name, []).append(binding)


_RECORDED = {
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr, ast.comprehension, ast.With, ast.AsyncWith, *LOOPS),
    *(ast.ExceptHandler, ast.Return, ast.Yield, ast.YieldFrom, ast.Raise, ast.Global, ast.Nonlocal),
    *(ast.Import, ast.ImportFrom, ast.Compare, ast.TypeAlias),
}
