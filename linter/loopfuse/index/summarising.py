"""One pass over a file's statements, to its summary."""

import ast
from array import array
from collections.abc import Sequence
from itertools import accumulate

from loopfuse.index.headers import PLAIN, Header, header
from loopfuse.index.summary import OFFSET, Summary
from loopfuse.index.trees import BLOCKS, blocks

_NOT_WORDS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256))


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
        self.sizes: dict[int, int] = {}
        self.statements = 0
        self.trees: dict[int, ast.AST] = {}

    def read(self, body: list[ast.stmt], in_function: bool) -> None:
        # `type() is` and not `match`: this loop sees every statement of the project.
        self.statements += len(body)
        for node in body:
            if type(node) is ast.Assign:
                for target in node.targets:
                    if type(target) is not ast.Name:
                        self._store(target)
            elif type(node) is ast.Expr:
                if type(node.value) is ast.Constant:
                    self.statements -= 1
                    if (node.end_lineno or 0) > node.lineno + 1:
                        self.docstrings.append((node.lineno + 1, (node.end_lineno or 0) - 1))
            elif type(node) in BLOCKS:
                if type(node) is ast.While:
                    self.whiles.append((node.lineno, node.end_lineno or 0))
                for block in blocks(node):
                    if block:
                        self.read(block, in_function)
            elif type(node) is ast.FunctionDef or type(node) is ast.AsyncFunctionDef:
                before = self.statements
                self.read(node.body, True)
                first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                self.sizes[first if in_function else self._function(node, first)] = self.statements - before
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

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef, first: int) -> int:
        """Keep an outermost function, and give its very first line."""
        last = node.end_lineno or node.lineno
        if node.decorator_list:
            while first > 1 and not self.lines[first - 1].lstrip().startswith(b"@"):
                first -= 1
        if (found := header(node, self.lines)) != PLAIN:
            self.headers[first] = found
        self.functions.append((first, last, node.name))
        self.trees[first] = node
        return first


def _words(data: bytes, ends: Sequence[int], docstrings: list[tuple[int, int]]) -> frozenset[str]:
    cuts = [0, *(ends[line] for first, last in docstrings for line in (first - 1, last)), len(data)]
    code = b"".join([data[start:stop] for start, stop in zip(cuts[::2], cuts[1::2], strict=True)])
    return frozenset(code.translate(_NOT_WORDS).decode().split())


def summarise(path: str, text: str, tree: ast.Module) -> Summary:
    data = text.encode(errors="replace")
    reader = _Reader(data.split(b"\n"))
    reader.read(tree.body, False)
    ends = array(OFFSET, accumulate(map((1).__add__, map(len, reader.lines)), initial=0))
    words = _words(data, ends, reader.docstrings)
    summary = Summary(
        path,
        data,
        ends.tobytes(),
        " ".join(words),
        tuple(reader.functions),
        reader.headers,
        reader.sizes,
        tuple(reader.classes),
        tuple(dict.fromkeys(reader.imports)),
        tuple(reader.renames),
        reader.stores,
        reader.foreign_stores,
        tuple(reader.whiles),
        reader.globals,
        tuple(reader.docstrings),
    )
    summary.words, summary.trees = words, {0: tree, **reader.trees}
    return summary
