"""Decides how each guard is spelt where it goes: as a `with` block, a decorator, or round one call."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from loopfuse.fix.changes import Change, ExpressionChange, StatementChange
from loopfuse.fix.imports import Imports
from loopfuse.fix.outline import Function, Outline, callee_of, free_name, indent_of, names_in
from loopfuse.fix.unfixable import Unfixable
from loopfuse.model.edits import FUSE, GUARD, Guard
from loopfuse.model.places import Place

_BUDGETS = ("steps", "attempts", "seconds", "tokens", "usd")
_LOOPS = ast.While | ast.For | ast.AsyncFor
_REPEATED = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_RETRIES = re.compile(r"(?i)^[\w.]*(retr[yi]|backoff|on_exception|on_predicate)")
_LAZY = re.compile(r"stream|async|^a(run|invoke|call|chat|kickoff|generate)|^iter|^query$")


def merged(guards: Sequence[Guard]) -> list[Guard]:
    """One guard for each site, but for a step count beside a retry's or a poll's own."""
    found: list[Guard] = []
    for guard in sorted(guards, key=lambda guard: (guard.place, guard.kind == "guard")):
        for index, other in enumerate(found):
            same_site = (other.place, other.around, other.callee) == (guard.place, guard.around, guard.callee)
            counts = guard.kind != "guard" or "steps" in dict(guard.arguments)
            if same_site and (other.kind == guard.kind or not counts):
                arguments = dict(other.arguments)
                for keyword, code in guard.arguments:
                    arguments[keyword] = _lower(arguments.get(keyword, code), code)
                found[index] = other._replace(arguments=tuple(arguments.items()), step=other.step or guard.step)
                break
        else:
            found.append(guard)
    return found


def _lower(first: str, second: str) -> str:
    try:
        return min(first, second, key=float)
    except ValueError:
        return first


class Guards:
    def __init__(self, outline: Outline, imports: Imports) -> None:
        self._outline = outline
        self._imports = imports
        self._fuses: dict[Function | None, set[str]] = {None: set()}  # the names given out, by outermost function
        self._wrapped: list[ast.stmt] = []

    def changes(self, guards: Sequence[Guard]) -> Iterator[tuple[Place, Change]]:
        # The module's own guards choose their names first, so that no function's shadows one.
        for guard in sorted(merged(guards), key=lambda guard: bool(self._outline.functions(guard.place))):
            spell = {
                "loop": self._loop,
                "call": self._call,
            }.get(guard.around, self._function)
            for change in spell(guard, self._outline.statements(guard.place)):
                yield Place(guard.place.path, change.start[0], change.start[1] + 1), change

    def _loop(self, guard: Guard, chain: list[ast.stmt]) -> Iterator[Change]:
        loop = chain[-1]
        if not isinstance(loop, _LOOPS):
            raise Unfixable(f"no loop is at line {guard.place.line}")
        if len(chain) > 1 and (joined := self._join(guard, chain[-2])):
            yield from joined
            return
        # The guard sees `input` by itself, however deep. A call that only may wait must not renew the budget.
        own = [wait for wait in guard.waits if self._is_own_wait(wait, guard.place)]
        fuse = self._fuse(guard) if guard.step or own or self._names_fuse(guard) else ""
        if len(own) < len(guard.waits):
            guard = guard._replace(arguments=(*guard.arguments, ("per_turn", "True")))
        yield self._wrap(guard, loop, fuse)
        yield from (self._renewal(wait, fuse) for wait in own)
        if guard.step:
            waits = guard.kind == "retry" and self._is_async(guard.place)
            yield StatementChange(
                self._outline.start(loop), "step", f"await {fuse}.astep()" if waits else f"{fuse}.step()"
            )

    def _is_own_wait(self, wait: Place, loop: Place) -> bool:
        outline = self._outline
        return (
            wait.path == loop.path
            and outline.statements(loop)[-1] in outline.statements(wait)[:-1]
            and not any(isinstance(node, ast.Name) and node.id == "input" for node in outline.expressions(wait))
        )

    def _renewal(self, wait: Place, fuse: str) -> Change:
        statement = self._outline.statements(wait)[-1]
        if hasattr(statement, "body"):  # its block may call the model, which is no waiting
            return StatementChange(self._outline.start(statement), "before", f"{fuse}.renew()")
        return StatementChange(self._outline.start(statement), "wrap", f"with {fuse}.waiting(renew=True):")

    def _is_guard(self, node: ast.AST, guard: Guard) -> bool:
        """Whether a decorator or `with` block is such a guard. A second would add nothing, on every run of `fix`."""
        call = node.items[-1].context_expr if isinstance(node, ast.With | ast.AsyncWith) else node
        return (
            isinstance(call, ast.Call)
            and bool(re.fullmatch(rf"_loopfuse\w*\.{guard.kind}", ast.unparse(call.func)))
            and {keyword.arg for keyword in call.keywords} >= dict(guard.arguments).keys()
        )

    def _join(self, guard: Guard, outer: ast.stmt) -> list[Change]:
        """More budgets for a loop that an earlier fix guarded go into that guard."""
        if guard.kind != "guard" or "steps" in dict(guard.arguments) or not isinstance(outer, ast.With | ast.AsyncWith):
            return []
        call = outer.items[-1].context_expr
        if not (len(outer.body) == 1 and isinstance(call, ast.Call) and ast.unparse(call).startswith("_loopfuse")):
            return []
        if {keyword.arg for keyword in call.keywords} & {None, *dict(guard.arguments)} or callee_of(call) == "waiting":
            return []
        start, end = self._outline.start(call), self._outline.end(call)
        return [
            ExpressionChange(start, end, "keyword", self._imports.spell(code, guard.place), keyword)
            for keyword, code in guard.arguments
        ]

    def _function(self, guard: Guard, chain: list[ast.stmt]) -> Iterator[Change]:
        function = chain[-1]
        if not isinstance(function, Function):
            raise Unfixable(f"no function is defined at line {guard.place.line}")
        if any(self._is_guard(node, guard) for node in (*function.decorator_list, function.body[-1])):
            raise Unfixable("it has a guard already")
        if guard.around == "body":
            header = self._laid_out(guard, function.body[0], "with ", ":")
            yield StatementChange(self._outline.start(function), "enclose", header)
            return
        retries = [bool(_RETRIES.search(ast.unparse(node))) for node in function.decorator_list]
        inside = len(retries) - retries.index(True) if guard.around == "decorators" and any(retries) else 0
        code = self._laid_out(guard, function, "@", "")[1:]
        yield StatementChange(self._outline.start(function), "decorate", code, inside)

    def _call(self, guard: Guard, chain: list[ast.stmt]) -> Iterator[Change]:
        statement, call = chain[-1], self._outline.call(guard.place, guard.callee)
        if self._finishes_in(statement, call, guard.place) and statement not in self._wrapped:
            yield self._wrap(guard, statement, self._fuse(guard) if self._names_fuse(guard) else "")
            return
        if isinstance(call, ast.Call) and self._is_guard(getattr(call.func, "value", call), guard):
            raise Unfixable("it has a guard already")
        head, arguments = self._parts(guard, f"{self._imports.spell(GUARD, guard.place)}.current()")
        code = f"{head}({', '.join(arguments)})"
        yield ExpressionChange(self._outline.start(call), self._outline.end(call), "route", code)

    def _finishes_in(self, statement: ast.stmt, call: ast.expr, place: Place) -> bool:
        """Whether a call is made once in a statement, and its work is over when the statement is."""
        parents = {child: node for node in ast.walk(statement) for child in ast.iter_child_nodes(node)}
        above: list[ast.AST] = [call]
        while above[-1] is not statement:
            above.append(parents[above[-1]])
        if any(isinstance(node, _REPEATED) for node in above):
            return False
        if place.path.endswith(".ipynb") and isinstance(statement, ast.Expr) and not statement.col_offset:
            return False  # a cell shows the value of its last expression, but not from inside a block
        lazy = isinstance(call, ast.Call) and (
            bool(_LAZY.search(callee_of(call))) or any(keyword.arg == "stream" for keyword in call.keywords)
        )
        if hasattr(statement, "body") or hasattr(statement, "cases"):
            # Only a block that consumes the run belongs under its limits.
            return isinstance(statement, ast.AsyncFor | ast.With | ast.AsyncWith) or (
                lazy and isinstance(statement, ast.For)
            )
        if isinstance(above[1], ast.Await):
            return not lazy or "stream" not in ast.dump(call)
        if isinstance(above[1], ast.Call):
            if callee_of(above[1]) in ("gather", "create_task", "ensure_future"):
                return False
            if callee_of(above[1]) in ("run", "run_until_complete", "list") or isinstance(above[2], ast.Await):
                return True
        return not lazy and not self._is_async(place)

    def _wrap(self, guard: Guard, statement: ast.stmt, fuse: str) -> StatementChange:
        if any(
            self._is_guard(outer, guard)
            for outer in self._outline.statements(guard.place)[-2:-1]
            if getattr(outer, "body", ()) == [statement]
        ):
            raise Unfixable("it has a guard already")
        opening = "async with " if "cancel" in dict(guard.arguments) and self._is_async(guard.place) else "with "
        header = self._laid_out(guard, statement, opening, f" as {fuse}:" if fuse else ":", fuse)
        self._wrapped.append(statement)
        return StatementChange(self._outline.start(statement), "wrap", header)

    def _parts(self, guard: Guard, fuse: str) -> tuple[str, list[str]]:
        name = guard.name or self._scope_name(guard.place, guard.around not in ("loop", "call"))
        ordered = sorted(guard.arguments, key=lambda item: (*_BUDGETS, item[0]).index(item[0]))
        arguments = [
            f"{keyword}={self._imports.spell(code, guard.place).replace(FUSE, fuse)}" for keyword, code in ordered
        ]
        quoted = json.dumps(name, ensure_ascii=not set(name) <= set(self._outline.text + "."))
        return f"{self._imports.spell(GUARD, guard.place)}.{guard.kind}", [quoted, *arguments]

    def _scope_name(self, place: Place, itself: bool) -> str:
        """The function, with its class if it is a method; else the file."""
        chain = self._outline.statements(place)[: None if itself else -1]
        scopes = [node for node in chain if isinstance(node, Function | ast.ClassDef)]
        named = scopes[-2:] if len(scopes) > 1 and isinstance(scopes[-2], ast.ClassDef) else scopes[-1:]
        return ".".join(node.name for node in named) or PurePosixPath(place.path).stem

    def _laid_out(self, guard: Guard, statement: ast.stmt, opening: str, closing: str, fuse: str = "") -> str:
        """On one line if it fits, else broken as formatters do."""
        head, arguments = self._parts(guard, fuse)
        line = self._outline.lines[statement.lineno - 1]
        outer = sum(node in self._wrapped for node in self._outline.statements(guard.place))
        room = self._outline.width - len((indent_of(line) + self._outline.indent * outer).expandtabs(4))
        joined = ", ".join(arguments)
        if len(whole := f"{opening}{head}({joined}){closing}") <= room:
            return whole
        inside = f"    {joined}\n" if 4 + len(joined) <= room else "".join(f"    {part},\n" for part in arguments)
        return f"{opening}{head}(\n{inside}){closing}"

    def _names_fuse(self, guard: Guard) -> bool:
        return any(FUSE in code for _, code in guard.arguments)

    def _fuse(self, guard: Guard) -> str:
        outermost = next(iter(self._outline.functions(guard.place)), None)
        given = self._fuses.setdefault(outermost, set())
        near = names_in(self._outline.near(guard.place)) if outermost and self._outline.uses("fuse") else set()

        def taken(name: str) -> bool:
            return name in given or name in self._fuses[None] or (name in near if near else self._outline.uses(name))

        given.add(name := free_name("fuse", taken))
        return name

    def _is_async(self, place: Place) -> bool:
        if functions := self._outline.functions(place):
            return isinstance(functions[-1], ast.AsyncFunctionDef)
        # A notebook may await at the top level.
        return any(isinstance(node, ast.Await) for node in ast.walk(self._outline.statements(place)[-1])) and (
            place.path.endswith(".ipynb")
        )
