"""One pass over a file's statements, to plain data.

A summary says where to look. The analysis parses a module's outline, and then only the functions that it needs.
"""

import ast
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Final, NamedTuple, cast

from loopfuse.index.headers import PLAIN, Header, header

_OFFSET: Final = "I"
_NOT_WORDS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256))
_BLOCKS = {ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.Match}
_HOLDERS = {*_BLOCKS, ast.Module, ast.ClassDef, ast.ExceptHandler, ast.match_case}
_INNER = "body", "handlers", "cases", "orelse", "finalbody"
_STUB = ast.parse("def stub():pass").body[0]


Imports = tuple[tuple[str, tuple[str, ...]], ...]  # each module imported, with its leading dots, and the names taken


class Summary(NamedTuple):
    path: str
    data: bytes  # the text in UTF-8, which is smaller and quicker to search
    ends: bytes  # where each line ends in that, after a 0, as an array
    words: frozenset[str]  # but for those that are only inside docstrings
    functions: tuple[tuple[int, int, str], ...]  # each outermost function's first line, last line and name
    headers: dict[int, Header]  # by those first lines, unless plain
    classes: tuple[tuple[int, int, tuple[str, ...]], ...]  # each class's line, last line and the names of its bases
    imports: Imports
    renames: tuple[tuple[str, str], ...]  # `import a as b`
    stores: dict[str, list[int]]  # the lines that assign to each attribute name
    foreign_stores: set[str]  # the names among those that are assigned on some object other than `self`
    whiles: tuple[tuple[int, int], ...]  # the first and last line of each
    globals: dict[str, list[int]]  # the lines that declare each name global
    docstrings: tuple[tuple[int, int], ...]  # the lines strictly inside each
    # Never packed. Each outermost function by its first line, and at 0 the module, until it is first asked for.
    trees: dict[int, Any] | None = None

    @property
    def text(self) -> str:
        return self.data.decode()

    @property
    def line_ends(self) -> Sequence[int]:
        return memoryview(self.ends).cast(_OFFSET)

    def lines(self, first: int, last: int) -> str:
        ends = self.line_ends
        return self.data[ends[first - 1] : ends[last] - 1].decode()

    def outline(self) -> ast.Module:
        """The module with every outermost function cut down to a stub on its first line."""
        if self.trees and 0 in self.trees:
            return cast(ast.Module, self._cut_down(self.trees.pop(0)))
        data, ends, done = self.data, self.line_ends, 0
        parts: list[bytes] = []
        for first, last, name in self.functions:
            start = ends[first - 1] + self._indent(first)
            parts += data[done:start], _stub(name), b"\n" * (last - first + 1)
            done = ends[last]
        return ast.parse(b"".join([*parts, data[done:]]).decode())

    def _cut_down(self, node: Any) -> Any:
        """Make of a tree, in place, what parsing the stubs would give."""
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first = self.function_start(node.lineno)
            name, node = node.name, ast.FunctionDef(**vars(_STUB))
            node.name, node.lineno, node.end_lineno = name, first, first
            node.col_offset = self._indent(first)
            node.end_col_offset = node.col_offset + len(_stub(name))
        elif type(node) in _HOLDERS:
            for inner in filter(None, (getattr(node, field, None) for field in _INNER)):
                inner[:] = map(self._cut_down, inner)
                last = inner[-1].body[-1] if type(inner[-1]) is ast.match_case else inner[-1]
            if self.function_start(getattr(node, "end_lineno", 0)):
                node.end_lineno, node.end_col_offset = last.end_lineno, last.end_col_offset
        return node

    def _indent(self, line: int) -> int:
        text = self.data[self.line_ends[line - 1] : self.line_ends[line]]
        return len(text) - len(text.lstrip())

    def function(self, first: int) -> ast.AST:
        """An outermost function, less its docstring, so that no verdict depends on that."""
        function = (self.trees and self.trees.pop(first, None)) or self._parse_function(first)
        match cast(ast.FunctionDef, function).body:
            case [ast.Expr(value=ast.Constant(value=str())), _, *_] as body:
                del body[0]
        return function

    def _parse_function(self, first: int) -> ast.AST:
        code = self.lines(first, self.function_end(first)) + "\n\n"
        # Blank lines in front keep every position as it is in the file.
        if self.lines(first, first).rpartition("\f")[2][:1] in " \t":
            return cast(ast.If, ast.parse("\n" * (first - 2) + "if 1:\n" + code).body[0]).body[0]
        return ast.parse("\n" * (first - 1) + code).body[0]

    def function_start(self, line: int) -> int:
        """The first line of the outermost function that holds a line, or 0."""
        index = bisect_right(self.functions, (line + 1,)) - 1
        return self.functions[index][0] if index >= 0 and line <= self.functions[index][1] else 0

    def function_end(self, line: int) -> int:
        """The last line of the outermost function that starts at or before a line."""
        index = bisect_right(self.functions, (line + 1,)) - 1
        return self.functions[index][1] if index >= 0 else 0

    def class_end(self, line: int) -> int:
        """The last line of the class that starts at or after a line."""
        return self.classes[bisect_left(self.classes, (line,))][1]

    def end_of(self, node: ast.AST) -> int:
        """The true last line of a node of the outline, in which a function ends on its first."""
        line: int = node.end_lineno  # type: ignore[attr-defined]
        return max(line, self.function_end(line))


