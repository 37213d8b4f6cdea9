"""Reasons not to call a cycle a runaway although no limit was proved: an error needs evidence."""

from __future__ import annotations

import ast

from loopfuse.analyse.flow.graph import Label, Node, plain, prefixes
from loopfuse.analyse.flow.regions import Region
from loopfuse.analyse.flow.termination import Keep, Termination
from loopfuse.analyse.reach import Link
from loopfuse.analyse.syntax import arguments, last_name, source, spelling, words
from loopfuse.analyse.values import number
from loopfuse.catalog import vocabulary

_MOST_DOUBTS = 8
_NEAR = 4
_SHORT_SLEEP = 10
_ORDERED = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def possible_limit(analysis: Termination, keep: Keep) -> tuple[Node, bool] | None:
    """A test that could not be followed but could end the cycle, and whether it asks for outside work."""
    regions = analysis.whole.cycles(keep)
    nodes = list(dict.fromkeys(node for region in regions for node in region.nodes))
    opaque = {gauge.test for gauge in analysis.gauges if gauge.trend.is_opaque}
    heading = {gauge.test: gauge.within for gauge in analysis.gauges if gauge.trend.by_clock}
    understood = {gauge.test for gauge in analysis.gauges} - opaque
    suspects = {node: False for node in nodes if node not in understood and _may_limit(analysis, node, node in opaque)}
    suspects.update({node: True for node in nodes if _takes_work(analysis, node)})
    if not suspects:
        return None
    staying: dict[Node, set[Label]] = {node: set() for node in suspects}
    for each in regions:
        for node, labels in each.labels().items():
            staying.get(node, set()).update(labels)
    staying = {n: labels for n, labels in staying.items() if n.kind != "iterate" or suspects[n] or len(labels) > 1}
    suspects = {node: suspects[node] for node in staying}
    # Those that plainly lead out are closed together; any other, one way at a time.
    closed = {(node, label) for node, labels in staying.items() if len(labels) == 1 for label in labels}

    def remaining(cut: set[tuple[Node, Label]]) -> Region | None:
        return analysis.runaway(lambda node, label: keep(node, label) and (node, label) not in cut, among)

    among = regions[0] if len(regions) == 1 else None
    region = remaining(closed)
    if region is None:
        first = next(node for node in suspects if len(staying[node]) == 1)
        return first, suspects[first]
    ways = {(node, label) for node in suspects for label in staying[node] - {"unlikely"}} - closed
    ways -= {(node, "true") for node in suspects if node.kind == "iterate" and not suspects[node]}
    ways -= {(node, label) for node, label in ways if heading.get(node, label) != label and not suspects[node]}
    for _ in range(_MOST_DOUBTS):
        # Only an edge that every runaway takes can be the limit, so each one found rules most of them out.
        trip = [step for step in region.round_trip([lambda node: node.kind == "request"]) if step in ways]
        if not trip:
            break
        ways = set(trip[1:])
        if (region := remaining(closed | {trip[0]})) is None:
            return trip[0][0], suspects[trip[0][0]]
    return None


def _named(node: ast.AST) -> frozenset[str]:
    return words(source(node, 300))


def _may_limit(analysis: Termination, node: Node, is_opaque: bool) -> bool:
    syntax = node.syntax
    if node.kind == "iterate":
        # Whether a counter inside an inner `for` moves depends on whether that is ever empty.
        return bool(analysis.used) and not isinstance(syntax, ast.Call)
    if node.kind == "call":
        named = words(spelling(syntax))
        checks = named & {"check", "enforce", "consume", "charge", "spend", "tick", "raise"}
        return bool(
            checks
            and named & (vocabulary.LIMIT | vocabulary.EXHAUSTED)
            and not named & {"rate", *vocabulary.ONE_REQUEST}
        )
    if node.kind != "test" or analysis.states.decided(node) is not None:
        return False
    assert isinstance(syntax, ast.expr)
    if isinstance(syntax, ast.Compare) and last_name(syntax.left) == "len":
        size = getattr(syntax.comparators[0], "value", None)
        if size == 0:
            is_assertion = any(isinstance(target.syntax, ast.Assert) for target, _ in node.edges)
            return node.frame.depth == 0 and not is_assertion and _is_walked(analysis, node)
        if size in (1, 2) and isinstance(syntax.ops[0], ast.Eq):
            return node.frame.depth == 0  # a test for the first pass
    if isinstance(syntax, ast.Compare) and isinstance(syntax.ops[0], _ORDERED):
        return _is_obscure_count(analysis, node, is_opaque)
    if node.frame.depth == 0 and ((is_opaque and _is_walked(analysis, node)) or _consults_visited(analysis, node)):
        return True
    if (
        isinstance(syntax, ast.Compare)
        or syntax in node.frame.results
        or node.frame.key(syntax) in analysis.states.written
    ):
        return False
    named = words(spelling(syntax))
    is_question = (
        isinstance(syntax, ast.Call) and named & vocabulary.LIMIT and last_name(syntax) not in ("get", "getattr")
    )
    return bool(
        (named & vocabulary.EXHAUSTED or is_question) and not named & {"rate", "error", *vocabulary.ONE_REQUEST}
    )


