"""Tells whether an analysis would see the same in an edited file as it did before, but for lines that have moved."""

import ast
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from loopfuse.index.questions import QUESTIONS, Hit
from loopfuse.index.reading import Search, Seen, only_binds
from loopfuse.index.screening import may_reach_a_model
from loopfuse.index.summary import Summary, parse_function

Moves = dict[int, int]  # from the old number to the new, for each line that is still there; 0 stays 0


def replay(old: Summary, new: Summary, seen: Seen, searches: Iterable[Search]) -> tuple[Moves, Seen] | None:
    """If the edit cannot be told from what was seen: where the lines went, and the record as it would be now."""
    edit = _Edit(old, new)
    try:
        now = edit.moved(seen)
        is_same = (
            now.quoted == seen.quoted
            and may_reach_a_model([old]) <= may_reach_a_model([new])
            and all(edit.keeps_text(*span) for span in seen.spans)
            and all(map(edit.keeps_function, seen.parsed))
            and (not seen.entered or edit.keeps_tree(_outline(old, seen), _outline(new, now)))
            and all(edit.keeps_answer(*asked) for asked in seen.asked)
            and all(edit.keeps_search(*search) for search in searches)
        )
    except (KeyError, SyntaxError, RecursionError):  # a line that was seen is gone, or the analysis should say why not
        return None
    return (edit.moves, now) if is_same else None


class _Edit:
    def __init__(self, old: Summary, new: Summary) -> None:
        self.old, self.new = old, new
        self.before, self.after = old.text.split("\n"), new.text.split("\n")
        self.moves = _moves(_keys(old, self.before), _keys(new, self.after))

    def moved(self, seen: Seen) -> Seen:
        moves = self.moves
        return Seen(
            asked={(name, moves[line], args) for name, line, args in seen.asked},
            spans={(moves[first], moves[last]) for first, last in seen.spans},
            parsed={moves[line] for line in seen.parsed},
            quoted={line for line in seen.quoted if moves[line] == line},
            names=seen.names,
            entered={moves[line] for line in seen.entered},
            listed={moves[line] for line in seen.listed},
        )

    def keeps_text(self, first: int, last: int) -> bool:
        shift = self.moves[first] - first
        is_whole = all(self.moves.get(line) == line + shift for line in range(first, last + 1))
        return is_whole and self.before[first - 1 : last] == self.after[first - 1 + shift : last + shift]

    def keeps_function(self, first: int) -> bool:
        old = first, self.old.function_end(first)
        new = self.moves[first], self.new.function_end(self.moves[first])
        if old[1] - old[0] == new[1] - new[0] and self.keeps_text(*old):
            return True
        return self.keeps_tree(parse_function(self.before, *old), parse_function(self.after, *new))

    def keeps_tree(self, old: ast.AST, new: ast.AST) -> bool:
        # Not `ast.dump`, which is recursive and slow.
        pairs = zip_longest(_shape(old), _shape(new))
        return all(a and b and (a[0], self.moves[a[1]], self.moves[a[2]]) == b for a, b in pairs)

    def keeps_answer(self, name: str, line: int, args: tuple[Any, ...]) -> bool:
        question = QUESTIONS[name]
        if not line:
            return self._is_same(question(self.old, *args), question(self.new, *args))
        return self._is_same(question(self.old, line, *args), question(self.new, self.moves[line], *args))

    def keeps_search(self, name: str, args: tuple[Any, ...]) -> bool:
        old, new = (args[0] in each.words and QUESTIONS[name](each, *args) for each in (self.old, self.new))
        return not (old or new) or self._is_same(old, new)

    def _is_same(self, old: Any, new: Any) -> bool:
        return bool(new == ([Hit(self.moves[hit.line], *hit[1:]) for hit in old] if isinstance(old, list) else old))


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
    """A function's lines pair only with those of its namesake, and its first does so whatever it says."""
    keys: list[Hashable] = [*summary.outline.split("\n")]
    for first, last, name in summary.functions:
        keys[first:last] = [(name, line) for line in lines[first:last]]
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


def _outline(summary: Summary, seen: Seen) -> ast.Module:
    """The part of the outline that was in sight."""
    tree = ast.parse(summary.outline)
    if 0 not in seen.listed:
        tree.body = list(_in_sight(tree.body, summary, seen))
    return tree


def _in_sight(body: list[ast.stmt], summary: Summary, seen: Seen) -> Iterator[ast.stmt]:
    """Leave out the statements that only bind names which nothing looked up, and hold no line that was entered."""
    for node in body:
        first = (getattr(node, "decorator_list", None) or [node])[0].lineno
        names = only_binds(node)
        if (
            names is None
            or not seen.names.isdisjoint(names)
            or not seen.entered.isdisjoint(range(first, summary.end_of(node) + 1))
        ):
            if isinstance(node, ast.ClassDef) and first not in seen.listed:
                node.body = list(_in_sight(node.body, summary, seen))
            yield node
