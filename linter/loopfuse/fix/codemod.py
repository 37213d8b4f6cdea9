"""The libcst transformer that makes a set of changes to a run of statements."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import libcst as cst
from libcst.metadata import CodeRange

from loopfuse.fix.calls import change_expression, inserted
from loopfuse.fix.changes import Change, ExpressionChange, StatementChange
from loopfuse.fix.unfixable import Unfixable

Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
_TARGETS = (cst.BaseSmallStatement, cst.BaseCompoundStatement, cst.ExceptHandler, cst.ExceptStarHandler)
_JUMPS = (cst.Break, cst.Continue, cst.Return, cst.Raise)
# A call's own arguments change before anything is built round it.
_ORDER = ("keyword", "item", "replace", "route", "spread", "append")


class Codemod(cst.CSTTransformer):
    def __init__(self, positions: Mapping[cst.CSTNode, CodeRange], changes: Iterable[Change], indent: str) -> None:
        super().__init__()
        self._positions = positions
        self._indent = indent
        self._statements: dict[cst.CSTNode, list[StatementChange]] = defaultdict(list)
        self._expressions: dict[cst.CSTNode, list[ExpressionChange]] = defaultdict(list)
        starting = defaultdict(list)
        for node, where in positions.items():
            starting[where.start.line, where.start.column].append((node, (where.end.line, where.end.column)))
        self._lines = set()
        found: Sequence[cst.CSTNode]
        for change in changes:
            self._lines.add(change.start[0])
            if isinstance(change, StatementChange):
                found = [node for node, _ in starting[change.start] if isinstance(node, _TARGETS)]
                self._statements[_only(found)].append(change)
            else:
                here = [(node, end) for node, end in starting[change.start] if isinstance(node, cst.BaseExpression)]
                # After an f-string that `ast` could only read lowered, an end's column is not to be trusted.
                found = [node for node, end in here if end == change.end]
                found = found or [node for node, end in here if isinstance(node, cst.Call) and end[0] == change.end[0]]
                self._expressions[_only(found)].append(change)

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.FunctionDef | cst.ClassDef) and node.decorators:  # their range starts after these
            return True
        if isinstance(node, cst.BaseStatement | cst.BaseExpression):
            where = self._positions[node]
            return any(where.start.line <= line <= where.end.line for line in self._lines)
        return True

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        for change in sorted(self._expressions.get(original_node, ()), key=lambda c: _ORDER.index(c.action)):
            updated_node = change_expression(updated_node, change)
        if isinstance(original_node, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            return self._simple(original_node, updated_node)
        if original_node not in self._statements or isinstance(original_node, cst.BaseSmallStatement):
            return updated_node
        statements = self._change(updated_node, self._statements[original_node])
        return statements[0] if len(statements) == 1 else cst.FlattenSentinel(statements)

    def _simple(self, original: Any, updated: cst.SimpleStatementLine | cst.SimpleStatementSuite) -> Any:
        """A small statement gets a line of its own before anything goes beside or round it."""
        if not any(small in self._statements for small in original.body):
            return updated
        lines = _own_lines(updated)
        if isinstance(updated, cst.SimpleStatementLine):
            lines[0] = lines[0].with_changes(leading_lines=updated.leading_lines)
        changed = [
            statement
            for small, line in zip(original.body, lines, strict=True)
            for statement in self._change(line, self._statements.get(small, []))
        ]
        if isinstance(updated, cst.SimpleStatementLine):
            return cst.FlattenSentinel(changed)
        return cst.IndentedBlock(changed, header=updated.trailing_whitespace)

    def _change(self, node: Any, changes: Sequence[StatementChange]) -> list[Any]:
        def code(action: str) -> list[str]:
            return [change.code for change in changes if change.action == action]

        def parsed(action: str) -> list[Statement]:
            return [statement for text in code(action) for statement in self._parse(text)]

        first, last = parsed("step") + parsed("start"), parsed("end")
        if first or last:
            node = node.with_changes(body=_extended(node.body, first, last, isinstance(node, cst.FunctionDef)))
        for header in code("enclose"):
            block = _extended(node.body, [], [], True)
            skip = _has_docstring(block.body)
            inner = self._parse(f"{header}\n    pass")[0].with_changes(body=cst.IndentedBlock(block.body[skip:]))
            node = node.with_changes(body=block.with_changes(body=[*block.body[:skip], inner]))
        if otherwise := parsed("else"):
            block = _extended(node.orelse.body, [], otherwise, False) if node.orelse else cst.IndentedBlock(otherwise)
            node = node.with_changes(orelse=node.orelse.with_changes(body=block) if node.orelse else cst.Else(block))
        for change in sorted((c for c in changes if c.action == "decorate"), key=lambda c: -c.inside):
            decorated = cst.ensure_type(self._parse(f"@{change.code}\ndef _(): ...")[0], cst.FunctionDef)
            at = len(node.decorators) - change.inside
            node = node.with_changes(decorators=[*node.decorators[:at], *decorated.decorators, *node.decorators[at:]])
        for text in code("import"):
            node = node.with_changes(body=[_importing(node.body[0], text)])
        before, after = parsed("before"), parsed("after")
        if instead := parsed("instead"):
            comment = getattr(node, "trailing_whitespace", None)
            if comment and isinstance(instead[-1], cst.SimpleStatementLine):
                instead[-1] = instead[-1].with_changes(trailing_whitespace=comment)
            node, after = instead[0].with_changes(leading_lines=node.leading_lines), instead[1:] + after
        if not (before or code("wrap")):
            return [node, *after]
        # A comment about the whole goes above it; one addressed to a tool stays with its statement.
        above = list(node.leading_lines)
        kept = [above.pop()] if above and above[-1].comment and "loopfuse:" in above[-1].comment.value else []
        node = node.with_changes(leading_lines=kept)
        for header in reversed(code("wrap")):
            node = self._parse(f"{header}\n    pass")[0].with_changes(body=cst.IndentedBlock([node]))
        whole = [*before, node, *after]
        return [whole[0].with_changes(leading_lines=[*above, *whole[0].leading_lines]), *whole[1:]]

    def _parse(self, code: str) -> list[Statement]:
        lines = []
        for line in code.split("\n"):
            levels = (len(line) - len(line.lstrip(" "))) // 4
            lines.append(self._indent * levels + line[4 * levels :])
        module = cst.parse_module("\n".join(lines) + "\n")
        first, *rest = module.body
        return [first.with_changes(leading_lines=module.header), *rest]


def _only(found: Sequence[cst.CSTNode]) -> cst.CSTNode:
    if not found:
        raise Unfixable("libcst does not find the code that has to change")
    return found[0]


def _own_lines(simple: cst.SimpleStatementLine | cst.SimpleStatementSuite) -> list[cst.SimpleStatementLine]:
    lines = [
        cst.SimpleStatementLine([small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)]) for small in simple.body
    ]
    if isinstance(simple, cst.SimpleStatementLine):
        lines[-1] = lines[-1].with_changes(trailing_whitespace=simple.trailing_whitespace)
    return lines


def _extended(
    suite: cst.BaseSuite, first: list[Statement], last: list[Statement], documented: bool
) -> cst.IndentedBlock:
    """A block with statements added after its docstring, and before the jump that ends it."""
    if isinstance(suite, cst.SimpleStatementSuite):
        suite = cst.IndentedBlock(_own_lines(suite), header=suite.trailing_whitespace)
    block = cst.ensure_type(suite, cst.IndentedBlock)
    body: list[Any] = list(block.body)
    if last and isinstance(body[-1], cst.SimpleStatementLine):
        if len(body[-1].body) > 1:
            lines = _own_lines(body[-1])
            body[-1:] = lines[0].with_changes(leading_lines=body[-1].leading_lines), *lines[1:]
        if isinstance(body[-1].body[0], _JUMPS):
            last = [*last, body.pop()]
    skip = documented and _has_docstring(body)
    body = [*body[:skip], *first, *body[skip:], *last]
    return block.with_changes(body=[statement for statement in body if not _is_filler(statement)])


def _has_docstring(body: Sequence[cst.BaseStatement]) -> bool:
    opening = body[0].body[0] if body and isinstance(body[0], cst.SimpleStatementLine) else None
    return isinstance(opening, cst.Expr) and isinstance(opening.value, cst.BaseString)


def _is_filler(statement: cst.BaseStatement) -> bool:
    """A bare `pass` has no job left once its block has other statements."""
    return (
        isinstance(statement, cst.SimpleStatementLine)
        and all(isinstance(small, cst.Pass) for small in statement.body)
        and not (statement.trailing_whitespace.comment or statement.leading_lines)
    )


def _importing(statement: cst.ImportFrom | cst.LazyImportFrom, text: str) -> cst.BaseSmallStatement:
    """The import with one more name, where isort would put it."""
    name, _, alias = text.partition(" as ")
    new = cst.ImportAlias(cst.Name(name), cst.AsName(cst.Name(alias)) if alias else None)
    names = [] if isinstance(statement.names, cst.ImportStar) else list(statement.names)

    def order(word: str) -> tuple[bool, bool, str]:
        return not word.isupper(), not word[0].isupper(), word.lower()

    index = next((i for i, old in enumerate(names) if order(old.evaluated_name) > order(name)), len(names))
    opening = statement.lpar.whitespace_after if statement.lpar else cst.SimpleWhitespace("")
    return statement.with_changes(names=inserted(names, index, new, opening))
