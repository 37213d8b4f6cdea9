"""Runs the codemod on just the lines that change, and keeps every other byte of them as it was saved."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from loopfuse.fix.changes import Change, ExpressionChange, Patch
from loopfuse.fix.codemod import Codemod
from loopfuse.fix.outline import Outline, Point, indent_of
from loopfuse.fix.unfixable import Unfixable


def splice(outline: Outline, saved: Sequence[str], first: int, last: int, changes: Sequence[Change]) -> Patch:
    """Make the changes to lines `first` to `last`. `saved` has the file's lines as they are stored."""
    source = outline.lines[first - 1 : last]
    # The opening block teaches libcst the file's indentation; the second lets indented statements parse in place.
    opening = ["if 1:", f"{outline.indent}pass"]
    if indent_of(next(line for line in source if not line.lstrip().startswith("#"))):
        opening.append("if 1:")
    else:
        opening.append("pass")
    fed = [line[_page_break(line) :] for line in source]
    written = [line.rstrip("\r\n") for line in saved[first - 1 : last]]
    magics = [number for number, line in enumerate(written) if line != source[number]]
    for number in magics:  # tagged, so that no stand-in is taken for a real `pass`
        fed[number] += f"  # magic {number}"

    def moved(point: Point) -> Point:
        line, column = point
        return line - first + 1 + len(opening), column - _page_break(outline.lines[line - 1])

    shifted = [
        c._replace(start=moved(c.start), end=moved(c.end))
        if isinstance(c, ExpressionChange)
        else c._replace(start=moved(c.start))
        for c in changes
    ]
    try:
        module = cst.parse_module("\n".join([*opening, *fed, "pass", ""]))
    except (cst.ParserSyntaxError, cst.CSTLogicError) as error:
        raise Unfixable(f"libcst cannot parse the statement at line {first}") from error
    positions = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    changed = module.visit(Codemod(positions, shifted, outline.indent))
    before, after = (tree.code.split("\n")[len(opening) : -2] for tree in (module, changed))
    if len(before) != len(source):
        raise Unfixable(f"libcst does not keep the lines of the statement at line {first}")
    kept = {line.strip() for line in after}
    if any(before[n].strip() not in kept or indent_of(written[n]) != indent_of(fed[n]) for n in magics if source[n]):
        raise Unfixable("the change is to a magic, or to a cell that is indented")
    return Patch(first - 1, last, _restored(saved[first - 1 : last], before, after))


def _page_break(line: str) -> int:
    """The length of a line's leading whitespace up to its last form feed, which libcst would drop."""
    return line[: len(line) - len(line.lstrip(" \t\f"))].rfind("\f") + 1


def _restored(saved: Sequence[str], before: list[str], after: list[str]) -> list[str]:
    """The new lines, where each that the codemod at most indented is the saved one, with its line end.

    That undoes what libcst's round trip loses, and brings back a notebook's magics.
    """
    lines = list(after)
    was, now = ([line.lstrip(" \t") for line in side] for side in (before, after))
    for old, new, size in SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks():
        for offset in range(size):
            line, rendered = saved[old + offset], after[new + offset]
            if rendered != before[old + offset]:
                cut = _page_break(line)
                line = line[:cut] + indent_of(rendered) + line[cut:].lstrip(" \t")
            lines[new + offset] = line
    return lines