def _stub(name: str) -> bytes:
    return b"def %b():pass" % name.encode()


def blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    """The lists of statements directly inside a compound statement, in order."""
    parts = getattr(statement, "handlers", None) or getattr(statement, "cases", None)
    inner = [part.body for part in parts] if parts else ()
    otherwise, final = getattr(statement, "orelse", []), getattr(statement, "finalbody", [])
    return [getattr(statement, "body", []), *inner, otherwise, final]


def _base_name(base: ast.expr) -> str:
    while isinstance(base, ast.Subscript):
        base = base.value
    return base.attr if isinstance(base, ast.Attribute) else getattr(base, "id", "")


class _Reader:
    def __init__(self, lines: list[bytes]) -> None:
        self.lines = lines
        self.functions: list[tuple[int, int, str]] = []
        self.classes: list[tuple[int, int, tuple[str, ...]]] = []
        self.imports: list[tuple[str, tuple[str, ...]]] = []
        self.renames: list[tuple[str, str]] = []
        self.stores: dict[str, list[int]] = {}
        self.foreign_stores: set[str] = set()
        self.headers: dict[int, Header] = {}
        self.whiles: list[tuple[int, int]] = []
        self.globals: dict[str, list[int]] = {}
        self.docstrings: list[tuple[int, int]] = []
        self.trees: dict[int, ast.AST] = {}

    def read(self, body: list[ast.stmt], in_function: bool) -> None:
        # `type() is` and not `match`: this loop sees every statement of the project.
        for node in body:
            if type(node) is ast.Assign:
                for target in node.targets:
                    if type(target) is not ast.Name:
                        self._store(target)
            elif type(node) is ast.Expr:
                if type(node.value) is ast.Constant and (node.end_lineno or 0) > node.lineno + 1:
                    self.docstrings.append((node.lineno + 1, (node.end_lineno or 0) - 1))
            elif type(node) in _BLOCKS:
                if type(node) is ast.While:
                    self.whiles.append((node.lineno, node.end_lineno or 0))
                for block in blocks(node):
                    if block:
                        self.read(block, in_function)
            elif type(node) is ast.FunctionDef or type(node) is ast.AsyncFunctionDef:
                if not in_function:
                    self._function(node)
                self.read(node.body, True)
            elif type(node) is ast.AnnAssign or type(node) is ast.AugAssign:
                self._store(node.target)
            elif type(node) is ast.ClassDef:
                self.classes.append((node.lineno, node.end_lineno or 0, tuple(map(_base_name, node.bases))))
                self.read(node.body, in_function)
            elif type(node) is ast.Import:
                self.imports += [(alias.name, ()) for alias in node.names]
                self.renames += [(alias.name, alias.asname) for alias in node.names if alias.asname]
            elif type(node) is ast.ImportFrom:
                self.imports.append(("." * node.level + (node.module or ""), tuple(a.name for a in node.names)))
                self.renames += [(a.name, a.asname) for a in node.names if a.asname and a.asname != a.name]
            elif type(node) is ast.Global:
                for name in node.names:
                    self.globals.setdefault(name, []).append(node.lineno)

    def _store(self, target: ast.expr) -> None:
        if type(target) is ast.Attribute:
            self.stores.setdefault(target.attr, []).append(target.lineno)
            if getattr(target.value, "id", "") != "self":
                self.foreign_stores.add(target.attr)
        elif type(target) is ast.Tuple:
            for part in target.elts:
                self._store(part)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        first, last = node.lineno, node.end_lineno or node.lineno
        if node.decorator_list:
            first = node.decorator_list[0].lineno
            while first > 1 and not self.lines[first - 1].lstrip().startswith(b"@"):
                first -= 1
        if (found := header(node, self.lines)) != PLAIN:
            self.headers[first] = found
        self.functions.append((first, last, node.name))
        self.trees[first] = node


def _words(data: bytes, ends: Sequence[int], docstrings: list[tuple[int, int]]) -> frozenset[str]:
    cuts = [0, *(ends[line] for first, last in docstrings for line in (first - 1, last)), len(data)]
    code = b"".join([data[start:stop] for start, stop in zip(cuts[::2], cuts[1::2], strict=True)])
    return frozenset(code.translate(_NOT_WORDS).decode().split())


def summarise(path: str, text: str, tree: ast.Module) -> Summary:
    data = text.encode(errors="replace")
    reader = _Reader(data.split(b"\n"))
    reader.read(tree.body, False)
    ends = array(_OFFSET, accumulate(map((1).__add__, map(len, reader.lines)), initial=0))
    return Summary(
        path,
        data,
        ends.tobytes(),
        _words(data, ends, reader.docstrings),
        tuple(reader.functions),
        reader.headers,
        tuple(reader.classes),
        tuple(dict.fromkeys(reader.imports)),
        tuple(reader.renames),
        reader.stores,
        reader.foreign_stores,
        tuple(reader.whiles),
        reader.globals,
        tuple(reader.docstrings),
        {0: tree, **reader.trees},
    )
