"""Tells which premises an edit breaks: those that would not be read the same now, but for lines that have moved."""

import ast
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import count, zip_longest
from typing import Any, NamedTuple

from loopfuse.index import trees
from loopfuse.index.ledger import Lines, Premise
from loopfuse.index.questions import QUESTIONS, Hit
from loopfuse.index.reading import only_binds
from loopfuse.index.summary import Summary

Moves = dict[int, int]  # from the old number to the new, for each line that is still there; 0 stays 0


class _Statement(NamedTuple):
    """One of the outline's, at the top or in a class. A class stands without its body."""

    node: ast.stmt
    first: int
    last: int
    holders: tuple[_Statement, ...]  # the classes round it
    part: Hashable = None  # `from a import b, c` stands as one statement for each name, and this says which


class Edit:
    def __init__(self, old: Summary, new: Summary, identities: list[int] | None) -> None:
        self._old, self._new = old, new
        self._before, self._after = old.text.split("\n"), new.text.split("\n")
        self._lines = Lines.of(identities)
        self.moves = _moves(_keys(old, self._before), _keys(new, self._after))

    @property
    def identities(self) -> list[int]:
        """Those of the new text's lines."""
        old = [self._lines.identities[line] for line in range(len(self._before) + 1)]
        kept, unused = {new: old[line] for line, new in self.moves.items()}, count(max(old) + 1)
        return [kept[line] if line in kept else next(unused) for line in range(len(self._after) + 1)]

    def keeps(self, premise: Premise) -> bool:
        """For a premise about this file, or a search."""
        try:
            return self._keeps(*premise[1:])
        except KeyError, SyntaxError, RecursionError:  # a line that was seen is gone, or the analysis should say why
            return False

    def _keeps(self, kind: str, subject: Any, *rest: Any) -> bool:
        if kind == "searched":
            return self._keeps_search(subject, *rest)
        if kind == "named":
            return all(subject not in (only_binds(each.node) or ()) for side in self._changed for each in side)
        line = self._lines.numbers[subject]
        match kind:
            case "read":
                return self._keeps_text(line, self._lines.numbers[rest[0]])
            case "parsed":
                return self._keeps_function(line)
            case "quoted":
                return self.moves[line] == line
            case "asked":
                return self._keeps_answer(line, *rest)
            case "entered":
                return self._keeps_scope(line)
        return self._keeps_listing(line)

    def _keeps_text(self, first: int, last: int) -> bool:
        shift = self.moves[first] - first
        is_whole = all(self.moves.get(line) == line + shift for line in range(first, last + 1))
        return is_whole and self._before[first - 1 : last] == self._after[first - 1 + shift : last + shift]

    def _keeps_function(self, first: int) -> bool:
        old = first, self._old.function_end(first)
        new = self.moves[first], self._new.function_end(self.moves[first])
        if old[1] - old[0] == new[1] - new[0] and self._keeps_text(*old):
            return True
        return self._keeps_tree(trees.function(self._old, old[0]), trees.function(self._new, new[0]))

    def _keeps_tree(self, old: ast.AST, new: ast.AST) -> bool:
        # Not `ast.dump`, which is recursive and slow.
        pairs = zip_longest(_shape(old), _shape(new))
        return all(a and b and (a[0], self.moves.get(a[1]), self.moves.get(a[2])) == b for a, b in pairs)

    def _keeps_answer(self, line: int, name: str, args: tuple[Any, ...]) -> bool:
        question = QUESTIONS[name]
        if not line:
            return self._is_same(question(self._old, *args), question(self._new, *args))
        return self._is_same(question(self._old, line, *args), question(self._new, self.moves[line], *args))

    def _keeps_search(self, name: str, args: tuple[Any, ...]) -> bool:
        if args[0] not in self._old.words and args[0] not in self._new.words:
            return True
        old, new = (args[0] in each.words and QUESTIONS[name](each, *args) for each in (self._old, self._new))
        return not (old or new) or self._is_same(old, new)

    def _is_same(self, old: Any, new: Any) -> bool:
        return bool(new == ([Hit(self.moves[hit.line], *hit[1:]) for hit in old] if isinstance(old, list) else old))

    def _keeps_scope(self, line: int) -> bool:
        """Whether a line is in the same definitions, and no statement that is seen from there has changed."""
        now = self.moves[line]
        sides = zip(self._changed, (line, now), strict=True)
        is_touched = any(each.first <= at <= each.last for side, at in sides for each in side)
        return not is_touched and self.moves[self._old.function_start(line)] == self._new.function_start(now)

    def _keeps_listing(self, line: int) -> bool:
        sides = zip(self._changed, (line, self.moves[line]), strict=True)
        starts = ((at, holder.first) for side, at in sides for each in side for holder in (each, *each.holders))
        return not any(at in (0, first) for at, first in starts)

    @cached_property
    def _changed(self) -> tuple[list[_Statement], list[_Statement]]:
        """The statements of the old outline that are not in the new, and the other way round.

        One that does more than bind names is seen from anywhere in its class or module, so that changes with it.
        """
        added = {(each.first, each.node.col_offset, each.part): each for each in _statements(self._new)}
        removed = []
        for old in _statements(self._old):
            key = self.moves.get(old.first, 0), old.node.col_offset, old.part
            if key in added and self._keeps_statement(old, added[key]):
                del added[key]
            else:
                removed.append(old)
        return _widened(removed), _widened(list(added.values()))

    def _keeps_statement(self, old: _Statement, new: _Statement) -> bool:
        is_held_alike = [self.moves.get(each.first) for each in old.holders] == [each.first for each in new.holders]
        return is_held_alike and (old.part is not None or self._keeps_tree(old.node, new.node))