def _is_obscure_count(analysis: Termination, node: Node, is_opaque: bool) -> bool:
    syntax, frame = node.syntax, node.frame
    assert isinstance(syntax, ast.Compare)
    sides = [syntax.left, syntax.comparators[0]]
    values = [frame.reader.value(side) for side in sides]
    for side, each in zip(sides, values, strict=True):
        is_setting = _named(side) & vocabulary.LIMIT and analysis.states.written.isdisjoint(frame.reads(side))
        if is_setting and any(value.constant is None or (value.is_number and value.constant <= 0) for value in each):
            return False  # whatever it counts, its limit is switched off
    named = _named(syntax) - {"len"}
    if named & vocabulary.ONE_REQUEST and not named & vocabulary.COUNTER:
        return is_opaque and frame.depth == 0
    if is_opaque and frame.depth == 0:
        return True
    # A count that lives on an object, or behind a call, may be moved by code that the graph does not show.
    hidden = [
        side
        for side, each in zip(sides, values, strict=True)
        if number(each) is None and not _named(side) & (vocabulary.LIMIT - {"budget"})
        if any("." in plain(key) or "()" in key for key in frame.reads(side))
        or (isinstance(side, ast.Call) and last_name(side) != "len")
    ]
    counts = vocabulary.COUNTER | vocabulary.MONEY | {"total", "used", "budget"}
    return bool(hidden and named & (counts if frame.depth else counts | vocabulary.LIMIT))


def _is_walked(analysis: Termination, node: Node) -> bool:
    """Whether a tested variable is a collection being worked through, or a pointer that follows links."""
    assert isinstance(node.syntax, ast.expr)
    if analysis.taint.decides(node):
        return False
    for key in (prefix for read in node.frame.reads(node.syntax) for prefix in prefixes(read)):
        for write in analysis.measures.writes.get(key, ()):
            reads = write.frame.reads(write.value) if write.value else []
            if write.change == "shrink" or any(key in prefixes(read) for read in reads):
                return True
    return False


def _consults_visited(analysis: Termination, node: Node) -> bool:
    """Whether a test depends on a set of what has been tried, which grows, and not on the model's answer."""
    assert isinstance(node.syntax, ast.expr)
    keys = [] if analysis.taint.decides(node) else node.frame.reads(node.syntax)
    for key in keys:
        writes = analysis.measures.writes.get(key, [])
        grows = {
            each
            for each in writes
            if each.change == "grow" and (each.called == "add" or words(key) & vocabulary.VISITED)
        }
        if grows and not _goes_round_without(analysis, grows):
            return True
        for write in writes:
            keys += [read for read in (write.frame.reads(write.value) if write.value else ()) if read not in keys]
    return False


def _goes_round_without(analysis: Termination, nodes: set[Node]) -> bool:
    return bool(analysis.whole.cycles(lambda node, label: node not in nodes and label != "unlikely"))


def withdraws_tools(analysis: Termination) -> Node | None:
    """A request or assignment by which a count takes the tools away, which the provider then enforces."""
    for gauge in analysis.gauges:
        beyond = next(target for target, label in gauge.test.edges if label != gauge.within)
        name = plain(beyond.key).rpartition(".")[2] if beyond.kind == "write" else ""
        if gauge.trend.progress and not gauge.trend.setbacks and words(name) & {"tools", "choice", "functions"}:
            return gauge.test
    for node in analysis.whole.having("request"):
        for given in getattr(node.syntax, "keywords", ()):
            if given.arg in vocabulary.TOOL_ARGUMENTS and isinstance(given.value, ast.IfExp):
                trends = map(analysis.measures.of, node.frame.reads(given.value.test))
                if any(trend.progress and not trend.setbacks for trend in trends):
                    return node
    return None


def _takes_work(analysis: Termination, node: Node) -> bool:
    """Whether a node asks if there is more work from outside: the next row, page, message or frame."""
    syntax = node.syntax
    if node.frame.depth > 1 or not isinstance(syntax, ast.expr):
        return False
    if node.kind == "call":
        return _takes_next(node) and not analysis.taint.decides(node)
    if node.kind not in ("test", "iterate") or analysis.taint.decides(node):
        return False
    if isinstance(syntax, ast.Compare) and not isinstance(syntax.comparators[0], ast.Constant):
        return False
    sources = [spelling(part) for part in ast.walk(syntax) if isinstance(part, ast.Call)]
    for key in node.frame.reads(syntax):
        for write in (w for prefix in prefixes(key) for w in analysis.measures.writes.get(prefix, ())):
            if write.value and not isinstance(write.value, ast.Constant) and write.change in ("set", "other"):
                sources += [
                    plain(key),
                    *(last_name(part) for part in ast.walk(write.value) if isinstance(part, ast.Call)),
                ]
    named = words(" ".join(sources))
    return bool(named & vocabulary.FETCH) and not named & vocabulary.STOP_FLAG


