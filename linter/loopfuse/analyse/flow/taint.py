"""Which variables of a graph hold what the model said."""

import ast
from bisect import bisect_left, insort
from collections import defaultdict

from loopfuse.analyse.flow.graph import Frame, Graph, Node, prefixes
from loopfuse.analyse.syntax import arguments, end, start, words


class Taint:
    def __init__(self, graph: Graph) -> None:
        self._requests: dict[Frame, list[tuple[int, int]]] = defaultdict(list)  # where each starts, in order
        self._keys: set[str] = set()
        self._decides: dict[Node, bool] = {}
        for node in graph.nodes:
            if node.kind == "request":
                self._add_request(node)
        readers: dict[str, list[str]] = defaultdict(list)
        pending = []
        for node in graph.nodes:
            target = _changed(node)
            value = node.value if node.kind == "write" else node.syntax
            if not target or node.change == "shrink":
                continue
            if isinstance(node.syntax, ast.ExceptHandler) or (value and self._asks(value, node.frame)):
                pending.append(target)
            elif isinstance(value, ast.expr):
                reads = node.frame.reads(value) if node.kind == "write" else _argument_keys(node)
                for read in [node.copied] if node.copied else reads:
                    for prefix in prefixes(read):
                        readers[prefix].append(target)
        while pending:
            key = pending.pop()
            if key not in self._keys:
                self._keys.add(key)
                pending += readers.get(key, ())

    def _add_request(self, node: Node) -> None:
        call = node.syntax
        if node.link and node.link.request and node.link.request.kind == "poll" and not getattr(call, "args", None):
            self._keys.add(node.key)  # `job.reload()` changes the job
        for frame in node.frame.outward():
            insort(self._requests[frame], start(call))
            call = frame.call or call

    def _asks(self, expression: ast.AST, frame: Frame) -> bool:
        if isinstance(expression, ast.Constant):
            return False  # it may be a callee's default, whose position is in another file
        starts = self._requests.get(frame, [])
        index = bisect_left(starts, start(expression))
        return index < len(starts) and starts[index] < end(expression)

    def follows_a_request(self, node: Node) -> bool:
        """Whether a node lies in a helper that asks the model first, and so acts on its answer."""
        place = node.syntax
        for frame in node.frame.outward():
            if frame.caller and any(asked < start(place) for asked in self._requests.get(frame, ())):
                return True
            place = frame.call or place
        return False

    def holds(self, key: str) -> bool:
        return any(prefix in self._keys for prefix in prefixes(key))

    def in_expression(self, expression: ast.AST | None, frame: Frame) -> bool:
        if not isinstance(expression, ast.expr):
            return False
        return self._asks(expression, frame) or any(map(self.holds, frame.reads(expression)))

    def decides(self, node: Node) -> bool:
        if node not in self._decides:
            self._decides[node] = self.in_expression(node.syntax, node.frame)
        return self._decides[node]


def _argument_keys(node: Node) -> list[str]:
    given = arguments(node.syntax) if isinstance(node.syntax, ast.Call) else []
    return [key for argument in given for key in node.frame.reads(argument)]


def _changed(node: Node) -> str | None:
    """The variable that a node writes, or the local object on which it calls a method, such as `board.push(move)`."""
    if node.kind == "write":
        return node.key
    match node.syntax:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name) as owner)) if node.kind == "call":
            bindings = node.frame.reader.inference.codebase.lookup(name, node.frame.scope)
            if bindings and bindings[0].how == "assign" and not words(name) & {"logger", "log", "console"}:
                return node.frame.key(owner)
    return None
