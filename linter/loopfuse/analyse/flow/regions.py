"""Parts of the state graph in which a run could go round for ever."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from loopfuse.analyse.flow.graph import Label, Node
from loopfuse.analyse.flow.states import States

Edge = tuple[int, Label]


def reachable[T: Hashable](origins: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    """The origins, and all that they lead to."""
    found = set(origins)
    pending = list(found)
    while pending:
        fresh = set(successors(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def strong_components[T: Hashable](
    successors: Mapping[T, Iterable[T]], roots: Iterable[T] | None = None
) -> Iterator[list[T]]:
    """Tarjan's algorithm, without recursion. It yields only the components that hold a cycle."""
    index: dict[T, int] = {}
    lowest: dict[T, int] = {}
    stack: list[T] = []
    for root in successors if roots is None else roots:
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

    def __init__(self, states: States, targets: dict[int, list[int]], shut: dict[Node, set[Label]]) -> None:
        self.states = states
        self.members = targets.keys()
        self._targets = targets  # over the edges that are not shut; some may lie outside
        self._shut = shut
        self._cycles: dict[tuple[frozenset[tuple[Node, Label]], str], list[Region]] = {}
        self.nodes = dict.fromkeys(map(states.nodes.__getitem__, targets))

    @classmethod
    def whole(cls, states: States) -> Region:
        return cls(states, {state: [target for target, _ in out] for state, out in enumerate(states.edges)}, {})

    def edges(self, state: int) -> list[Edge]:
        """Those that stay inside."""
        shut = self._shut.get(self.states.nodes[state], ())
        return [edge for edge in self.states.edges[state] if edge[0] in self._targets and edge[1] not in shut]

    def having(self, *kinds: str) -> list[Node]:
        return [node for node in self.nodes if node.kind in kinds]

    def cycles(self, keep: Callable[[Node, Label], bool] | None = None, needs: str = "request") -> list[Region]:
        """The strongly connected parts that pass the head and a request, over the edges that `keep` allows."""
        closed = (
            [(node, label) for node in self.nodes for _, label in node.edges if not keep(node, label)] if keep else []
        )
        asked = frozenset(closed), needs
        if asked not in self._cycles:
            self._cycles[asked] = list(self._cycles_without(closed, needs))
        return self._cycles[asked][:]

    def _cycles_without(self, closed: list[tuple[Node, Label]], needs: str) -> Iterator[Region]:
        nodes, edges = self.states.nodes, self.states.edges
        targets, shut, changed = dict(self._targets), dict(self._shut), {node for node, _ in closed}
        for node, label in closed:
            shut[node] = {label, *shut.get(node, ())}
        for state in [state for state in targets if nodes[state] in changed]:
            targets[state] = [target for target, label in edges[state] if label not in shut[nodes[state]]]
        # A search from the heads finds all that matters, and often stops far short of the rest.
        for members in strong_components(targets, [state for state in targets if nodes[state].kind == "head"]):
            kinds = {nodes[state].kind for state in members}
            if "head" in kinds and needs in kinds:
                yield Region(self.states, {state: targets[state] for state in sorted(members)}, shut)

    def labels(self) -> dict[Node, set[Label]]:
        """The edges of each node that stay inside."""
        found: dict[Node, set[Label]] = {node: set() for node in self.nodes}
        nodes, edges, inside = self.states.nodes, self.states.edges, self._targets
        for state in inside:
            for target, label in edges[state]:
                if target in inside:
                    found[nodes[state]].add(label)
        for node in found.keys() & self._shut.keys():
            found[node] -= self._shut[node]
        return found

    def exits(self) -> Iterator[tuple[Node, Label, int]]:
        """The edges to states outside."""
        for state in self.members:
            for target, label in self.states.edges[state]:
                if target not in self.members:
                    yield self.states.nodes[state], label, target

    def round_trip(self, through: Iterable[Callable[[Node], bool]]) -> list[tuple[Node, Label]]:
        """A short way from the head back to it, by way of a node of each kind in turn."""
        first = next(state for state in self.members if self.states.nodes[state].kind == "head")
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
            for target, label in self.edges(state):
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