def _statements(summary: Summary) -> Iterator[_Statement]:
    pending: list[tuple[list[ast.stmt], tuple[_Statement, ...]]] = [(trees.outline(summary).body, ())]
    for body, holders in pending:
        for node in body:
            first = (getattr(node, "decorator_list", None) or [node])[0].lineno
            statement = _Statement(node, first, summary.end_of(node), holders)
            if isinstance(node, ast.ClassDef):
                pending.append((node.body, (*holders, statement)))
                node.body = []
            yield from _by_name(statement, node) if isinstance(node, ast.ImportFrom) else [statement]


def _by_name(statement: _Statement, node: ast.ImportFrom) -> Iterator[_Statement]:
    if len({alias.asname or alias.name for alias in node.names}) < len(node.names):
        yield statement  # then their order matters
        return
    for alias in node.names:
        single = ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node)
        yield statement._replace(node=single, part=(node.module, node.level, alias.name, alias.asname))


def _widened(statements: list[_Statement]) -> list[_Statement]:
    module = _Statement(ast.Pass(), 0, 0, ())
    holders = ((module, *each.holders)[-1] for each in statements if only_binds(each.node) is None)
    return [*statements, *{holder.first: holder for holder in holders}.values()]


def _moves(before: Sequence[Hashable], after: Sequence[Hashable]) -> Moves:
    """Pair equal lines, in order. A poor pairing only costs an analysis."""
    shorter = min(len(before), len(after))
    head = next((at for at in range(shorter) if before[at] != after[at]), shorter)
    tail = next((at for at in range(shorter - head) if before[~at] != after[~at]), shorter - head)
    middle = SequenceMatcher(None, before[head : len(before) - tail], after[head : len(after) - tail])
    runs = [(0, 0, head), (len(before) - tail, len(after) - tail, tail)]
    runs += [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    return {0: 0} | {a + step: b + step for a, b, size in runs for step in range(1, size + 1)}


def _keys(summary: Summary, lines: list[str]) -> list[Hashable]:
    """A function's lines pair only with those of its namesake, and its first does so whatever it says.

    So does the start of an import, with one from the same module.
    """
    keys: list[Hashable] = [line.partition(" import ")[0] if line.startswith("from ") else line for line in lines]
    for first, last, name in summary.functions:
        keys[first - 1 : last] = [(name,), *((name, line) for line in lines[first:last])]
    return keys


def _shape(tree: ast.AST) -> Iterator[tuple[list[object], int, int]]:
    """All that there is to each node, with its first and last line apart."""
    for node in ast.walk(tree):
        parts: list[object] = [type(node), getattr(node, "col_offset", 0)]
        for _, value in ast.iter_fields(node):
            items = value if isinstance(value, list) else [value]
            parts.append([type(each) if isinstance(each, ast.AST) else (type(each), each) for each in items])
        # Where a class ends follows from its statements, those out of sight too.
        end = None if isinstance(node, ast.ClassDef) else node
        yield [*parts, getattr(end, "end_col_offset", 0)], getattr(node, "lineno", 0), getattr(end, "end_lineno", 0)
