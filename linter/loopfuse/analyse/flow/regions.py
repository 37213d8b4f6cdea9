"""Parts of the state graph in which a run could go round for ever."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from loopfuse.analyse.flow.graph import Label, Node
from loopfuse.analyse.flow.states import States

T = TypeVar("T", bound=Hashable)
Edge = tuple[int, Label]


def reachable(origins: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    """The origins, and all that they lead to."""
    found = set(origins)
    pending = list(found)
    while pending:
        fresh = set(successors(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def strong_components(successors: Mapping[T, Iterable[T]]) -> Iterator[list[T]]:
    """Tarjan's algorithm, without recursion. It yields only the components that hold a cycle."""
    index: dict[T, int] = {}
    lowest: dict[T, int] = {}
    stack: list[T] = []
    for root in successors:
        if root in index:
            continue
        index[root] = lowest[root] = len(index)
        work = [(root, iter(successors[root]), len(stack))]
        stack.append(root)
        while work:
            current, remaining, height = work[-1]
            for target in remaining:
                if target in lowest:
                    if index[target] < lowest[current]:
                        lowest[current] = index[target]
                elif target not in index and target in successors:
                    index[target] = lowest[target] = len(index)
                    work.append((target, iter(successors[target]), len(stack)))
                    stack.append(target)
                    break
            else:
                work.pop()
                if lowest[current] == index[current]:
                    members = stack[height:]
                    del stack[height:]
                    for member in members:
                        del lowest[member]
                    if len(members) > 1 or current in successors[current]:
                        yield members
                elif lowest[current] < lowest[work[-1][0]]:
                    lowest[work[-1][0]] = lowest[current]


class Region:
    """Some states and the edges between them."""

    def __init__(self, states: States, edges: dict[int, list[Edge]]) -> None:
        self.states = states
        self.edges = edges
        self._all_cycles: list[Region] | None = None
        self.nodes = dict.fromkeys(states.nodes[state] for state in edges)

    def having(self, *kinds: str) -> list[Node]:
        return [node for node in self.nodes if node.kind in kinds]

    def cycles(self, keep: Callable[[Node, Label], bool] | None = None, needs: str = "request") -> list[Region]:
        """The strongly connected parts that pass the head and a request, over the edges that `keep` allows."""
        if keep is None and needs == "request" and self._all_cycles is not None:
            return self._all_cycles
        nodes = self.states.nodes
        edges = self.edges
        if keep:
            # Many states share a node, and most nodes keep all their edges.
            shut = {
                node: gone
                for node in self.nodes
                if (gone := [label for _, label in node.edges if not keep(node, label)])
            }
            edges = {
                s: [e for e in out if e[1] not in shut[nodes[s]]] if nodes[s] in shut else out
                for s, out in edges.items()
            }
        found = []
        for members in strong_components({state: [target for target, _ in out] for state, out in edges.items()}):
            kinds = {nodes[state].kind for state in members}
            if "head" in kinds and needs in kinds:
                inside = set(members)
                found.append(Region(self.states, {s: [e for e in edges[s] if e[0] in inside] for s in sorted(members)}))
        if keep is None and needs == "request":
            self._all_cycles = found
        return found

    def labels(self) -> dict[Node, set[Label]]:
        """The edges of each node that stay inside."""
        found: dict[Node, set[Label]] = {node: set() for node in self.nodes}
        for state, out in self.edges.items():
            found[self.states.nodes[state]].update(label for _, label in out)
        return found

    def exits(self) -> Iterator[tuple[Node, Label, int]]:
        """The edges to states outside."""
        for state in self.edges:
            for target, label in self.states.edges[state]:
                if target not in self.edges:
                    yield self.states.nodes[state], label, target

    def round_trip(self, through: Iterable[Callable[[Node], bool]]) -> list[tuple[Node, Label]]:
        """A short way from the head back to it, by way of a node of each kind in turn."""
        first = next(state for state in self.edges if self.states.nodes[state].kind == "head")
        trip: list[tuple[Node, Label]] = []
        current = first
        for wanted in through:
            if not any(wanted(node) for node, _ in trip):
                current = self._walk(current, wanted, trip)
        self._walk(current, lambda node: node.kind == "head", trip)
        return trip

    def _walk(self, origin: int, arrived: Callable[[Node], bool], trip: list[tuple[Node, Label]]) -> int:
        came: dict[int, Edge] = {}
        pending = deque([origin])
        while pending:
            state = pending.popleft()
            for target, label in self.edges[state]:
                if target in came:
                    continue
                came[target] = (state, label)
                if arrived(self.states.nodes[target]):
                    steps: list[tuple[Node, Label]] = []
                    at = target
                    while not steps or at != origin:
                        at, taken = came[at]
                        steps.append((self.states.nodes[at], taken))
                    trip += reversed(steps)
                    return target
                # An exception is a longer story than a branch, so it is told only where it is needed.
                (pending.append if label in ("raise", "unlikely") else pending.appendleft)(target)
        return origin
