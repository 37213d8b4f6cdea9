"""What surrounds a place in a file: its statement, its function, the names in use and the file's layout."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count

from loopfuse.fix.unfixable import Unfixable
from loopfuse.index.trees import blocks
from loopfuse.model.places import Place

Function = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.stmt | ast.expr | ast.excepthandler
Point = tuple[int, int]  # a line from 1 and a character from 0, as libcst counts

NARROWEST, WIDEST = 88, 120


def same_scope(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """A scope's statements at any depth, in order, without those of the functions and classes that it defines."""
    pending = list(reversed(body))
    while pending:
        statement = pending.pop()
        yield statement
        if not isinstance(statement, Function | ast.ClassDef):
            pending += reversed([inner for block in blocks(statement) for inner in block])


def bound_name(node: ast.AST) -> str | None:
    """The name that a node binds, if any."""
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    name = getattr(node, "name", None) or getattr(node, "rest", None)  # definitions, handlers and patterns
    return name if isinstance(name, str) else None


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """Every name that some nodes bind or read."""
    return {name for node in nodes if (name := getattr(node, "id", None) or bound_name(node))}


def free_name(wanted: str, taken: Callable[[str], bool]) -> str:
    """`wanted`, with a number after it if it is taken."""
    return next(name for number in count(1) if not taken(name := wanted + f"_{number}" * (number > 1)))


def callee_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2]


class Outline:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.tree = tree

    def _point(self, line: int, byte: int) -> Point:
        return line, len(self.lines[line - 1].encode()[:byte].decode(errors="ignore"))

    def start(self, node: Located) -> Point:
        return self._point(node.lineno, node.col_offset)

    def end(self, node: Located) -> Point:
        return self._point(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def first_line(self, statement: ast.stmt) -> int:
        """Where a statement starts, counting its decorators."""
        if not (decorators := getattr(statement, "decorator_list", None)):
            return statement.lineno
        line: int = decorators[0].lineno
        while not self.lines[line - 1].lstrip().startswith("@"):
            line -= 1
        return line

    def statements(self, place: Place) -> list[ast.stmt]:
        """The statements that hold a place, outermost first. An `elif` is a part of its `if`, not a statement."""
        point = (place.line, place.column - 1)
        found: list[ast.stmt] = []
        node: ast.AST = self.tree
        while inner := next((s for block in blocks(node) for s in block if self._holds(s, point)), None):
            if not (isinstance(inner, ast.If) and self.lines[inner.lineno - 1].lstrip().startswith("elif")):
                found.append(inner)
            node = inner
        if not found:
            raise Unfixable(f"no statement is at line {place.line}")
        return found

    def _holds(self, statement: ast.stmt, point: Point) -> bool:
        if not self.first_line(statement) <= point[0] <= (statement.end_lineno or 0):
            return False
        return point < self.end(statement) and (hasattr(statement, "decorator_list") or self.start(statement) <= point)

    def functions(self, place: Place) -> list[Function]:
        """The functions in whose bodies a place is, outermost first."""
        return [node for node in self.statements(place)[:-1] if isinstance(node, Function)]

    def expressions(self, place: Place) -> list[ast.expr]:
        """The expressions that start at a place, outermost first."""
        return [
            node
            for node in ast.walk(self.statements(place)[-1])
            if isinstance(node, ast.expr) and node.lineno == place.line and self.start(node)[1] == place.column - 1
        ]

    def call(self, place: Place, callee: str) -> ast.expr:
        """The call that an edit means, or the bare decorator that it is to make into one."""
        decorators = getattr(self.statements(place)[-1], "decorator_list", ())
        for node in self.expressions(place):
            if callee in ("", callee_of(node)) if isinstance(node, ast.Call) else node in decorators:
                return node
        raise Unfixable(f"no call is at line {place.line}")

    def span(self, place: Place) -> tuple[int, int]:
        """The first and last line of the least run of whole statements that holds a place, with its own comments."""
        chain = self.statements(place)
        for depth in reversed(range(len(chain))):
            statement = chain[depth]
            first, last = self.first_line(statement), statement.end_lineno or statement.lineno
            line, column = self.start(statement)
            after = self.lines[last - 1][self.end(statement)[1] :].strip(" \t\f;")
            if not self.lines[line - 1][:column].strip() and after[:1] in ("", "#"):
                break
        else:  # top-level statements joined by semicolons
            for other in (*self.tree.body, *reversed(self.tree.body)):
                if other.lineno <= last and (other.end_lineno or 0) >= first:
                    first, last = min(first, other.lineno), max(last, other.end_lineno or 0)
        margin = len(indent_of(self.lines[first - 1]))
        if first > 1 and re.match(r"\s*#\s*loopfuse:", self.lines[first - 2]):
            first -= 1
        for number, text in enumerate(self.lines[last:], last + 1):
            if text.lstrip().startswith("#") and len(indent_of(text)) > margin:
                last = number
            elif text.strip():
                break
        return first, last

    @cached_property
    def indent(self) -> str:
        """One level of the file's indentation."""
        bodies = (block[0] for statement in self.tree.body for block in blocks(statement) if block)
        return next((text for inner in bodies if (text := indent_of(self.lines[inner.lineno - 1]))), "    ")

    @cached_property
    def width(self) -> int:
        """How long a new line may be, judging by those that the file has."""
        return min(WIDEST, max(NARROWEST, *map(len, self.lines)))

    def uses(self, name: str) -> bool:
        """Whether the file binds or reads a name anywhere."""
        return name in self.text and name in self._names

    @cached_property
    def _names(self) -> set[str]:
        return names_in(ast.walk(self.tree))

    def near(self, place: Place) -> Iterator[ast.AST]:
        """The nodes whose names can clash with one used at a place: the module's, and its outermost function's."""
        pending: list[ast.AST] = [self.tree]
        own = self.functions(place)[:1]
        while pending:
            node = pending.pop()
            yield node
            if node in own or not isinstance(node, Function):
                pending += ast.iter_child_nodes(node)
