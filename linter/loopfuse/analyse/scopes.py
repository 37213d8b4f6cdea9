"""Modules, classes and functions, each parsed and read only when something asks about it."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast
from zlib import crc32

from loopfuse.analyse.contents import Binding, Collector, Contents
from loopfuse.analyse.syntax import FUNCTIONS, contains, start
from loopfuse.analyse.watching import Watched, shared_property
from loopfuse.index import Summary, questions
from loopfuse.index.headers import Header, decorator_names, is_abstract
from loopfuse.index.ledger import Ledger
from loopfuse.index.reading import Reading, only_binds
from loopfuse.model.places import Note, Place

_TEST_PATH = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$")
# A scope as a conclusion names it: the path, its first line's identity (0 for a module), its column, and if a function.
Address = tuple[str, int, int, bool]


class Expr(NamedTuple):
    """An expression, and the scope in which its names are looked up."""

    node: ast.expr
    scope: Scope


class Scope:
    def __init__(self, node: ast.AST, parent: Scope | None, module: Module) -> None:
        self._node = node
        self.parent = parent
        self.module = module
        self.ledger = module.ledger
        self.name: str = getattr(node, "name", "<lambda>" if parent else "")
        self.is_class = type(node) is ast.ClassDef
        self.is_function = isinstance(node, FUNCTIONS)
        self.in_function: bool = parent is not None and (parent.is_function or parent.in_function)
        self._is_stub = self.is_function and not self.in_function and type(node) is not ast.Lambda
        self._is_outline = not self.is_function and not self.in_function  # a module or class, with stubs for functions
        decorators = getattr(node, "decorator_list", None)
        self.first_line: int = getattr(decorators[0] if decorators else node, "lineno", 1)

    def __repr__(self) -> str:
        return f"<{self.module.path}:{self.qualified_name}>"

    @shared_property
    def node(self) -> ast.AST:
        if self._is_outline:
            self._see_all()
        return self.module.parse_function(self.first_line) if self._is_stub else self._node

    @shared_property
    def header(self) -> ast.AST:
        """The node, but a class's without its statements, so that no verdict comes to depend on them all."""
        if not (self.is_class and self._is_outline):
            return self.node
        header = copy(cast(ast.ClassDef, self._node))
        header.body = []
        return header

    def _see_all(self) -> None:
        self.module.note_use("listed", self.first_line if self.parent else 0)

    @shared_property
    def last_line(self) -> int:
        if self.parent is None:
            return self.module.ask(questions.line_count)
        if self._is_stub or self._is_outline:
            length = questions.function_length if self._is_stub else questions.class_length
            return self.first_line + self.module.ask_at(length, self.first_line) - 1
        self.module.text_of(self.first_line, self._end)  # a comment can lengthen a lambda in the outline
        return self._end

    @cached_property
    def _end(self) -> int:
        """`last_line`, off the record."""
        if self._is_stub or self._is_outline:
            return self.module.end_in_outline(self._node)
        return cast(int, self._node.end_lineno)  # type: ignore[attr-defined]

    def holds(self, line: int) -> bool:
        self.module.note_use("entered", line)
        return self.parent is None or self.first_line <= line <= self._end

    @shared_property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [ast.copy_location(ast.Return(self.node.body), self.node.body)]
        return cast(ast.Module, self.node).body

    def body_for(self, name: str, until: ast.AST | None = None) -> list[ast.stmt]:
        """Enough of the body to follow one variable: in the outline, less what only binds other names."""
        if not self._is_outline:
            return self.body
        self.module.note_name(name)
        if until:
            self.module.note_use("entered", start(until)[0])
        return [
            statement
            for statement, names in self._outline_statements
            if names is None or name in names or (until and contains(statement, until))
        ]

    @shared_property
    def _outline_statements(self) -> list[tuple[ast.stmt, list[str] | None]]:
        headers = {node: inner.header for node, inner in self._contents.nested.items() if inner.is_class}
        return [
            (cast(ast.stmt, headers.get(each, each)), only_binds(each)) for each in cast(ast.Module, self._node).body
        ]

    @shared_property
    def text(self) -> str:
        """As it is written, so fit only for ruling out that some name is in it."""
        return self.module.text_of(self.first_line, self.last_line)

    @shared_property
    def code(self) -> str:
        """In one standard form, with no comments, whoever formatted it. A class's or module's functions follow it."""
        stubbed = self.contents.nested.values() if self._is_outline else ()
        return "\n".join([ast.unparse(self.node), *(inner.code for inner in stubbed)])

    def is_at_most(self, statements: int) -> bool:
        """Whether a function is short. Lines would count its docstring, comments and layout."""
        return self.name == "<lambda>" or self.module.ask_at(questions.is_at_most, self.first_line, statements)

    def matches(self, pattern: str) -> bool:
        """Whether a pattern is in the text. For a class or module, the cache survives more edits than with `text`."""
        if self.parent is None:
            return self.module.ask(questions.matches, pattern)
        if self._is_outline:
            return self.module.ask_at(questions.class_matches, self.first_line, pattern)
        return bool(re.search(pattern, self.text))

    @shared_property
    def contents(self) -> Contents:
        found = self._contents
        if not self._is_outline:
            return found
        bindings = Watched(found.bindings, self.module.note_name, self._see_all)
        return replace(found, bindings=bindings, nested=Watched(found.nested, lambda _: None, self._see_all))

    def bound_on(self, line: int) -> Iterator[tuple[str, Binding]]:
        """The names whose binding spans a line with its value or annotation."""
        self.module.note_use("entered", line)
        for name in {name: None for name, found in self._contents.bindings.items() for b in found if b.spans(line)}:
            yield from ((name, binding) for binding in self.contents.bindings[name] if binding.spans(line))

    @shared_property
    def _contents(self) -> Contents:
        return Collector(self).collect(cast(ast.Module, self._node).body if self._is_outline else self.body)

    @cached_property
    def qualified_name(self) -> str:
        outer = self.parent.qualified_name if self.parent else ""
        return f"{outer}.{self.name}" if outer else self.name

    @cached_property
    def label(self) -> str:
        """Tells this scope from the others of a project, the same on every run, with no dot or colon in it."""
        return f"{self.module.number}/{self.first_line if self.parent else 0:07}"  # sorts alike if lines move

    @cached_property
    def address(self) -> Address:
        line = self.module.identities[self.first_line] if self.parent else 0
        return self.module.path, line, getattr(self._node, "col_offset", 0), self.is_function

    @property
    def decorators(self) -> list[ast.expr]:
        return getattr(self.header, "decorator_list", []) if self.decorator_names else []

    @shared_property
    def _header(self) -> Header:
        if self._is_stub:
            return self.module.ask_at(questions.function_header, self.first_line)
        returns = getattr(self.header, "returns", None)
        is_empty = self.is_function and is_abstract(self.body)
        return decorator_names(self.header), is_empty, ast.unparse(returns) if returns else ""

    @property
    def decorator_names(self) -> frozenset[str]:
        return self._header[0] if self.parent else frozenset()

    @property
    def is_abstract(self) -> bool:
        """Whether a function's body only stands in for an override's."""
        return self._header[1]

    @property
    def returns(self) -> str:
        """A function's return annotation."""
        return self._header[2]

    @shared_property
    def decorations(self) -> list[ast.Call]:
        """Each decorator as the call that it stands for, to be read in the parent scope."""
        return [ast.copy_location(ast.Call(d, [cast(ast.expr, self.header)], []), d) for d in self.decorators]

    @property
    def owner(self) -> Scope | None:
        """The class of which this is a method."""
        return self.parent if self.is_function and self.parent and self.parent.is_class else None

    @shared_property
    def positional(self) -> list[str]:
        signature = cast(ast.FunctionDef, self.node).args
        return [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]

    @shared_property
    def receiver(self) -> str | None:
        """The name of `self` or `cls`."""
        takes_one = self.owner and "staticmethod" not in self.decorator_names and self.positional
        return self.positional[0] if takes_one else None

    def nest(self, definition: ast.AST) -> Scope:
        return Scope(definition, self, self.module)

    def outward(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def inward(self) -> Iterator[Scope]:
        yield self
        for scope in self.contents.nested.values():
            yield from scope.inward()

    @shared_property
    def _by_line(self) -> tuple[list[int], list[Scope]]:
        ordered = sorted(self._contents.nested.values(), key=lambda scope: scope.first_line)
        return [scope.first_line for scope in ordered], ordered

    def at_line(self, line: int) -> list[Scope]:
        """The innermost function or class at a line, and any lambdas on that line."""
        self.module.note_use("entered", line)
        firsts, ordered = self._by_line
        found = [self]
        for index in range(bisect_right(firsts, line) - 1, -1, -1):
            scope = ordered[index]
            if scope._end < line:
                if scope.first_line < line:
                    break
            elif scope.name != "<lambda>":
                return scope.at_line(line)
            else:
                found += scope.at_line(line)
        return found

    def find(self, address: Address) -> Scope | None:
        """The scope with an address, here or further in, found without parsing it."""
        if address == self.address:
            return self
        line = self.module.numbers[address[1]]
        self.module.note_use("entered", line)
        firsts, ordered = self._by_line
        for index in range(bisect_right(firsts, line) - 1, -1, -1):
            if line <= ordered[index]._end and (found := ordered[index].find(address)):
                return found
        return None

    def outermost_function(self, line: int) -> Scope:
        """The function that starts at a line, found without parsing it."""
        self.module.note_use("entered", line)
        firsts, ordered = self._by_line
        scope = ordered[bisect_right(firsts, line) - 1]
        return scope.outermost_function(line) if scope.is_class else scope

    def place(self, node: ast.AST | None = None) -> Place:
        node = node or self.header
        line, offset = getattr(node, "lineno", 0) or self.module.quote(1), getattr(node, "col_offset", 0)
        before = self.module.line(line).encode(errors="replace")[:offset]
        return Place(self.module.path, line, len(before.decode(errors="replace")) + 1)

    def note(self, node: ast.AST, message: str) -> Note:
        return Note(self.place(node), message)


class Module(Reading):
    def __init__(self, summary: Summary, ledger: Ledger) -> None:
        super().__init__(summary, ledger)
        self.number = crc32(ascii(summary.path).encode())  # the same whichever files come and go
        self.is_test = bool(_TEST_PATH.search(summary.path))

    @shared_property
    def scope(self) -> Scope:
        return Scope(self.parse_outline(), None, self)
