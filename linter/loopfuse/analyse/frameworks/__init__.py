"""Verdicts on the loops that libraries run for a project: agents, teams, graphs, retries and polls."""

from collections.abc import Iterator

from loopfuse.analyse.frameworks.polls import poll_cycles
from loopfuse.analyse.frameworks.retries import Retries
from loopfuse.analyse.frameworks.sites import Sites
from loopfuse.analyse.tools import Tools
from loopfuse.model.cycles import Cycle


def framework_cycles(tools: Tools) -> Iterator[Cycle]:
    sites = Sites(tools)
    if sites.all:
        from loopfuse.analyse.frameworks.runs import Runs

        yield from Runs(sites).cycles()
    yield from Retries(sites).cycles()
    yield from poll_cycles(sites)
