"""What loopfuse's own guard allows to the code inside it."""

import ast

from loopfuse.analyse.costs import parts
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.syntax import Loop, contains, keyword, last_name, source, unwrapped, variable, walk
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.values import number
from loopfuse.index import questions
from loopfuse.model.costs import Cap, Part

_KINDS = ("guard", "retry", "poll", "recursion")
_DEFAULT_STEPS = {"retry": 6, "recursion": 50}
_NO_STEP = ("embed", "moderation", "rerank")


def is_guard(tools: Tools, node: ast.expr, reader: Reader) -> bool:
    return (
        isinstance(node, ast.Call) and last_name(node) in _KINDS and tools.effects.is_own_guard(node.func, reader.scope)
    )


def steps(guard: ast.Call, reader: Reader) -> int | None:
    given = keyword(guard, "steps") or keyword(guard, "attempts")
    return _count(given, reader) if given else _DEFAULT_STEPS.get(last_name(guard))


def stepped(tools: Tools, loop: Loop, reader: Reader) -> tuple[int, ast.Call] | None:
    """The most passes of a loop that starts each with `fuse.step()`, and the guard that says so."""
    first = loop.body[0]
    call = unwrapped(first.value) if isinstance(first, ast.Expr) else None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
        return None
    bindings = reader.scope.contents.bindings.get(variable(call.func.value) or "", ())
    guards = [each.value for each in bindings if each.how == "enter" and each.target.lineno <= loop.lineno]  # type: ignore[attr-defined]
    guard = guards[-1] if guards and call.func.attr in ("step", "astep") else None
    if not isinstance(guard, ast.Call) or not is_guard(tools, guard, reader) or last_name(guard) == "poll":
        return None
    most = steps(guard, reader)
    # The test comes before the step that stops the run.
    tests = isinstance(loop, ast.While) and bool(tools.reach.within(loop.test, reader.scope))
    return None if most is None else (most + tests, guard)


def guarded(tools: Tools, guard: ast.Call, reader: Reader, body: Part | None) -> Part | None:
    given = (keyword(guard, name) for name in ("requests", "tokens", "usd"))
    calls, tokens, usd = (_amount(each, reader) if each else None for each in given)
    limits = [int(calls or 0)]
    if body and last_name(guard) in ("guard", "retry") and _requests_are_steps(tools, guard, reader, body):
        limits.append(steps(guard, reader) or 0)
    cap = Cap(min(filter(None, limits), default=None), tokens, usd)
    return parts.guarded(source(guard, 90), reader.scope.place(guard), cap, body)


def _requests_are_steps(tools: Tools, guard: ast.Call, reader: Reader, body: Part) -> bool:
    """They are until someone calls `step`. But an inner guard's whole loop is one step, and an embedding is none."""
    for block in reader.scope.contents.withs:
        for fuse in (item.optional_vars for item in block.items if contains(item.context_expr, guard)):
            if fuse and any(node is not fuse and variable(node) == variable(fuse) for node in walk(block)):
                return False
    if any(module.ask(questions.has_word, "_loopfuse") for module in tools.codebase.containing("current")):
        return False
    below, seen = [body], {body}
    while below:
        part = below.pop()
        if part.kind == "guard" or (part.kind == "request" and any(word in part.name for word in _NO_STEP)):
            return False
        below += set(part.parts) - seen
        seen.update(part.parts)
    return True


def _count(node: ast.expr, reader: Reader) -> int | None:
    amount = _amount(node, reader)
    return None if amount is None else int(amount)


def _amount(node: ast.expr, reader: Reader) -> float | None:
    match node:
        case ast.BinOp(op=ast.Add()):
            left, right = _amount(node.left, reader), _amount(node.right, reader)
            return None if left is None or right is None else left + right
        case ast.Call() if last_name(node) == "Adaptive" and (maximum := keyword(node, "maximum", 1)):
            return _amount(maximum, reader)
        case ast.Call(args=[own, fallback]) if last_name(node) == "limit":
            values, otherwise = reader.value(own), _amount(fallback, reader)
            spare = _amount(given, reader) if (given := keyword(node, "spare")) else 0
            if otherwise is None or spare is None or not all(value.is_known for value in values):
                return None
            real = (v.constant + spare if v.is_number and 0 < v.constant < 2**63 - 1 else otherwise for v in values)
            return max(real, default=None)
    most = number(reader.value(node))
    return most if most is not None and 0 <= most < 2**63 - 1 else None
