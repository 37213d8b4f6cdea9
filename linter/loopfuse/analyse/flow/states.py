"""The graph unfolded by the values of its flags, so that only feasible paths remain.

`if n >= limit: done = True` and a later `while not done` become one way out, and a branch that the defaults never
take disappears.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from loopfuse.analyse.flow.graph import Frame, Graph, Label, Node, prefixes, within
from loopfuse.analyse.flow.shortcuts import shortcuts
from loopfuse.analyse.flow.taint import Taint
from loopfuse.analyse.syntax import last_name, variable, variables, words
from loopfuse.analyse.tracing import bindings_of
from loopfuse.analyse.values import OPERATORS, UNKNOWN, Value, Values, truth
from loopfuse.catalog import python, vocabulary

_STATES = 1500
_STATES_FOR_A_NODE = 16
# Stands for a limit that only run time knows: whoever sets one is taken to set a real one.
_SOME_LIMIT = Value(7)
Facts = frozenset[tuple[str, Any]]
_NOTHING: Facts = frozenset()
_EQUALITIES = (ast.Is, ast.Eq, ast.IsNot, ast.NotEq)


class Fact(Enum):
    __hash__ = object.__hash__  # an enum's own is slow

    TRUE = "truthy"
    FALSE = "falsy"
    NOT_NONE = "not None"


@dataclass(frozen=True, slots=True)
class Unequal:
    """The fact that a variable is anything but one constant."""

    constant: Any


class FlagTest(NamedTuple):
    key: str
    operator: type[ast.cmpop] | None  # None for a test of truth
    constant: Any = None

    def outcome(self, fact: Any) -> bool | None:
        if isinstance(fact, Unequal):
            is_same = self.operator in _EQUALITIES and self.constant == fact.constant
            return self.operator in (ast.IsNot, ast.NotEq) if is_same else None
        if not isinstance(fact, Fact):
            try:
                return bool(OPERATORS[self.operator](fact, self.constant) if self.operator else fact)
            except TypeError:
                return None
        if self.operator is None:
            return None if fact is Fact.NOT_NONE else fact is Fact.TRUE
        if self.operator in _EQUALITIES:
            differs = self.constant is None if fact is Fact.NOT_NONE else bool(self.constant) != (fact is Fact.TRUE)
            return self.operator in (ast.IsNot, ast.NotEq) if differs else None
        return None

    def learnt(self, outcome: bool) -> Any:
        """What a variable is known to be once the test came out this way, or `...`."""
        if self.operator is None:
            return Fact.TRUE if outcome else Fact.FALSE
        if self.operator in _EQUALITIES:
            if outcome == (self.operator in (ast.Is, ast.Eq)):
                return self.constant
            return Fact.NOT_NONE if self.constant is None else Unequal(self.constant)
        return ...


class States:
    """States are numbered from 0, the head with nothing known."""

    def __init__(self, graph: Graph, taint: Taint) -> None:
        self.graph = graph
        self.taint = taint
        self.written = {node.key for node in graph.nodes if node.kind == "write"}
        self.nodes: list[Node] = []
        self.edges: list[list[tuple[int, Label]]] = []
        self.is_blurred = False  # whether there were too many flags to keep even the cycle's own
        self._assigned: set[str] = set()
        self._ahead = shortcuts(graph, taint)
        self._tests = {node: test for node in graph.nodes if node not in self._ahead and (test := _flag_test(node))}
        self._compared = Counter((t.key, t.constant) for node, t in self._tests.items() if node.frame.depth == 0)
        self._constants = {node: _constant(node) for node in graph.nodes if node.kind == "write"}
        self._decided: dict[Node, bool | None] = {}
        self._tracked = self._worth_tracking()
        self._under: dict[str, list[str]] = defaultdict(list)
        for key in sorted(self._tracked):
            for prefix in prefixes(key):
                self._under[prefix].append(key)
        self._live = self._liveness() if self._tracked else {}
        self._explore()

    def _worth_tracking(self) -> set[str]:
        """The tested variables that get a constant, directly or through copies, or that are tested twice."""
        tested = Counter(test.key for test in self._tests.values())
        copies: dict[str, list[str]] = defaultdict(list)
        for node in self._constants:
            if node.copied:
                copies[node.key].append(node.copied)
        constant = {node.key for node, value in self._constants.items() if value is not ...}
        own = {test.key for node, test in self._tests.items() if node.frame.depth == 0}
        tracked: set[str] = set()
        for key, count in tested.items():
            sources, pending = {key}, [key]
            while pending and len(sources) < 40:
                current = pending.pop()
                found = {origin + current[len(p) :] for p in prefixes(current) for origin in copies.get(p, ())}
                pending += found - sources
                sources |= found
            if key in own and (sources & constant or (count > 1 and "." not in key)):
                self._assigned |= sources
            is_repeated = count > 1 or any(source in tested for source in sources - {key})
            if sources & constant or (key in own and is_repeated):
                tracked |= sources
        return tracked

    def _liveness(self) -> dict[Node, frozenset[str]]:
        """For each node, the tracked variables that may still be tested before they are written again."""
        live: dict[Node, frozenset[str]] = dict.fromkeys(self.graph.nodes, frozenset())
        before: dict[Node, list[Node]] = defaultdict(list)
        for node in self.graph.nodes:
            for target, _ in node.edges:
                before[target].append(node)
        pending = dict.fromkeys(reversed(self.graph.nodes))
        while pending:
            node, _ = pending.popitem()
            found = live[node.edges[0][0]] if node.edges else live[node]
            for target, _ in node.edges[1:]:
                found = found if live[target] <= found else found | live[target]
            if node.kind == "write" and (killed := found.intersection(self._under.get(node.key, ()))):
                found -= killed
                if node.copied:
                    found |= {node.copied + key[len(node.key) :] for key in killed} & self._tracked
            elif node in self._tests and self._tests[node].key in self._tracked:
                found |= {self._tests[node].key}
            if found != live[node]:
                live[node] = found
                pending.update(dict.fromkeys(before[node]))
        return live

    def _explore(self) -> None:
        numbers: dict[tuple[Node, Facts], int] = {(self.graph.head, _NOTHING): 0}
        room = max(2, min(_STATES_FOR_A_NODE, _STATES // len(self.graph.nodes)))
        crowd: dict[Node, int] = defaultdict(int)
        alive: dict[tuple[Facts, frozenset[str]], Facts] = {}
        common: dict[Node, Facts] = {}
        order = [(self.graph.head, _NOTHING)]
        for node, facts in order:
            edges: list[tuple[int, Label]] = []
            for following, label, after in self._steps(node, facts):
                target = following
                while target in self._ahead:
                    target = self._ahead[target]
                if after:
                    live = self._live[target]
                    if (after, live) not in alive:
                        alive[after, live] = frozenset(fact for fact in after if fact[0] in live)
                    after = alive[after, live]
                if (number := numbers.get((target, after))) is not None:
                    edges.append((number, label))
                    continue
                if crowd[target] >= room:
                    # Latecomers keep the cycle's own flags, and then only what they all agree on, so that the
                    # states grow no faster than the graph.
                    after = frozenset(fact for fact in after if fact[0] in self._assigned)
                    if (target, after) not in numbers and crowd[target] >= 3 * room:
                        self.is_blurred |= not after <= common.get(target, after)
                        after = common[target] = common.get(target, after) & after
                if (target, after) not in numbers:
                    numbers[target, after] = len(order)
                    crowd[target] += 1
                    order.append((target, after))
                edges.append((numbers[target, after], label))
            self.nodes.append(node)
            self.edges.append(edges)

    def _steps(self, node: Node, facts: Facts) -> Iterable[tuple[Node, Label, Facts]]:
        if node.kind in ("test", "iterate"):
            return self._outcomes(node, facts)
        if node.kind == "write" and node.key in self._under:
            facts = self._after_write(node, facts)
        elif facts and node.key and node.kind != "write":
            owned = (fact for fact in facts if fact[0].startswith(node.key + "."))
            facts -= {fact for fact in owned if node.assigns is None or node.assigns.intersection(fact[0].split("."))}
        return [(target, label, facts) for target, label in node.edges]

    def _after_write(self, node: Node, facts: Facts) -> Facts:
        kept = {fact for fact in facts if not within(fact[0], node.key)}
        if node.copied:
            moved = ((node.key + key[len(node.copied) :], value) for key, value in facts if within(key, node.copied))
            kept.update(fact for fact in moved if fact[0] in self._tracked)
        if (constant := self._constants[node]) is not ... and node.key in self._tracked:
            kept = {fact for fact in kept if fact[0] != node.key} | {(node.key, constant)}
        return frozenset(kept)

    def _outcomes(self, node: Node, facts: Facts) -> list[tuple[Node, Label, Facts]]:
        test = self._tests.get(node)
        known = next((fact for fact in facts if fact[0] == test.key), None) if test and facts else None
        answer = test.outcome(known[1]) if test and known else None
        if answer is None:
            answer = self.decided(node)
        found = []
        for target, label in node.edges:
            outcome, after = label == "true", facts
            if answer is None and test and test.key in self._tracked and (fact := test.learnt(outcome)) is not ...:
                if isinstance(fact, Unequal):  # of use only where the same comparison is made again
                    vaguer = bool(known) or self._compared[test.key, test.constant] < 2
                else:
                    vaguer = bool(known and fact is Fact.NOT_NONE and not isinstance(known[1], Unequal))
                after = facts if vaguer else (facts - {known}) | {(test.key, fact)}
            if answer in (None, outcome):
                found.append((target, label, after))
        return found

    def decided(self, node: Node) -> bool | None:
        """How a test always comes out with the shipped defaults, if it does."""
        if node not in self._decided:
            self._decided[node] = self._decide(node)
        return self._decided[node]

    def _decide(self, node: Node) -> bool | None:
        test, frame = node.syntax, node.frame
        assert isinstance(test, ast.expr)
        if node.kind == "iterate":
            return True if last_name(test) == "range" or getattr(test, "elts", None) else None
        if (reported := _reports_usage(test)) is not None:
            return reported
        operands = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
        if (
            isinstance(test, ast.Compare)
            and isinstance(test.ops[0], (ast.In, ast.NotIn))
            and not hasattr(operands[1], "elts")
        ):
            return None
        if any(
            isinstance(each, ast.Call) and last_name(each) not in ("get", "getattr", "isinstance") for each in operands
        ):
            return None
        reads = [(name, read, frame.key(read) or "") for name, read in variables(test) if name not in _TYPE_NAMES]
        if any(self.taint.holds(key) or ("." in key and key in self.written) for _, _, key in reads):
            return None
        if not all(is_limit_name(name) or _may_be_an_option(read, frame) for name, read, _ in reads):
            return None
        assumed = {}
        for name, read, key in reads:
            values = assumed[name] = self._trusted(name, frame.reader.value(read), key in self.written)
            if values == UNKNOWN:
                return None
        return truth(frame.reader.value(test, assumed))

    def _trusted(self, name: str, values: Values, is_written: bool) -> Values:
        """A limit is taken at its default. Other things that are empty by default, such as tools, get filled."""
        if is_limit_name(name) or any(value.is_number for value in values if not is_written):
            return (
                tuple(_SOME_LIMIT if not value.is_known and not is_written else value for value in values)
                if is_limit_name(name)
                else values
            )
        return UNKNOWN if any(value.constant in (None, "", ()) for value in values) else values


_TYPE_NAMES = frozenset({"int", "float", "str", "bool"})


def _may_be_an_option(read: ast.expr, frame: Frame) -> bool:
    """A cheap test that spares the tracing of data: what is empty by default is not trusted to stay so."""
    bindings = bindings_of(frame.reader.inference, read, frame.scope)
    if not bindings or (frame.reader.call and bindings[0].scope is frame.scope):
        return True
    is_empty = isinstance(bindings[0].value, (ast.List, ast.Dict)) or getattr(bindings[0].value, "value", 0) is None
    return not is_empty or bool(words(last_name(read)) & vocabulary.COUNTER)


def _reports_usage(test: ast.expr) -> bool | None:
    """How a test for a reply's usage comes out: even a model that never cooperates is billed for."""
    answer = True
    match test:
        case ast.Call(func=ast.Name(id="hasattr"), args=[_, ast.Constant(value=str(name))]):
            pass
        case ast.Compare(left=ast.Constant(value=str(name)), ops=[ast.In()]):
            pass
        case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot() as operator], comparators=[ast.Constant(value=None)]):
            name, answer = variable(left) or "", isinstance(operator, ast.IsNot)
        case _:
            name = variable(test) or ""
    return answer if name.rpartition(".")[2] in vocabulary.USAGE else None


