"""The parts of the analysis, for one conclusion: what they remember can depend on the order of the questions."""

import sys
from collections.abc import Callable

from loopfuse.analyse.codebase import Codebase
from loopfuse.analyse.defaults import Defaults
from loopfuse.analyse.effects import Effects
from loopfuse.analyse.enclosing import Enclosing
from loopfuse.analyse.flow.builder import TooLarge
from loopfuse.analyse.flow.callees import Callees
from loopfuse.analyse.flow.calls import CallBuilder
from loopfuse.analyse.flow.graph import Frame, Graph
from loopfuse.analyse.flow.raising import Raising
from loopfuse.analyse.flow.verdicts import Judge
from loopfuse.analyse.inference import Inference
from loopfuse.analyse.reach import Reach
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Scope
from loopfuse.model.cycles import Cycle
from loopfuse.model.settings import Settings

_CALLEE_DEPTHS = (4, 2, 1)
_MOST_CALLEE_NODES = 700


class Tools:
    def __init__(self, codebase: Codebase, settings: Settings, pinned: Callable[[str], dict[str, str]]) -> None:
        self.settings = settings
        self.pinned = pinned
        self.codebase = codebase
        self.inference = Inference(self.codebase)
        self.defaults = Defaults(self.inference)
        self.effects = Effects(self.inference, settings)
        self.enclosing = Enclosing(self.effects, self.defaults)
        self.reach = Reach(self.effects)
        self.raising = Raising(self.reach)
        self.callees = Callees(self.reach)

    def cycles_in(self, scope: Scope, table: str = "cycles") -> list[Cycle]:
        """Earlier conclusions' verdicts: all the `cycles` of a scope and its namesakes, or only the `loops`."""
        ledger = self.codebase.ledger
        return ledger.by_number(ledger.look_up(table, (scope.module.path, scope.qualified_name))) or []

    def judge(
        self,
        scope: Scope,
        draw: Callable[[CallBuilder, Frame], Graph],
        blank: Cycle,
        builder: type[CallBuilder] = CallBuilder,
        reader: Reader | None = None,
    ) -> tuple[Cycle, Judge]:
        """Judge a cycle by its own statements, and if they prove nothing, again with its callees drawn in."""

        def attempt(wanted: set[Scope], depth: int, most_nodes: int) -> tuple[CallBuilder, Judge]:
            root = Frame(reader or self.defaults.reader(scope))
            drawing = builder(self.callees, self.raising, root, wanted, depth, most_nodes)
            return drawing, Judge(draw(drawing, root), self.callees, blank)

        drawing, judge = attempt(set(), 0, sys.maxsize)
        if cycle := judge.settled():
            return cycle, judge
        wanted = self.callees.worth_drawing(drawing.met, drawing.nodes)
        for depth in _CALLEE_DEPTHS if wanted or drawing.has_properties else ():
            try:
                _, deeper = attempt(wanted, depth, len(drawing.nodes) + _MOST_CALLEE_NODES)
            except TooLarge:
                continue
            return deeper.verdict(), deeper
        return judge.verdict(), judge
