"""From a name or attribute, one step back to the expressions that it was given."""

import ast
from collections.abc import Callable

from loopfuse.analyse.contents import Binding
from loopfuse.analyse.inference import Inference
from loopfuse.analyse.objects import Class, Instance, Namespace
from loopfuse.analyse.scopes import Expr, Scope


def bindings_of(inference: Inference, node: ast.expr, scope: Scope) -> list[Binding]:
    """Where a name or attribute gets its value, looking through imports."""
    codebase = inference.codebase
    found: list[Binding] = []
    if isinstance(node, ast.Name):
        found = codebase.lookup(node.id, scope)
    elif isinstance(node, ast.Attribute):
        for owner in inference.infer(node.value, scope):
            if isinstance(owner, Namespace) and owner.module:
                found = found + codebase.global_bindings(owner.module, node.attr)
            elif isinstance(owner, (Class, Instance)):
                found = found + inference.member_bindings(inference.ancestors(owner.scope), node.attr)
    return through_imports(inference, list(dict.fromkeys(found)))


def through_imports(inference: Inference, bindings: list[Binding], hops: int = 6) -> list[Binding]:
    found = []
    for binding in bindings:
        module_name, name = binding.imported
        module = inference.codebase.module(module_name, binding.scope.module) if name and hops else None
        origin = inference.codebase.global_bindings(module, name) if module else []
        found += through_imports(inference, origin, hops - 1) if origin else [binding]
    return found


def assigned(
    inference: Inference, node: ast.expr, scope: Scope, ask_callers: Callable[[Scope], bool] = lambda _: True
) -> list[Expr]:
    """The expressions assigned or passed to a name or attribute, defaults included."""
    while isinstance(node, (ast.Subscript, ast.Call)):
        node = node.value if isinstance(node, ast.Subscript) else getattr(node.func, "value", node.func)
    found = []
    for binding in bindings_of(inference, node, scope):
        if binding.value:
            found.append(Expr(binding.value, binding.scope))
        if (
            isinstance(binding.target, ast.arg)
            and binding.target.arg != binding.scope.receiver
            and ask_callers(binding.scope)
        ):
            found += inference.passed_to(binding.scope, binding.target.arg)
    return found
