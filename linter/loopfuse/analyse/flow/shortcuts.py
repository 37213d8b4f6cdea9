"""Passes over the nodes that cannot bear on whether a cycle ends, which in real code is most of them."""

from collections import defaultdict

from loopfuse.analyse.flow.graph import Graph, Node, prefixes
from loopfuse.analyse.flow.taint import Taint
from loopfuse.analyse.syntax import words
from loopfuse.catalog import vocabulary

_TELLING = vocabulary.ENFORCES | vocabulary.ENDS | vocabulary.FETCH | vocabulary.WORK | {"anext"}


def shortcuts(graph: Graph, taint: Taint) -> dict[Node, Node]:
    """For each node that can be left out, the next one that cannot."""
    tested = _tested(graph)
    ahead: dict[Node, Node] = {}
    # The graph is drawn backward, so a node comes after the ones that it leads to, except along a loop's back edge.
    for node in graph.nodes:
        targets = [ahead.get(target, target) for target, _ in node.edges]
        if not targets or targets[0] is node:
            continue
        if node.kind in ("test", "iterate"):
            is_idle = targets[0] is targets[1]
        elif node.kind == "write":
            is_idle = node.key not in tested and not words(node.key) & {"tools", "choice", "functions"}
        elif node.kind == "call" and not node.key and not words(node.called) & _TELLING:
            # Of several calls in a row that can fail in the same way, one is enough.
            failures = [ahead.get(target, target) for target, label in targets[0].edges if label == "unlikely"]
            is_covered = targets[1:] == failures and taint.decides(node) <= taint.decides(targets[0])
            is_idle = len(targets) == 1 or is_covered
        else:
            is_idle = False
        if is_idle:
            ahead[node] = targets[0]
    return ahead


def _tested(graph: Graph) -> set[str]:
    """The variables that tests and requests read, those that go into them, and the objects that hold any of them."""
    writes: dict[str, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        if node.kind == "write":
            writes[prefixes(node.key)[0]].append(node)
    pending = [key for node in graph.nodes if node.kind in ("test", "iterate", "request") for key in node.reads]
    found: set[str] = set()
    while pending:
        for node in writes.pop(prefixes(pending.pop())[0], ()):
            found.add(node.key)
            pending += [node.copied] if node.copied else node.frame.reads(node.value) if node.value else []
    return found
