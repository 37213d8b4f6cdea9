"""Modules, classes and functions, each parsed and read only when something asks about it."""

from __future__ import annotations

import ast
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, cast

from loopfuse.analyse.syntax import FUNCTIONS, LOOPS, Loop, children, last_name
from loopfuse.index import Summary
from loopfuse.model.places import Note, Place

_TEST_PATH = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$")
_COMMENT = re.compile(r"""(?:[^#"']|"[^"]*"|'[^']*')*#""")
WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_IN_WORDS = frozenset(WORD_CHARACTERS)
How = Literal["assign", "update", "declare", "parameter", "import", "define", "iterate", "enter", "catch"]


class Expr(NamedTuple):
    """An expression, and the scope in which its names are looked up."""

    node: ast.expr
    scope: Scope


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


@dataclass(slots=True)
class Contents:
    """What a scope's own statements hold, leaving out nested scopes."""

    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    attributes: dict[str, list[Binding]] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)
    star_imports: list[str] = field(default_factory=list)
    calls: list[ast.Call] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    withs: list[ast.With | ast.AsyncWith] = field(default_factory=list)
    returns: list[ast.expr] = field(default_factory=list)
    yields: list[ast.Yield | ast.YieldFrom] = field(default_factory=list)
    raises: list[ast.Raise] = field(default_factory=list)
    nested: dict[ast.AST, Scope] = field(default_factory=dict)


