"""Tells whether an analysis would see the same in an edited file as it did before, but for lines that have moved."""

import ast
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any

from loopfuse.index.questions import QUESTIONS, Hit
from loopfuse.index.reading import Search, Seen
from loopfuse.index.screening import may_reach_a_model
from loopfuse.index.summary import Summary

Moves = dict[int, int]  # from the old number to the new, for each line that is still there; 0 stays 0

# What an assignment needs to give its scope more than a name.
_NOT_PLAIN = (ast.Call, ast.Lambda, ast.NamedExpr, ast.comprehension, ast.Yield, ast.YieldFrom)


def replay(old: Summary, new: Summary, seen: Seen, searches: Iterable[Search]) -> tuple[Moves, Seen] | None:
    """If the edit cannot be told from what was seen: where the lines went, and the record as it would be now."""
    moves = _moves(old, new)
    try:
        now = Seen(
            {(name, moves[line], args) for name, line, args in seen.asked},
            {(moves[first], moves[last]) for first, last in seen.spans},
            seen.quoted,
            seen.names,
            {moves[line] for line in seen.entered},
            {moves[line] for line in seen.listed},
        )
        is_same = (
            all(moves[line] == line for line in seen.quoted)
            and may_reach_a_model([old]) <= may_reach_a_model([new])
            and _same_texts(old, new, seen, moves)
            and (not seen.entered or _moved_outline(old, seen, moves) == _moved_outline(new, now, None))
            and _same_answers(old, new, seen, searches, moves)
        )
    except KeyError:  # a line that was seen is gone
        return None
    return (moves, now) if is_same else None


def _moves(old: Summary, new: Summary) -> Moves:
    """Pair equal lines, in order. A poor pairing only costs an analysis."""
    before, after = _keys(old), _keys(new)
    shorter = min(len(before), len(after))
    head = next((at for at in range(shorter) if before[at] != after[at]), shorter)
    tail = next((at for at in range(shorter - head) if before[~at] != after[~at]), shorter - head)
    middle = SequenceMatcher(None, before[head : len(before) - tail], after[head : len(after) - tail])
    runs = [(0, 0, head), (len(before) - tail, len(after) - tail, tail)]
    runs += [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    return {0: 0} | {a + step: b + step for a, b, size in runs for step in range(1, size + 1)}


def _keys(summary: Summary) -> list[str | tuple[str, str]]:
    """A function's lines pair only with those of its namesake, and its first does so whatever it says."""
    lines, outline = summary.text.split("\n"), summary.outline.split("\n")
    keys: list[str | tuple[str, str]] = [*outline]
    for first, last, name in summary.functions:
        keys[first:last] = [(name, line) for line in lines[first:last]]
    return keys


def _same_texts(old: Summary, new: Summary, seen: Seen, moves: Moves) -> bool:
    before, after = old.text.split("\n"), new.text.split("\n")
    return all(
        before[first - 1 : last] == after[moves[first] - 1 : moves[last]]
        and all(moves[line] - line == moves[first] - first for line in range(first, last))
        for first, last in seen.spans
    )


def _same_answers(old: Summary, new: Summary, seen: Seen, searches: Iterable[Search], moves: Moves) -> bool:
    def moved(answer: Any) -> Any:
        return [Hit(moves[hit.line], *hit[1:]) for hit in answer] if isinstance(answer, list) else answer

    def found(summary: Summary, name: str, args: tuple[Any, ...]) -> Any:
        return (args[0] in summary.words and QUESTIONS[name](summary, *args)) or None

    def answer(summary: Summary, name: str, line: int, args: tuple[Any, ...]) -> Any:
        return QUESTIONS[name](summary, line, *args) if line else QUESTIONS[name](summary, *args)

    return all(
        moved(answer(old, name, line, args)) == answer(new, name, moves[line], args) for name, line, args in seen.asked
    ) and all(moved(found(old, *search)) == found(new, *search) for search in searches)


def _moved_outline(summary: Summary, seen: Seen, moves: Moves | None) -> list[Any]:
    """The part of the outline that was in sight, in a form that can be compared."""
    tree = ast.parse(summary.outline)
    if 0 not in seen.listed:
        tree.body = list(_in_sight(tree.body, summary, seen))
    shape: list[Any] = [ast.dump(tree)]
    for node in ast.walk(tree):
        # Where a class ends follows from its statements, those out of sight too.
        for edge in ("",) if isinstance(node, ast.ClassDef) else ("", "end_"):
            if line := getattr(node, edge + "lineno", 0):
                shape.append((moves[line] if moves else line, getattr(node, edge + "col_offset")))
    return shape


def _in_sight(body: list[ast.stmt], summary: Summary, seen: Seen) -> Iterator[ast.stmt]:
    """Leave out the statements that only bind names which nothing looked up, and hold no line that was entered."""
    for node in body:
        first = (getattr(node, "decorator_list", None) or [node])[0].lineno
        names = _only_binds(node)
        if (
            names is None
            or not seen.names.isdisjoint(names)
            or not seen.entered.isdisjoint(range(first, summary.end_of(node) + 1))
        ):
            if isinstance(node, ast.ClassDef) and first not in seen.listed:
                node.body = list(_in_sight(node.body, summary, seen))
            yield node


def _only_binds(node: ast.stmt) -> list[str] | None:
    """The names that a statement binds, or None if it adds anything else to a scope's `Contents`."""
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Expr(value=ast.Constant()) | ast.Pass():
            return []
        case ast.Import() | ast.ImportFrom() if node.names[0].name != "*":
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return None if any(isinstance(part, _NOT_PLAIN) for part in ast.walk(node)) else [name]
    return None
