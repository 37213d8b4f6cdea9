"""The value that a counter has before the first pass."""

import ast

from loopfuse.analyse.contents import Binding
from loopfuse.analyse.flow.graph import Frame, Graph
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import contains, last_name, start, variable, variables
from loopfuse.analyse.tracing import bindings_of
from loopfuse.analyse.values import UNKNOWN, Value, Values, union


def starting_value(graph: Graph, measure: ast.expr, frame: Frame) -> Values:
    if isinstance(measure, ast.Call) and last_name(measure) == "len" and len(measure.args) == 1:
        measure = measure.args[0]
    key = frame.key(measure)
    if key is None:
        return UNKNOWN
    if key in graph.starts:
        return graph.starts[key]
    root = graph.head.frame
    while frame.caller and isinstance(frame.call, ast.Call) and isinstance(measure, ast.Name):
        # A helper's parameter starts at what the loop's own variable does.
        given = frame.reader.call and frame.reader.call[0].argument(frame.scope, measure.id)
        if not given:
            break
        measure, frame = given, frame.caller
    bindings = [b for b in bindings_of(root.reader.inference, measure, frame.scope) if _can_start(b, graph, frame)]
    local = [binding for binding in bindings if binding.scope is root.scope and binding.how == "assign"]
    if graph.site and local and start(local[-1].target) < start(graph.site):
        found = root.reader.before(graph.site, local[-1].target)  # type: ignore[arg-type]
        return found if found != UNKNOWN else _written(local[-1], frame)
    return union(*(_written(binding, frame) for binding in bindings)) or UNKNOWN


def _can_start(binding: Binding, graph: Graph, frame: Frame) -> bool:
    if binding.how not in ("assign", "parameter") or binding.part:
        return False
    if graph.site and binding.scope is graph.head.frame.scope and contains(graph.site, binding.target):
        return False
    own = variable(binding.target)
    return binding.how == "parameter" or not any(name == own for name, _ in variables(binding.value or binding.target))


def _written(binding: Binding, frame: Frame) -> Values:
    defaults = frame.reader.defaults
    if binding.how == "parameter":
        if binding.scope is frame.scope and (given := frame.reader.given.get(getattr(binding.target, "arg", ""))):
            return given
        return tuple(value for value in defaults.parameter(binding) if value.is_known) or UNKNOWN
    assert binding.value
    if isinstance(binding.value, (ast.List, ast.Tuple)) and not any(
        isinstance(e, ast.Starred) for e in binding.value.elts
    ):
        return (Value(len(binding.value.elts), Expr(binding.value, binding.scope)),)
    return defaults.of(binding.value, binding.scope)
