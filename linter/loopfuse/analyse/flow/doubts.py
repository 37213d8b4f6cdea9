"""Reasons not to call a cycle a runaway although no limit was proved: an error needs evidence."""

import ast
from typing import NamedTuple

from loopfuse.analyse.flow.graph import Label, Node, plain
from loopfuse.analyse.flow.measures import Gauge
from loopfuse.analyse.flow.regions import Region
from loopfuse.analyse.flow.suspects import Suspects
from loopfuse.analyse.flow.termination import Keep, Termination
from loopfuse.analyse.syntax import source, words
from loopfuse.catalog import vocabulary
from loopfuse.model.places import Note

_MOST_TRIALS = 8


class Doubt(NamedTuple):
    reason: str
    evidence: Note
    is_pacing: bool = False


def _may_end(node: Node, because: str) -> Doubt:
    return Doubt(f"`{source(node.syntax, 50)}` may end it, {because}.", node.note("may be a limit"))


def unfollowed_exit(analysis: Termination, keep: Keep, is_loop: bool) -> Doubt | None:
    """A node that could not be followed, and without one of whose edges there would be no runaway."""
    regions, suspects = analysis.whole.cycles(keep), Suspects(analysis)
    staying: dict[Node, set[Label]] = {}
    for region in regions:
        for node, labels in region.labels().items():
            staying.setdefault(node, set()).update(labels)
    fetches = {node for node in staying if is_loop and suspects.takes_work(node)}
    heading = {gauge.test: gauge.within for gauge in analysis.gauges if gauge.trend.by_clock}
    edges = [
        (node, label)
        for node, labels in staying.items()
        if node in fetches or suspects.may_limit(node)
        for label in sorted(labels)
        if node in fetches or (label == "false" if node.kind == "iterate" else heading.get(node, label) == label)
    ]
    # Those that plainly lead out are closed together; any other, one at a time.
    closed = [(node, label) for node, label in edges if node.kind in ("call", "write") or len(staying[node]) == 1]
    found = (
        _critical(analysis, keep, regions[0] if len(regions) == 1 else None, closed, set(edges) - set(closed))
        if edges
        else None
    )
    if found and found in fetches:
        return Doubt(f"Each pass needs new work from `{source(found.syntax, 50)}`.", found.note("it waits here"), True)
    return _may_end(found, "but how that value changes could not be followed") if found else None


def _critical(
    analysis: Termination,
    keep: Keep,
    among: Region | None,
    closed: list[tuple[Node, Label]],
    others: set[tuple[Node, Label]],
) -> Node | None:
    def runaway_without(cut: set[tuple[Node, Label]]) -> Region | None:
        return analysis.runaway(lambda node, label: keep(node, label) and (node, label) not in cut, among)

    region = runaway_without(set(closed))
    if region is None:
        return closed[0][0]
    refills = {n for gauge in analysis.gauges if gauge.limit is None for n in gauge.trend.setbacks if n.change != "set"}
    for _ in range(_MOST_TRIALS):
        through = [set(region.having("request")), refills.intersection(region.nodes)]
        # Only an edge that every runaway takes can be the limit, so each one found rules most of them out.
        trip = [step for step in region.round_trip(each.__contains__ for each in through if each) if step in others]
        if not trip:
            break
        others = set(trip[1:])
        if (region := runaway_without({*closed, trip[0]})) is None:
            return trip[0][0]
    return None


def withdrawn_tools(analysis: Termination) -> Doubt | None:
    """A count that takes the tools away, which the provider then enforces."""
    because = "if the provider gives no tool call once the tools are taken away"
    for gauge in analysis.gauges:
        beyond = next(target for target, label in gauge.test.edges if label != gauge.within)
        name = plain(beyond.key).rpartition(".")[2] if beyond.kind == "write" else ""
        if gauge.trend.progress and not gauge.trend.setbacks and words(name) & {"tools", "choice", "functions"}:
            return _may_end(gauge.test, because)
    for node in analysis.whole.having("request"):
        for given in getattr(node.syntax, "keywords", ()):
            if given.arg in vocabulary.TOOL_ARGUMENTS and isinstance(given.value, ast.IfExp):
                trends = map(analysis.measures.of, node.frame.reads(given.value.test))
                if any(trend.progress and not trend.setbacks for trend in trends):
                    return Doubt(f"`{source(given.value, 50)}` may end it, {because}.", node.note("may be a limit"))
    return None


def unsure_leak(limits: list[Gauge]) -> Doubt | None:
    """A limit that seems to leak, but whose count is kept too far away for a skipping path to be evidence."""
    for gauge in limits:
        if gauge.trend.setbacks:
            continue
        if gauge.test.frame.is_one_of_several:
            return _may_end(gauge.test, "depending on which class is in use")
        counted = list(gauge.trend.progress)
        if any(node.frame.depth > 1 or node.frame.is_one_of_several for node in counted):
            return _may_end(gauge.test, "but its count is kept several calls away")
    return None