def _fetches_work(analysis: Termination, node: Node) -> bool:
    if node.frame.depth > 1 or not isinstance(node.syntax, ast.Call) or analysis.taint.decides(node):
        return False
    named = words(node.called)
    return bool(named & (vocabulary.FETCH | {"get", "wait"}) and named & vocabulary.WORK)


def _takes_next(node: Node) -> bool:
    """Whether a call is `next` on an iterator that can run out."""
    match node.syntax:
        case ast.Call(func=ast.Name(id="next" | "anext"), args=[ast.Name(id=name)]):
            bindings = node.frame.reader.inference.codebase.lookup(name, node.frame.scope)
            return not any(last_name(each.value) in ("cycle", "count", "repeat") for each in bindings if each.value)
    return False


def service_pace(analysis: Termination, region: Region, has_limit: bool) -> tuple[Node, str] | None:
    """What paces a loop that is meant to run on: one that neither the model nor a success can end."""
    loops = [each for each in analysis.whole.cycles() if each.edges.keys() & region.edges.keys()]
    if has_limit and not loops[0].having("wait"):
        return None
    whole = loops[0]
    finishing = _can_finish(analysis, whole)
    exits = [node for node, _, target in whole.exits() if target in finishing]
    taint = analysis.taint
    if any(node.kind == "request" or (node.kind != "wait" and taint.decides(node)) for node in exits):
        return None
    if waits := whole.having("wait"):
        # The model keeps it going if its answer is what chooses between waiting and going on at once.
        choices = [node for node, _, target in region.exits() if target in whole.edges and node.kind != "wait"]
        if any(
            node.kind == "request" or (node.kind in ("test", "iterate") and taint.decides(node)) for node in choices
        ):
            return None
        return waits[0], f"It serves {waits[0].label}, and nothing that the model says keeps it going."
    fetches = [node for node in region.having("call", "join") if _fetches_work(analysis, node)]
    if fetches and not region.cycles(lambda node, _: node not in fetches):
        return fetches[0], f"Each pass needs new work from `{source(fetches[0].syntax, 50)}`."
    if any(node.kind in ("test", "iterate") and not _named(node.syntax) & vocabulary.STOP_FLAG for node in exits):
        return None
    sleeps = region.having("sleep")
    if sleeps and not region.cycles(lambda node, label: node.kind != "sleep" and label not in ("raise", "unlikely")):
        succeeds = whole.cycles(lambda _, label: label not in ("raise", "unlikely"))
        is_an_agent = _feeds_itself(analysis, region) or any(
            analysis.switched_off(g, by_guard=True) for g in analysis.gauges if g.trend.progress
        )
        if succeeds and not (is_an_agent and all(map(_is_short, sleeps))):
            return sleeps[0], "It runs on a schedule, and nothing that the model says keeps it going."
    yields = [node for node in region.having("yield") if node.frame.depth == 0]
    if yields and not _feeds_itself(analysis, region):
        return yields[0], "It is an endless generator, which makes an item only when its consumer asks."
    return None


def is_distant_service(analysis: Termination, region: Region, way: list[Link]) -> bool:
    """Whether nothing ends a loop but a stop flag, and the model is so far off that work may be awaited on the way."""
    is_distant = len(way) > _NEAR or any(link.handed for link in way[1:])
    whole = next(each for each in analysis.whole.cycles() if each.edges.keys() & region.edges.keys())
    finishing = _can_finish(analysis, whole)
    exits = [node for node, _, target in whole.exits() if target in finishing]
    is_service = all(node.kind == "test" and _named(node.syntax) & vocabulary.STOP_FLAG for node in exits)
    return (
        is_distant
        and is_service
        and not any(map(analysis.taint.decides, exits))
        and not _feeds_itself(analysis, region)
    )


def _can_finish(analysis: Termination, region: Region) -> set[int]:
    """The states outside a region that lead to an ordinary end or to rest, not to an exception."""
    states = analysis.states
    before: dict[int, list[int]] = {}
    for state, edges in enumerate(states.edges):
        for target, _ in edges if state not in region.edges else ():
            before.setdefault(target, []).append(state)
    pending = [
        state for state, node in enumerate(states.nodes) if node.kind in ("done", "wait") and state not in region.edges
    ]
    found = set(pending)
    while pending:
        fresh = set(before.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def _feeds_itself(analysis: Termination, region: Region) -> bool:
    """Whether the model is sent what it said before."""
    for node in region.having("request"):
        given = arguments(node.syntax) if isinstance(node.syntax, ast.Call) else []
        grown = {key for each in given for key in node.frame.reads(each) if analysis.taint.holds(key)}
        if any(
            write.change != "set" or write.frame.depth == 0
            for key in grown
            for write in analysis.measures.writes.get(key, ())
        ):
            return True
    return False


def _is_short(sleep: Node) -> bool:
    given = getattr(sleep.syntax, "args", None)
    seconds = number(sleep.frame.reader.value(given[0])) if given else None
    return seconds is not None and seconds < _SHORT_SLEEP
