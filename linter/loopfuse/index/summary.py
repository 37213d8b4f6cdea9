"""A file as plain data, which says where to look. The analysis takes its outline, and then only some functions."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final

from loopfuse.index.headers import Header

OFFSET: Final = "I"
Imports = tuple[tuple[str, tuple[str, ...]], ...]  # each module imported, with its leading dots, and the names taken


@dataclass(eq=False, repr=False)
class Summary:
    path: str
    data: bytes  # the text in UTF-8, which is smaller and quicker to search
    ends: bytes  # where each line ends in that, after a 0, as an array
    vocabulary: str  # its words, but for those that are only inside docstrings
    functions: tuple[tuple[int, int, str], ...]  # each outermost function's first line, last line and name
    headers: dict[int, Header]  # by those first lines, unless plain
    sizes: dict[int, int]  # how many statements each function has, nested ones too, by its first line
    classes: tuple[tuple[int, int, tuple[str, ...]], ...]  # each class's line, last line and the names of its bases
    imports: Imports
    renames: tuple[tuple[str, str], ...]  # `import a as b`
    stores: dict[str, list[int]]  # the lines that assign to each attribute name
    foreign_stores: set[str]  # the names among those that are assigned on some object other than `self`
    whiles: tuple[tuple[int, int], ...]  # the first and last line of each
    globals: dict[str, list[int]]  # the lines that declare each name global
    docstrings: tuple[tuple[int, int], ...]  # the lines strictly inside each
    # Each outermost function by its first line, and at 0 the module, until it is first asked for.
    trees: dict[int, ast.AST] = field(default_factory=dict, init=False)

    def plain(self) -> tuple[Any, ...]:
        """The arguments that make it again."""
        return tuple(getattr(self, name) for name in self.__match_args__)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self.vocabulary.split())

    @property
    def text(self) -> str:
        return self.data.decode()

    @cached_property
    def line_ends(self) -> Sequence[int]:
        return memoryview(self.ends).cast(OFFSET)

    def lines(self, first: int, last: int) -> str:
        ends = self.line_ends
        return self.data[ends[first - 1] : ends[last] - 1].decode()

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
