"""What a call of a library's function gives, where that is more than another library object."""

import ast
from typing import TYPE_CHECKING

from loopfuse.analyse.annotations import instances
from loopfuse.analyse.objects import Collection, External, Function, Objects, Super, merged
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import keyword
from loopfuse.catalog.python import (
    DICTS,
    IMPORTERS,
    PASS_THROUGH,
    PICKS_ONE,
    SAME_COLLECTION,
)

if TYPE_CHECKING:
    from loopfuse.analyse.inference import Inference


def library_result(inference: Inference, callee: External, call: ast.Call, scope: Scope) -> Objects:
    if callee.path == "builtins.super":
        return tuple(Super(outer.owner) for outer in scope.outward() if outer.owner)[:1]
    if callee.path == "builtins.getattr" and len(call.args) > 1:
        name = getattr(call.args[1], "value", None)
        owners = inference.infer(call.args[0], scope) if isinstance(name, str) else ()
        return merged(inference.attribute(owner, str(name)) for owner in owners)
    if callee.path in IMPORTERS and call.args and isinstance(module := getattr(call.args[0], "value", None), str):
        return (inference.imported(module, scope.module),)
    if callee.path.removeprefix("builtins.") in DICTS and call.args:
        given = inference.infer(call.args[0], scope)
        return (Collection(typed=inference.elements(inference.elements(given), 1) or inference.elements(given)),)
    if callee.path in PASS_THROUGH and len(call.args) > PASS_THROUGH[callee.path]:
        return inference.infer(call.args[PASS_THROUGH[callee.path]], scope)
    if callee.path in SAME_COLLECTION:
        return (Collection(typed=inference.elements(merged(inference.infer(given, scope) for given in call.args))),)
    if callee.path in PICKS_ONE:
        return inference.elements(merged(inference.infer(given, scope) for given in call.args[:1]))
    is_injected = callee.path.endswith(".Depends")
    if factory := keyword(call, "dependency", 0) if is_injected else keyword(call, "default_factory"):
        made = inference.infer(factory, scope)
        return merged([instances(made), *(inference.returned(f.scope) for f in made if isinstance(f, Function))])
    if callee.path.rpartition(".")[2] in ("Field", "field", "PrivateAttr", "Depends"):
        return ()
    return (External(callee.path + "()", callee.made or Expr(call, scope)),)