class Scope:
    def __init__(self, node: ast.AST, parent: Scope | None, module: Module) -> None:
        self._node = node
        self.parent = parent
        self.module = module
        self.name: str = getattr(node, "name", "<lambda>" if parent else "")
        self.is_class = type(node) is ast.ClassDef
        self.is_function = isinstance(node, FUNCTIONS)
        self.in_function: bool = parent is not None and (parent.is_function or parent.in_function)
        self._is_stub = self.is_function and not self.in_function and type(node) is not ast.Lambda
        decorators = getattr(node, "decorator_list", None)
        self.first_line: int = getattr(decorators[0] if decorators else node, "lineno", 1)

    def __repr__(self) -> str:
        return f"<{self.module.path}:{self.qualified_name}>"

    @cached_property
    def node(self) -> ast.AST:
        return self.module.parse_function(self.first_line) if self._is_stub else self._node

    @cached_property
    def last_line(self) -> int:
        if self.parent is None:
            return len(self.module.lines)
        if self._is_stub or (self.is_class and not self.in_function):
            # In the outline, a function ends on its first line.
            line = self._node.end_lineno or 0  # type: ignore[attr-defined]
            return max(line, self.module.function_lines(line)[1])
        return cast(int, self._node.end_lineno)  # type: ignore[attr-defined]

    @cached_property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [ast.copy_location(ast.Return(self.node.body), self.node.body)]
        return cast(ast.Module, self.node).body

    @property
    def text(self) -> str:
        return "\n".join(self.module.lines[self.first_line - 1 : self.last_line])

    @cached_property
    def contents(self) -> Contents:
        return _Collector(self).collect()

    @cached_property
    def qualified_name(self) -> str:
        outer = self.parent.qualified_name if self.parent else ""
        return f"{outer}.{self.name}" if outer else self.name

    @cached_property
    def label(self) -> str:
        """Tells this scope from the others of a project, the same on every run, with no dot or colon in it."""
        return f"{self.module.number}/{self.first_line if self.parent else 0}"

    @property
    def decorators(self) -> list[ast.expr]:
        return getattr(self.node, "decorator_list", [])

    @cached_property
    def decorator_names(self) -> frozenset[str]:
        if self._is_stub and not self.module.lines[self.first_line - 1].lstrip().startswith("@"):
            return frozenset()
        return frozenset(map(last_name, self.decorators))

    @cached_property
    def decorations(self) -> list[ast.Call]:
        """Each decorator as the call that it stands for, to be read in the parent scope."""
        return [ast.copy_location(ast.Call(d, [cast(ast.expr, self.node)], []), d) for d in self.decorators]

    @property
    def owner(self) -> Scope | None:
        """The class of which this is a method."""
        return self.parent if self.is_function and self.parent and self.parent.is_class else None

    @cached_property
    def positional(self) -> list[str]:
        signature = cast(ast.FunctionDef, self.node).args
        return [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]

    @cached_property
    def receiver(self) -> str | None:
        """The name of `self` or `cls`."""
        takes_one = self.owner and "staticmethod" not in self.decorator_names and self.positional
        return self.positional[0] if takes_one else None

    @cached_property
    def is_abstract(self) -> bool:
        """Whether the body only stands in for an override's."""
        return all(
            isinstance(statement, ast.Pass)
            or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
            or (isinstance(statement, ast.Raise) and last_name(statement.exc or statement).startswith("NotImplemented"))
            for statement in self.body
        )

    def outward(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def inward(self) -> Iterator[Scope]:
        yield self
        for scope in self.contents.nested.values():
            yield from scope.inward()

    @cached_property
    def _by_line(self) -> tuple[list[int], list[Scope]]:
        ordered = sorted(self.contents.nested.values(), key=lambda scope: scope.first_line)
        return [scope.first_line for scope in ordered], ordered

    def at_line(self, line: int) -> list[Scope]:
        """The innermost function or class at a line, and any lambdas on that line."""
        firsts, ordered = self._by_line
        found = [self]
        for index in range(bisect_right(firsts, line) - 1, -1, -1):
            scope = ordered[index]
            if scope.last_line < line:
                if scope.first_line < line:
                    break
            elif scope.name != "<lambda>":
                return scope.at_line(line)
            else:
                found += scope.at_line(line)
        return found

    def outermost_function(self, line: int) -> Scope:
        """The function that starts at a line, found without parsing it."""
        firsts, ordered = self._by_line
        scope = ordered[bisect_right(firsts, line) - 1]
        return scope.outermost_function(line) if scope.is_class else scope

    def place(self, node: ast.AST | None = None) -> Place:
        node = node or self.node
        line, offset = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
        before = self.module.lines[line - 1].encode(errors="replace")[:offset]
        return Place(self.module.path, line, len(before.decode(errors="replace")) + 1)

    def note(self, node: ast.AST, message: str) -> Note:
        return Note(self.place(node), message)


class Module:
    def __init__(self, summary: Summary, number: int) -> None:
        self.summary = summary
        self.number = number
        self.path = summary.path
        self.is_test = bool(_TEST_PATH.search(summary.path))

    @cached_property
    def lines(self) -> list[str]:
        return self.summary.text.split("\n")

    @cached_property
    def scope(self) -> Scope:
        return Scope(ast.parse(self.summary.outline), None, self)

    @cached_property
    def standard_imports(self) -> frozenset[str]:
        return frozenset(name for name, taken in self.summary.imports if not taken and name in sys.stdlib_module_names)

    @cached_property
    def imported_names(self) -> frozenset[str]:
        found = {part for name, taken in self.summary.imports for part in taken or name.split(".")}
        return frozenset(found.union(new for _, new in self.summary.renames))

    def can_name(self, name: str) -> bool:
        """Whether a bare name here can be one that a module defines."""
        return name in self.imported_names or "*" in self.imported_names or name in self.summary.outline

    def function_lines(self, line: int) -> tuple[int, int]:
        """The first and last line of the outermost function that starts at or before a line."""
        index = bisect_right(self.summary.functions, (line + 1,)) - 1
        return self.summary.functions[index][:2] if index >= 0 else (0, 0)

    def parse_function(self, first: int) -> ast.AST:
        lines = self.lines[first - 1 : self.function_lines(first)[1]]
        code = "\n".join(lines) + "\n\n"
        # Blank lines in front keep every position as it is in the file.
        if lines[0].rpartition("\f")[2][:1] in " \t":
            return cast(ast.If, ast.parse("\n" * (first - 2) + "if 1:\n" + code).body[0]).body[0]
        return ast.parse("\n" * (first - 1) + code).body[0]

    def lines_with(self, word: str) -> Iterator[tuple[int, str, str]]:
        """Each line that has the word outside a docstring or comment line: its number, and the text on either side."""
        text, docstrings = self.summary.text, self.summary.docstrings
        line, counted, at = 1, 0, text.find(word)
        while at >= 0:
            after = at + len(word)
            if text[at - 1 : at] not in _IN_WORDS and text[after : after + 1] not in _IN_WORDS:
                line += text.count("\n", counted, at)
                counted = at
                index = bisect_right(docstrings, (line + 1,)) - 1
                before = text[max(text.rfind("\n", 0, at) + 1, at - 200) : at].lstrip()
                if (index < 0 or docstrings[index][1] < line) and not ("#" in before and _COMMENT.match(before)):
                    yield line, before, text[after : after + 200].partition("\n")[0]
            at = text.find(word, after)


class _Collector:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.found = Contents()

    def collect(self) -> Contents:
        found = self.found
        if self.scope.is_function:
            self._parameters(cast(ast.FunctionDef, self.scope.node).args)
        stack: list[ast.AST] = [*reversed(self.scope.body)]
        while stack:
            node = stack.pop()
            if type(node) is ast.Name or type(node) is ast.Constant:
                continue
            if type(node) is ast.Attribute:
                stack.append(node.value)
            elif type(node) is ast.Call:
                found.calls.append(node)
                stack += [given.value for given in reversed(node.keywords)]
                stack += node.args[::-1]
                stack.append(node.func)
            elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                nested = found.nested[node] = Scope(node, self.scope, self.scope.module)
                self._add(nested.name, Binding("define", self.scope, node, defined=nested))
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
        elif isinstance(target, ast.Tuple | ast.List):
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
        self.found.bindings.setdefault(name, []).append(binding)


_RECORDED = {
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr, ast.comprehension, ast.With, ast.AsyncWith, *LOOPS),
    *(ast.ExceptHandler, ast.Return, ast.Yield, ast.YieldFrom, ast.Raise, ast.Global, ast.Nonlocal),
    *(ast.Import, ast.ImportFrom),
}
