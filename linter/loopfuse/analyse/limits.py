"""How a limit that the author wrote is reported, for every kind of cycle."""

import ast
from dataclasses import replace

from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import last_name, source, start, walk
from loopfuse.analyse.values import Value
from loopfuse.model.cycles import Cycle, Limit
from loopfuse.model.places import Note


def can_be_read_before(expression: ast.expr, site: ast.AST, scope: Scope) -> bool:
    """Whether an expression has no side effect, and all its names are bound, just before a statement."""
    for part in walk(expression):
        if isinstance(part, ast.Call) and last_name(part.func) not in ("len", "int", "min", "max", "get", "getattr"):
            return False
        if isinstance(part, (ast.Await, ast.NamedExpr, ast.Yield)):
            return False
        bindings = scope.contents.bindings.get(part.id) if isinstance(part, ast.Name) else None
        if bindings and start(bindings[0].target) >= start(site):
            return False
    return True


def switched_off(blank: Cycle, limit: Limit, value: Value, effect: Note) -> Cycle:
    """The verdict on a cycle whose limit has a value that means 'none'."""
    origin = value.origin
    set_at = origin.scope.place(origin.node) if origin else limit.set_at
    written = source(origin.node, 40) if origin else repr(value.constant)
    if value.passed:
        reason = f"`{limit.expression}` never receives a limit: a caller passes `{written}`, which switches it off."
    else:
        reason = f"`{limit.expression}` is `{written}` by default, which switches the limit off."
    return replace(
        blank,
        verdict="unbounded",
        fault="leaky" if value.passed else "sentinel",
        reason=reason,
        evidence=(Note(set_at, "no limit is passed" if value.passed else "the default"), effect),
        limit=replace(limit, value=None, set_at=set_at),
    )