def is_limit_name(name: str) -> bool:
    found = words(name.rpartition(".")[2])
    return (
        bool(found & vocabulary.LIMIT)
        and not found & vocabulary.EXHAUSTED
        and not found & {"hit", "is", "rate", "over"}
    )


def _literal(node: ast.expr) -> Any:
    """A constant that a flag can hold: a literal, or a named constant, by its spelling. Otherwise `...`."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, (ast.Attribute, ast.Name)) and last_name(node).isupper() and isinstance(node, ast.Attribute):
        return f"<{node.attr}>"
    return ...


def _constant(node: Node) -> Any:
    if node.change == "grow":
        return Fact.TRUE
    if node.change == "clear":
        return Fact.FALSE
    value = node.value
    if node.change != "set" or value is None or (node.copied and not isinstance(value, ast.Attribute)):
        return ...
    if isinstance(value, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
        parts = value.values if isinstance(value, ast.Dict) else value.elts
        return ... if any(isinstance(part, ast.Starred) for part in parts) else Fact.TRUE if parts else Fact.FALSE
    made_by = last_name(value.func) if isinstance(value, ast.Call) else ""
    if isinstance(value, (ast.JoinedStr, ast.TemplateStr)) or made_by[:1].isupper() or made_by in python.NEVER_NONE:
        return Fact.NOT_NONE
    return _literal(value)


def _flag_test(node: Node) -> FlagTest | None:
    if node.kind not in ("test", "iterate"):
        return None
    key: Callable[[ast.expr], str | None] = node.frame.key
    match node.syntax:
        case ast.Compare(
            left=ast.Call(func=ast.Name(id="len"), args=[sized]),
            ops=[ast.Gt() | ast.NotEq()],
            comparators=[ast.Constant(value=0)],
        ):
            return FlagTest(name, None) if (name := key(sized)) else None
        case ast.Call(func=ast.Attribute(value=event, attr="is_set"), args=[]):
            return FlagTest(name, None) if (name := key(event)) else None
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            parts = getattr(right, "elts", None)
            constant = _literal(right) if parts is None else tuple(map(_literal, parts))
            if (name := key(left)) and constant is not ... and (parts is None or ... not in constant):
                is_named = isinstance(right, ast.Attribute) and not isinstance(
                    operator, (ast.Eq, ast.NotEq, ast.Is, ast.IsNot)
                )
                return None if is_named else FlagTest(name, type(operator), constant)
        case ast.expr() as whole if name := key(whole):
            return FlagTest(name, None)
    return None
