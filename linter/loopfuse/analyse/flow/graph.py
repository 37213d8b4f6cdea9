"""The nodes of a control-flow graph, and the frames in which their expressions are read."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Literal

from loopfuse.analyse.reach import Link
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import last_name, unwrapped, variable, variables, walk
from loopfuse.analyse.values import Values
from loopfuse.model.places import Note

Kind = Literal[
    "head",  # the start of a pass
    "join",
    "test",  # one condition, with `and`, `or` and `not` taken apart
    "iterate",  # a `for` inside the cycle
    "write",
    "request",  # a model call or poll, or a call that leads to one and is not drawn in full
    "call",  # any other call that is not drawn in full
    "wait",
    "sleep",
    "guard",  # a call that enforces a budget
    "yield",
    "jump",  # `continue`, `raise`, a handler or a recursive call: shown in an escaping path
    "done",
    "failed",
]
# `raise` is a failure of the model or of its output. `unlikely` is any other exception that a handler provides for.
Label = Literal["", "true", "false", "raise", "unlikely"]
Change = Literal["set", "add", "subtract", "scale", "grow", "extend", "shrink", "clear", "other"]


class Frame:
    """One function as it is drawn into a graph. Keys name variables so that they agree across frames."""

    def __init__(self, reader: Reader, caller: Frame | None = None, call: ast.AST | None = None) -> None:
        self.reader = reader
        self.scope: Scope = reader.scope
        self.caller = caller
        self.call = call
        self.depth: int = caller.depth + 1 if caller else 0
        self.is_one_of_several: bool = bool(caller and caller.is_one_of_several)  # which override runs is not known
        self.aliases: dict[str, str] = {}  # parameters that are another name for a caller's variable
        self._keys: dict[str, str] = {}
        self._reads: dict[tuple[ast.expr, int], list[str]] = {}
        self.results: dict[ast.AST, str] = {}  # the keys that hold what calls returned

    def outward(self) -> Iterator[Frame]:
        """This frame and its callers."""
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.caller

    def key(self, node: ast.expr) -> str | None:
        if type(node) is ast.Name:
            return self.name_key(node.id)
        node = unwrapped(node)
        if isinstance(node, ast.NamedExpr):
            node = node.target
        if node in self.results:
            return self.results[node]
        name = variable(node)
        if name is None:
            return None
        head, dot, rest = name.partition(".")
        return self.name_key(head) + dot + rest

    def name_key(self, name: str) -> str:
        if name in self.aliases:
            return self.aliases[name]
        if name not in self._keys:
            self._keys[name] = self._home_key(name)
        return self._keys[name]

    def _home_key(self, name: str) -> str:
        bindings = self.reader.inference.codebase.lookup(name, self.scope)
        home = bindings[0].scope if bindings else self.scope.module.scope
        holder = next((frame for frame in self.outward() if frame.scope is home), self)
        return holder.aliases.get(name) or f"{home.label}:{name}"

    def reads(self, node: ast.expr) -> list[str]:
        """The keys of all the variables and call results in an expression."""
        asked = node, len(self.results)
        if asked not in self._reads:
            found = self._reads[asked] = [key for _, read in variables(node) if (key := self.key(read))]
            if self.results:
                found += [self.results[part] for part in walk(node) if part in self.results]
        return self._reads[asked][:]


@dataclass(eq=False, slots=True)
class Node:
    kind: Kind
    syntax: ast.AST
    frame: Frame
    edges: list[tuple[Node, Label]] = field(default_factory=list)
    key: str = ""  # the variable that a write changes, or the object on which a call is made
    change: Change = "set"
    value: ast.expr | None = None  # what a write assigns or adds, read in `frame`
    copied: str | None = None  # the key that a write copies
    link: Link | None = None
    label: str = ""  # what a wait is for, or how an escaping path describes a jump
    in_handler: bool = False
    is_implicit: bool = False  # a test that nobody wrote, and so no sign that a limit was meant
    assigns: frozenset[str] | None = None  # the attributes that a call sets on its object; None if it may be any

    def note(self, message: str) -> Note:
        return self.frame.scope.note(self.syntax, message)

    @property
    def reads(self) -> list[str]:
        return self.frame.reads(self.syntax) if isinstance(self.syntax, ast.expr) else []

    @property
    def called(self) -> str:
        return last_name(self.syntax)


@dataclass(eq=False)
class Graph:
    head: Node
    nodes: list[Node]
    site: ast.stmt | None = None  # the loop, before which counters have their starting values
    starts: dict[str, Values] = field(default_factory=dict)  # starting values that no assignment gives


def within(key: str, owner: str) -> bool:
    """Whether a key is the variable `owner` or a part of it."""
    return key == owner or (key.startswith(owner) and key[len(owner)] == ".")


@lru_cache(maxsize=4096)
def prefixes(key: str) -> tuple[str, ...]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    return tuple(accumulate(key.split("."), "{}.{}".format))


def plain(key: str) -> str:
    """A key as the code spells it."""
    return key.partition(":")[2] or key
