"""Verdicts on the loops that libraries run for a project: agents, teams, graphs, retries and polls."""

from collections.abc import Iterator

from loopfuse.analyse.frameworks.polls import poll_cycles
from loopfuse.analyse.frameworks.retries import Retries
from loopfuse.analyse.frameworks.sites import Sites
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.study import Study
from loopfuse.analyse.tools import Tools
from loopfuse.index.ledger import Errand
from loopfuse.model.cycles import Cycle
lazy from loopfuse.analyse.frameworks.runs import Runs


def framework_errands(study: Study) -> Iterator[Errand[list[Cycle]]]:
    yield study.errand("frameworks", _runs)
    homes = study.conclude("retriers", lambda tools: Retries(Sites(tools)).homes())
    for scope in dict.fromkeys([*study.routes.callees(), *homes]) if homes is not None else ():
        yield study.of_scope(_retries, scope)
    yield study.errand("polls", lambda tools: list(poll_cycles(Sites(tools))))


def _runs(tools: Tools) -> list[Cycle]:
    sites = Sites(tools)
    found: list[Cycle] = []
    if sites.all:
        found += Runs(sites).cycles()
    return [*found, *Retries(sites).with_retry()]


def _retries(tools: Tools, scope: Scope) -> list[Cycle]:
    return list(Retries(Sites(tools)).cycles(scope))
