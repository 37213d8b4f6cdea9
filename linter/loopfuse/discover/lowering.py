"""Rewrites syntax that is newer than the running Python into syntax that means the same to the analysis.

Every statement keeps its line and column. So does every expression, but on a line with a rewritten f-string.
"""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from loopfuse.discover.limits import MAX_DEPTH
from loopfuse.discover.lines import logical_end

_SAFE_DEPTH = 10 * MAX_DEPTH  # on the stack of `run_deep`
_NESTING = r"[-+*/~%&|^@<>.(\[{]|\b(?:and|await|for|if|lambda|not|or)\b"
_NEWER = re.compile(r"""^\s*except\b|\b(?:def|class) \w+\[|\b[rR]?[fF][rR]?['"]|[\[:,] ?\*""")


def lower(text: str, refusal: SyntaxError, parses: Callable[[str], bool]) -> str:
    """Lower the text that `ast` refused, or raise the error that best shows what is really wrong with it."""
    if _might_overflow(text):
        where = ("", refusal.lineno, refusal.offset, "")
        raise SyntaxError(f"{refusal.msg}; it may nest too deeply to be read as newer syntax", where)
    try:
        module = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        # When libcst gets well past the line that `ast` refused, that line is only too new.
        if error.raw_line > (refusal.lineno or 0) + 1 and _NEWER.search(refusal.text or ""):
            raise SyntaxError("invalid syntax", ("", error.raw_line, error.raw_column + 1, "")) from error
        raise refusal from error
    except (cst.CSTValidationError, cst.CSTLogicError, SyntaxError) as error:
        raise refusal from error
    lowering = _Lowering(module.code, parses)
    MetadataWrapper(module, unsafe_skip_copy=True).visit(lowering)
    return lowering.text(0, len(lowering.pieces))


def _might_overflow(text: str) -> bool:
    """libcst's native parser has no limit on depth, and a full stack would end the process."""
    start, most = 0, text.count("elif")
    while start < len(text):
        end = logical_end(text, start)
        if end - start > _SAFE_DEPTH:
            most = max(most, len(re.findall(_NESTING, text[start:end])))
        start = end + 1
    return most > _SAFE_DEPTH


class _Lowering(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, code: str, parses: Callable[[str], bool]) -> None:
        self.pieces = list(code)  # one for each character, so that no edit moves another's offsets
        self.starts = [0, *accumulate(len(line) + 1 for line in code.split("\n"))]
        self.parses = parses
        self.joined: set[cst.CSTNode] = set()

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        where = self.get_metadata(PositionProvider, node)
        start, end = where.start, where.end
        return self.starts[start.line - 1] + start.column, self.starts[end.line - 1] + end.column

    def outer_span(self, node: cst.BaseExpression) -> tuple[int, int]:
        """With the expression's own parentheses."""
        return (self.span(node.lpar[0])[0], self.span(node.rpar[-1])[1]) if node.lpar else self.span(node)

    def text(self, start: int, end: int) -> str:
        return "".join(self.pieces[start:end])

    def overwrite(self, start: int, end: int, code: str) -> None:
        """Put code at the start of a span, and blank the rest of it."""
        old = self.text(start, end)
        blank = re.sub(r"[^\n]", " ", old)
        new = code + blank[min(len(code), len(old.partition("\n")[0])) :]
        self.pieces[start:end] = [new] + [""] * (end - start - 1)

    def leave_FunctionDef(self, original_node: cst.FunctionDef) -> None:
        self.drop_type_parameters(original_node.type_parameters, bracketed=True)

    def leave_ClassDef(self, original_node: cst.ClassDef) -> None:
        self.drop_type_parameters(original_node.type_parameters, isinstance(original_node.lpar, cst.LeftParen))

    def drop_type_parameters(self, parameters: cst.TypeParameters | None, bracketed: bool) -> None:
        if parameters:
            start, end = self.span(parameters.lbracket)[0], self.span(parameters.rbracket)[1]
            if bracketed:
                self.overwrite(start, self.pieces.index("(", end) + 1, "(")
            else:
                self.overwrite(start, end - 1, "(")
                self.pieces[end - 1] = ")"

    def leave_ExceptHandler(self, original_node: cst.ExceptHandler) -> None:
        self.bracket_types(original_node.type)

    def leave_ExceptStarHandler(self, original_node: cst.ExceptStarHandler) -> None:
        self.pieces[self.pieces.index("*", self.span(original_node)[0])] = " "
        self.bracket_types(original_node.type)

    def bracket_types(self, types: cst.BaseExpression | None) -> None:
        if isinstance(types, cst.Tuple) and not types.lpar:
            start, end = self.span(types)
            self.pieces[start - 1] = self.pieces[start - 1].strip(" ") + "("
            self.pieces[end - 1] += ")"

    def leave_Index(self, original_node: cst.Index) -> None:
        if original_node.star:
            self.drop_star(self.outer_span(original_node.value)[0])

    def leave_Annotation(self, original_node: cst.Annotation) -> None:
        if isinstance(original_node.annotation, cst.StarredElement):
            self.drop_star(self.outer_span(original_node.annotation.value)[0])

    def drop_star(self, before: int) -> None:
        self.pieces[next(at for at in range(before - 1, -1, -1) if self.pieces[at] == "*")] = " "

    def visit_ConcatenatedString(self, node: cst.ConcatenatedString) -> None:
        self.joined.update((node.left, node.right))

    def on_leave(self, original_node: cst.CSTNode) -> None:
        super().on_leave(original_node)
        if isinstance(original_node, cst.ConcatenatedString | cst.FormattedString) and original_node not in self.joined:
            start, end = self.span(original_node)
            if not self.parses(f"({self.text(start, end)})"):
                self.spell_with_format(original_node, start, end)

    def spell_with_format(self, string: cst.CSTNode, start: int, end: int) -> None:
        """For quotes, backslashes or line ends inside a field. The words (a URL, say) and the calls both stay."""
        words, fields, written = "", "", start
        for part in _parts(string):
            if isinstance(part, str):
                words += part
            else:
                first, last = self.outer_span(part)
                words += "{}"
                fields += "\n" * self.text(written, first).count("\n") + f"({self.text(first, last)}),"
                written = last
        tail = self.text(written, end)
        code = f"{words!r}.format({fields}" + "\n" * tail.count("\n") + ")"
        self.pieces[start:end] = [code] + [""] * (end - start - 1)


def _parts(node: cst.CSTNode) -> Iterator[str | cst.BaseExpression]:
    """A string's words and the expressions in its fields, in order."""
    if isinstance(node, cst.ConcatenatedString):
        yield from _parts(node.left)
        yield from _parts(node.right)
    elif isinstance(node, cst.SimpleString):
        yield node.raw_value
    elif isinstance(node, cst.FormattedStringText):
        yield node.value
    elif isinstance(node, cst.FormattedString):
        for part in node.parts:
            yield from _parts(part)
    elif isinstance(node, cst.FormattedStringExpression):
        yield node.expression
        for part in node.format_spec or ():
            yield from _parts(part)
