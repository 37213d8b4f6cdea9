"""Spells each module and name that new code needs: by the file's own import, or by a new one under a free name."""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from itertools import takewhile

from loopfuse.fix.changes import Patch, StatementChange
from loopfuse.fix.homes import COPY, Home
from loopfuse.fix.outline import Function, Outline, bound_name, free_name, same_scope
from loopfuse.model.edits import FUSE, GUARD, MARK
from loopfuse.model.places import Place

Import = ast.Import | ast.ImportFrom
_NEEDED = re.compile(f"{MARK}([^:{MARK}]*):([^{MARK}]*){MARK}")


class Imports:
    def __init__(self, outline: Outline, find_home: Callable[[], Home], guard_module: str | None) -> None:
        self._outline = outline
        self._find_home = find_home
        self._guard_modules = {"loopfuse.guard", guard_module}
        self._chosen: dict[str, str] = {}  # the local name of each dotted name that gets a new import
        self._top_level: dict[tuple[str, str], ast.stmt] = {}  # each with the first statement that needs it
        self.changes: list[tuple[Place, StatementChange]] = []
        self.home: Home | None = None  # once the guard has a new import

    def spell(self, code: str, place: Place) -> str:
        """Code with its needs met at a place."""

        def spelling(need: re.Match[str]) -> str:
            if need[0] == FUSE:
                return FUSE
            return self._guard(place) if need[0] == GUARD else self._library(need[1], need[2], place)

        return _NEEDED.sub(spelling, code)

    def _visible(self, place: Place) -> Iterator[tuple[Import, bool]]:
        """The imports in a place's scopes, nearest first, and whether each is sure to have run."""
        chain = self._outline.statements(place)
        functions = self._outline.functions(place)
        scopes: list[Function | ast.Module] = [*reversed(functions), self._outline.tree]
        for scope in scopes:
            apart = [node for node in scope.body if isinstance(node, ast.If) and node not in chain and _seldom(node)]
            hidden = set(same_scope(apart))
            for node in same_scope(scope.body):
                later = node.lineno >= place.line and scope is scopes[0]
                if isinstance(node, Import) and node not in hidden and not later:
                    yield node, node in scope.body

    def _usable(self, statement: Import, alias: ast.alias, place: Place) -> str | None:
        """How an import's name is spelt, unless something else may have taken it."""
        name = bound_name(alias)
        rivals = (node for node in self._outline.near(place) if bound_name(node) == name)
        if any(not isinstance(node, ast.alias) or node.name != alias.name for node in rivals):
            return None
        return alias.asname or alias.name

    def _guard(self, place: Place) -> str:
        for statement, _ in self._visible(place):
            for alias in statement.names:
                target = _target(statement, alias)
                if (target.rpartition(".")[2] == COPY or target in self._guard_modules) and (
                    name := self._usable(statement, alias, place)
                ):
                    return name
        self.home = self.home or self._find_home()
        local = self._local(GUARD, COPY)
        origin = _import_line(self.home.module, local).split()
        user = self._outline.statements(place)[0]
        # `from pkg import a` takes one more name.
        for earlier in self._outline.tree.body[: self._outline.tree.body.index(user)]:
            if (
                isinstance(earlier, ast.ImportFrom)
                and ast.unparse(earlier).split()[:2] == origin[:2]
                and not any(alias.asname or alias.name == "*" for alias in earlier.names)
            ):
                self._change(place, earlier, "import", " ".join(origin[3:]))
                return local
        self._need(GUARD, "", place)
        return local

    def _library(self, module: str, name: str, place: Place) -> str:
        wanted = f"{module}.{name}" if name else module
        standard = module.partition(".")[0] in sys.stdlib_module_names
        visible = [statement for statement, sure in self._visible(place) if sure or not standard]
        for prefix, suffix in ((wanted, ""), (module, f".{name}" if name else "")):
            for statement in visible:
                for alias in statement.names:
                    if _target(statement, alias) == prefix and (known := self._usable(statement, alias, place)):
                        return known + suffix
        plain = name or module.rpartition(".")[2]
        local = self._local(wanted, plain)
        # An optional library is often imported inside a function or a `try`. What else comes from it goes there too.
        kin = [s for s in visible if _package(s) == module.partition(".")[0]]
        same = [s for s in kin if isinstance(s, ast.ImportFrom) and s.module == module and s.names[0].name != "*"]
        if name and same:
            self._change(place, same[0], "import", name + f" as {local}" * (local != name))
        elif kin and not standard:
            self._change(place, kin[0], "after", "lazy " * bool(kin[0].is_lazy) + _import_line(wanted, local))
        else:
            self._need(wanted, local, place)
        return local

    def _local(self, wanted: str, plain: str) -> str:
        if wanted not in self._chosen:
            self._chosen[wanted] = free_name(plain, lambda n: self._outline.uses(n) or n in self._chosen.values())
        return self._chosen[wanted]

    def _change(self, place: Place, statement: Import, action: str, code: str) -> None:
        line, column = self._outline.start(statement)
        change = StatementChange((line, column), "import" if action == "import" else "after", code)
        self.changes.append((Place(place.path, line, column + 1), change))

    def _need(self, wanted: str, local: str, place: Place) -> None:
        user = self._outline.statements(place)[0]
        if (wanted, local) not in self._top_level or user.lineno < self._top_level[wanted, local].lineno:
            self._top_level[wanted, local] = user

    def patches(self, cell_starts: frozenset[int]) -> list[Patch]:
        """The new top-level imports."""
        patches = []
        for (wanted, local), user in sorted(self._top_level.items(), key=lambda item: (item[0][0] == GUARD, item[0])):
            if wanted == GUARD and self.home:
                patches.append(self._guard_patch(self.home, user, cell_starts))
                continue
            line = _import_line(wanted, local)
            leading = [s for s in self._leading(user) if getattr(s, "module", "") != "__future__"]
            if wanted.partition(".")[0] in sys.stdlib_module_names and leading:
                patches.append(self._among_standard(line, leading))
            else:
                patches.append(self._after_imports([line], user, cell_starts, gap=not leading))
        return patches

    def _leading(self, user: ast.stmt) -> list[Import]:
        """The first run of imports, if it comes before a statement."""
        before = [s for s in self._outline.tree.body if s.lineno < user.lineno and self._alone(s)]
        first = next((index for index, s in enumerate(before) if isinstance(s, Import)), len(before))
        return [s for s in takewhile(lambda s: isinstance(s, Import), before[first:]) if isinstance(s, Import)]

    def _alone(self, statement: ast.stmt) -> bool:
        line = self._outline.lines[statement.lineno - 1]
        return not statement.col_offset and not (isinstance(statement, Import) and ";" in line.partition("#")[0])

    def _among_standard(self, line: str, leading: list[Import]) -> Patch:
        if _package(leading[0]) in sys.stdlib_module_names:
            return self._in_order(line, leading[0])
        return Patch(leading[0].lineno - 1, leading[0].lineno - 1, [line, ""], leads=True)

    def _in_order(self, line: str, first: ast.stmt) -> Patch:
        """Where isort would put a line, in the paragraph of imports that starts at a statement."""
        body = self._outline.tree.body
        wanted = _order(ast.parse(line).body[0])
        at = first.lineno - 1
        for statement in body[body.index(first) :]:
            adjoins = isinstance(statement, Import) and statement.lineno == at + 1 and self._alone(statement)
            if not adjoins or _order(statement) > wanted:
                break
            at = statement.end_lineno or at
        return Patch(at, at, [line], leads=at < first.lineno)

    def _guard_patch(self, home: Home, user: ast.stmt, cell_starts: frozenset[int]) -> Patch:
        local = self._chosen[GUARD]
        lines = [_import_line(home.module, local)]
        if home.either_way:
            indent = self._outline.indent
            lines = ["if __package__:", indent + _import_line(f".{COPY}", local), "else:", indent + lines[0]]
        elif home.beside and home.beside.lineno < user.lineno and not home.beside.col_offset:
            return self._in_order(lines[0], home.beside)
        return self._after_imports(lines, user, cell_starts, gap=True)

    def _after_imports(self, lines: list[str], user: ast.stmt, cell_starts: frozenset[int], gap: bool) -> Patch:
        text, body = self._outline.lines, self._outline.tree.body
        leading = self._leading(user)
        if leading or (ast.get_docstring(self._outline.tree) is not None and not cell_starts):
            end = (leading[-1] if leading else body[0]).end_lineno or 0
            crowded = len(lines) > 1 and text[end].strip() and end + 1 not in cell_starts
            return Patch(end, end, [""] * (gap or not leading) + lines + [""] * bool(crowded))
        first = user if cell_starts else body[0]
        start = self._outline.first_line(first) - 1
        attached = start
        while attached and text[attached - 1].startswith("#") and attached + 1 not in cell_starts:
            attached -= 1
        # Comments that open the file are its shebang, coding line or licence.
        start = attached if attached or cell_starts else start
        return Patch(start, start, lines + [""] * (1 + isinstance(first, Function | ast.ClassDef)), leads=True)


def _order(statement: ast.stmt) -> tuple[bool, bool, int, str]:
    is_lazy = bool(getattr(statement, "is_lazy", False))
    if isinstance(statement, ast.ImportFrom):
        return is_lazy, True, -statement.level, (statement.module or "").lower()
    return is_lazy, False, 0, statement.names[0].name.lower() if isinstance(statement, ast.Import) else ""


def _package(statement: Import) -> str:
    return _target(statement, statement.names[0]).partition(".")[0]


def _seldom(branch: ast.If) -> bool:
    return any(word in ast.dump(branch.test) for word in ("TYPE_CHECKING", "__main__"))


def _target(statement: Import, alias: ast.alias) -> str:
    if isinstance(statement, ast.Import):
        return alias.name
    return "." * statement.level + ".".join(filter(None, (statement.module, alias.name)))


def _import_line(dotted: str, local: str) -> str:
    origin, dot, name = dotted.rpartition(".")
    if dot and not origin.strip("."):
        origin += "."
    return (f"from {origin} " if origin else "") + f"import {name}" + f" as {local}" * (local != name)
