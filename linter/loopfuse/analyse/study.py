"""Divides the analysis of a group into conclusions, each of which gets tools of its own."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial

from loopfuse.analyse.codebase import Codebase
from loopfuse.analyse.routes import Routes
from loopfuse.analyse.scopes import Address, Scope
from loopfuse.analyse.tools import Tools
from loopfuse.index import Summary
from loopfuse.index.ledger import Errand, Ledger
from loopfuse.model.cycles import Cycle
from loopfuse.model.settings import Settings


class Study:
    def __init__(
        self, summaries: Sequence[Summary], settings: Settings, pinned: Callable[[str], dict[str, str]], ledger: Ledger
    ) -> None:
        self._settings, self._pinned, self.ledger = settings, pinned, ledger
        self.codebase = Codebase(summaries, ledger)
        self.routes = ledger.tables["routes"] = Routes(self.codebase, settings)

    def tools(self) -> Tools:
        return Tools(self.codebase, self._settings, self._pinned)

    def conclude[T](self, key: Hashable, work_out: Callable[[Tools], T]) -> T:
        ledger = self.ledger
        return ledger.by_number(ledger.conclude(key, lambda: ledger.by_identity(work_out(self.tools()))))

    def errand[T](self, key: Hashable, work_out: Callable[[Tools], T], path: str = "") -> Errand[T]:
        return path, partial(self.conclude, key, work_out)

    def of_scope[T](self, work_out: Callable[[Tools, Scope], T], scope: Address) -> Errand[T]:
        key = work_out.__name__, scope
        return self.errand(key, lambda tools: work_out(tools, self.codebase.scope(scope)), scope[0])

    def cycles(self, errands: Iterable[Errand[list[Cycle]]]) -> list[Cycle]:
        return [cycle for _, work in errands for cycle in work()]

    def publish(self, table: str, cycles: Iterable[Cycle]) -> None:
        """Let later conclusions see these through `Tools.cycles_in`."""
        by_scope: dict[tuple[str, str], list[Cycle]] = {}
        for cycle in cycles:
            by_scope.setdefault((cycle.place.path, cycle.scope), []).append(self.ledger.by_identity(cycle))
        self.ledger.tables[table] = by_scope
