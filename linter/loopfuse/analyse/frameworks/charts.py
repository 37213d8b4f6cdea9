"""A framework's graph as plain data: its steps, and what decides which one comes next."""

import ast
from dataclasses import dataclass, field

from loopfuse.analyse.frameworks.origins import Origins
from loopfuse.analyse.objects import Class, Function, Namespace
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import last_name, walk
from loopfuse.analyse.tools import Tools

START, END = "__start__", "__end__"
Label = str | bool | int | None


@dataclass(eq=False)
class Router:
    """Something that names the next step."""

    written: Expr
    functions: list[Function] = field(default_factory=list)
    table: dict[Label, str] | None = None  # from what it returns to a step; None where it returns the step's name
    declared: list[Label] = field(default_factory=list)  # what its annotation says that it returns


@dataclass(eq=False)
class Step:
    name: str
    written: Expr
    own: Router  # the step's functions, which may name the next step themselves
    following: list[str] = field(default_factory=list)
    routers: list[Router] = field(default_factory=list)
    asks: bool = False  # whether it calls a model in a way that its functions do not show
    runs_tools: bool = False
    tools: list[Function] = field(default_factory=list)
    waits: bool = False


@dataclass
class Chart:
    steps: dict[str, Step] = field(default_factory=dict)
    start: str = ""
    forks: bool = False  # whether it starts at several steps
    entered: set[str] = field(default_factory=set)  # the steps that some edge is known to lead to
    reducers: set[str] = field(default_factory=set)  # the keys of the state to which an update is added
    is_list: bool = False  # whether the state is a list of messages, to which each step adds
    # Where each step returns an object whose class picks the next step, and whose fields are that step's state.
    by_class: bool = False


class Labels:
    """Reads the names of steps."""

    def __init__(self, tools: Tools, origins: Origins) -> None:
        self.tools, self.origins = tools, origins

    def constant(self, written: Expr) -> list[Label]:
        """The one label that an expression always is, if it is one."""
        node, scope = written
        if isinstance(node, ast.Constant):
            return [node.value] if isinstance(node.value, Label) else []
        if not isinstance(node, (ast.Name, ast.Attribute)):
            return []
        if last_name(node) in ("START", "END") and not self._is_member(written):
            return [f"__{last_name(node).lower()}__"]
        if isinstance(node, ast.Attribute) and node.attr in ("value", "name", "__name__"):
            owner = Expr(node.value, scope)
            if node.attr == "__name__" or self._is_member(owner):
                return self.constant(owner) if node.attr == "value" else [last_name(node.value)]
        is_local = isinstance(node, ast.Name) and scope.is_function and node.id in scope.contents.bindings
        if isinstance(node, ast.Attribute) and not self._is_fixed(node, scope):
            return []
        found = self.origins.of(node, scope)
        if len(found) > 1 or found[0].node is node or (is_local and found[0].scope is not scope):
            return []
        return self.constant(found[0]) or ([ast.unparse(node)] if self._is_member(written) else [])

    def _is_fixed(self, node: ast.Attribute, scope: Scope) -> bool:
        """Whether an attribute is a constant, and not a field of the state or of a reply."""
        owners = self.tools.inference.infer(node.value, scope)
        return last_name(node.value) == "self" or any(isinstance(owner, (Class, Namespace)) for owner in owners)

    def _is_member(self, written: Expr) -> bool:
        node, scope = written
        owners = self.tools.inference.infer(node.value, scope) if isinstance(node, ast.Attribute) else ()
        return any(isinstance(owner, Class) for owner in owners)

    def name(self, written: Expr) -> str:
        """A step's name. One that only run time knows is matched by its spelling."""
        found = self.origins.of(*written)
        spelt = found[0].node if len(found) == 1 and isinstance(found[0].node, ast.JoinedStr) else written.node
        return str(next(iter(self.constant(written)), ast.unparse(spelt)))

    def declared(self, functions: list[Function]) -> list[Label]:
        """The values of the `Literal` in some functions' return annotations."""
        found: list[Label] = []
        for function in functions:
            outer = function.scope.parent or function.scope
            annotation = getattr(function.scope.node, "returns", None)
            for alias, scope in self.origins.of(annotation, outer) if annotation else ():
                for part in walk(alias):
                    if isinstance(part, ast.Subscript) and last_name(part.value) == "Literal":
                        values = getattr(part.slice, "elts", [part.slice])
                        found += [label for value in values for label in self.constant(Expr(value, scope))]
        return found
