"""Makes a set of edits to one file, in memory, and proves that the result is still Python."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from loopfuse.discover.sources import Source, Unreadable, load_source
from loopfuse.discover.syntax import parse
from loopfuse.fix.changes import Change, ExpressionChange, StatementChange
from loopfuse.fix.document import Document
from loopfuse.fix.guards import Guards
from loopfuse.fix.homes import Home, Homes
from loopfuse.fix.imports import Imports
from loopfuse.fix.outline import Outline, Point
from loopfuse.fix.splice import splice
from loopfuse.fix.unfixable import Unfixable
from loopfuse.model.edits import AddElse, AddItem, AppendCall, Edit, Guard, Insert, Replace, SetKeyword
from loopfuse.model.places import Place

_MAY_QUOTE_ITSELF = re.compile(r"=\s*[}!:#]")


class Rewritten(NamedTuple):
    data: bytes
    home: Home | None  # if the file now imports the guard, and did not before
    growth: list[tuple[int, int]]  # the lines after each of these old ones move down by so many


def rewrite(source: Source, edits: Sequence[Edit], homes: Homes, guard_module: str | None) -> Rewritten:
    """Call it through `run_deep`."""
    try:
        tree = parse(source.text)
    except Unreadable as error:
        raise Unfixable(error.cause) from error
    outline, document = Outline(source.text, tree), Document(source)
    imports = Imports(outline, lambda: homes.of(source.path, tree), guard_module)
    changes = list(Guards(outline, imports).changes([edit for edit in edits if isinstance(edit, Guard)]))
    for edit in edits:
        if not isinstance(edit, Guard):
            changes.append((edit.place, _change(edit, outline, imports)))
    units = _units(outline, [*changes, *_spreads(outline, changes), *imports.changes])
    patches = [splice(outline, document.lines, first, last, own) for first, last, own in units]
    patches += reversed(imports.patches(frozenset(cell.first_line for cell in source.cells)))
    data = document.patched(patches)
    _verify(source, data, tree)
    return Rewritten(data, imports.home, [(stop, len(lines) - (stop - start)) for start, stop, lines, _ in patches])


def _change(
    edit: SetKeyword | AddItem | AppendCall | Replace | Insert | AddElse, outline: Outline, imports: Imports
) -> Change:
    code = edit.code and imports.spell(edit.code, edit.place)
    if isinstance(edit, AddElse):
        loop = outline.statements(edit.place)[-1]
        if not isinstance(loop, ast.While | ast.For | ast.AsyncFor):
            raise Unfixable(f"no loop is at line {edit.place.line}")
        return StatementChange(outline.start(loop), "else", code or "")
    if isinstance(edit, Insert):
        beside = edit.where in ("before", "after", "instead")
        start = (
            outline.start(outline.statements(edit.place)[-1]) if beside else (edit.place.line, edit.place.column - 1)
        )
        return StatementChange(start, edit.where, code or "")
    if isinstance(edit, Replace):
        wanted = ast.unparse(ast.parse(f"({edit.old})", mode="eval"))
        for node in outline.expressions(edit.place):
            if ast.unparse(node) == wanted:
                return ExpressionChange(outline.start(node), outline.end(node), "replace", code)
        raise Unfixable(f"`{edit.old}` is not at line {edit.place.line}")
    call = outline.call(edit.place, edit.callee)
    start, end = outline.start(call), outline.end(call)
    if isinstance(edit, AppendCall):
        return ExpressionChange(start, end, "append", code)
    if isinstance(edit, AddItem):
        return ExpressionChange(start, end, "item", code, edit.keyword, edit.key)
    return ExpressionChange(start, end, "keyword", code, edit.keyword)


def _spreads(outline: Outline, changes: Sequence[tuple[Place, Change]]) -> Iterator[tuple[Place, Change]]:
    """A call on a statement's first line gets a line for each argument, if new ones would make that too long."""
    added: Counter[tuple[Point, Point]] = Counter()
    for place, change in changes:
        if isinstance(change, ExpressionChange) and change.code and change.action in ("keyword", "item", "route"):
            line = outline.lines[place.line - 1]
            if f"{change.keyword or 'no keyword'}=" in line or change.end[0] != place.line:
                continue
            added[change.start, change.end] += len(f", {change.keyword}={change.key}{change.code}")
            statement = outline.statements(place)[-1]
            opens = statement.lineno == place.line or line.lstrip().startswith("@")
            if opens and len(line) + added[change.start, change.end] > outline.width:
                yield place, ExpressionChange(change.start, change.end, "spread", None, key=outline.indent)


def _units(outline: Outline, changes: Sequence[tuple[Place, Change]]) -> Iterator[tuple[int, int, list[Change]]]:
    """Runs of lines that do not overlap, each with its changes. Findings that ask for the same change get it once."""
    spans = {change: outline.span(place) for place, change in changes}
    units: list[list[int]] = []
    for first, last in sorted(spans.values()):
        if units and first <= units[-1][1]:
            units[-1][1] = max(last, units[-1][1])
        else:
            units.append([first, last])
    for first, last in units:
        yield first, last, [change for change, span in spans.items() if first <= span[0] <= last]


def _verify(source: Source, data: bytes, old: ast.Module) -> None:
    try:
        new = parse(load_source(source.path, data).text)
    except Unreadable as error:
        raise Unfixable(f"after the change {error.cause}") from error
    if (fault := _compile_fault(new, source)) and fault != _compile_fault(old, source):
        raise Unfixable(f"the changed file would not compile ({fault})")
    if _MAY_QUOTE_ITSELF.search(source.text) and _quoted_code(old) - _quoted_code(new):
        raise Unfixable("the change would show in a string, whose `{...=}` field quotes the code")


def _quoted_code(tree: ast.Module) -> Counter[object]:
    strings = (node.values for node in ast.walk(tree) if isinstance(node, ast.JoinedStr | ast.TemplateStr))
    return Counter(
        text.value
        for parts in strings
        for text, field in pairwise(parts)
        if isinstance(text, ast.Constant) and (text.end_lineno, text.end_col_offset) > (field.lineno, field.col_offset)
    )


def _compile_fault(tree: ast.Module, source: Source) -> str:
    """What only the compiler finds, such as a repeated keyword or too many nested blocks."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if source.cells else 0
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(tree, "<fixed>", "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return ""
