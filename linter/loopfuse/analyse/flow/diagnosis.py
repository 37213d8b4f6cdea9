"""Says why no limit holds: the way in which the search for one failed."""

import ast
import re
from dataclasses import replace

from loopfuse.analyse.flow.graph import Frame, Label, Node
from loopfuse.analyse.flow.measures import Gauge
from loopfuse.analyse.flow.regions import Region
from loopfuse.analyse.flow.states import is_limit_name
from loopfuse.analyse.flow.termination import Termination, unit
from loopfuse.analyse.limits import can_be_read_before, switched_off
from loopfuse.analyse.syntax import contains, source, words
from loopfuse.analyse.tracing import bindings_of
from loopfuse.analyse.values import Value, number
from loopfuse.catalog import vocabulary
from loopfuse.model.cycles import Cycle, Limit
from loopfuse.model.places import Note, Place

_LONGEST_PATH = 10
_WHY = {
    "agent": "Only the model can end it: nothing counts its steps, time, tokens or cost.",
    "retry": "It tries again until it succeeds: nothing counts the attempts or the time.",
    "poll": "It waits until the provider says that the job is over: there is no deadline.",
}


def can_stop(analysis: Termination, gauge: Gauge) -> bool:
    """Whether reaching the limit leads out of the cycle, or at least raises."""
    if gauge.limit and words(source(gauge.limit)) & {"min", "minimum"}:
        return False
    node = next(target for target, label in gauge.test.edges if label != gauge.within)
    for _ in range(40):
        if node.kind in ("done", "failed") or (isinstance(node.syntax, ast.Raise) and node.kind == "jump"):
            return True
        if node.kind == "test" and analysis.taint.decides(node) and len({target for target, _ in node.edges}) > 1:
            return (gauge.test, "true" if gauge.within == "false" else "false") in analysis.ways_out
        if node.kind in ("head", "request") or not node.edges:
            break
        node = node.edges[0][0]
    return (gauge.test, "true" if gauge.within == "false" else "false") in analysis.ways_out


def _outlives_helper(gauge: Gauge) -> bool:
    return all("." in key for key in gauge.trend.keys) and all(
        node.key in gauge.trend.keys for node in gauge.trend.setbacks
    )


def live_limits(analysis: Termination) -> list[Gauge]:
    """The limits that are switched on, whether or not they cover every way round."""
    return [
        gauge
        for gauge in analysis.gauges
        if gauge.test in analysis.whole.nodes
        and gauge.trend.direction
        and not gauge.trend.is_opaque
        and can_stop(analysis, gauge)
        and (gauge.test.frame.depth == 0 or not gauge.trend.setbacks or _outlives_helper(gauge))
        and not _is_inner_header(analysis, gauge)
        and not analysis.switched_off(gauge, by_guard=False)
    ]


def _is_inner_header(analysis: Termination, gauge: Gauge) -> bool:
    site = analysis.graph.site
    inner = [
        loop for loop in gauge.test.frame.scope.contents.loops if loop is not site and contains(loop, gauge.test.syntax)
    ]
    return bool(gauge.trend.setbacks) and any(
        not site or gauge.test.frame.depth or contains(site, loop) for loop in inner
    )


def describe(analysis: Termination, gauge: Gauge) -> Limit:
    frame, written = gauge.test.frame, gauge.limit
    values = analysis.limit(gauge)
    if gauge.heading < 0 and number(values) in (0, 1):
        written, values = gauge.measure, analysis.start(gauge)
    written = written or gauge.measure
    origin = next((value.origin for value in values if value.origin), None)
    return Limit(
        source(gauge.measure),
        ast.unparse(written),
        unit(gauge),
        number(values),
        origin.scope.place(origin.node) if origin else frame.scope.place(written),
        _is_in_scope(analysis, written, frame),
    )


def new_requests(analysis: Termination) -> tuple[Place, ...]:
    """The waits that bring new work, as against a person's approval of the work in hand.

    A helper that does nothing but wait stands for its wait.
    """
    branching = {
        frame for node in analysis.graph.nodes if node.kind in ("test", "request") for frame in node.frame.outward()
    }
    found = []
    for node in analysis.whole.having("wait"):
        syntax, frame = node.syntax, node.frame
        asks = " ".join([source(syntax, 200), *(each.scope.name for each in frame.outward() if each.depth)])
        tests = (each for each in analysis.graph.nodes if each.kind == "test" and each.frame is frame)
        is_only_tested = any(contains(each.syntax, syntax) and ":=" not in source(each.syntax, 300) for each in tests)
        while frame.caller and frame.call and frame not in branching:
            syntax, frame = frame.call, frame.caller
        if not is_only_tested and not re.search(r"y/n|yes/no|approv|confirm|allow|proceed|permi", asks, re.I):
            found.append(frame.scope.place(syntax))
    return tuple(dict.fromkeys(found))


def other_limits(analysis: Termination, limits: list[Gauge], main: Limit | None) -> tuple[Limit, ...]:
    """The further limits that the cycle tests, on or off, which a fix must not undercut."""
    found = [describe(analysis, gauge) for gauge in limits]
    for gauge in analysis.gauges:
        if gauge.trend.direction and not gauge.trend.setbacks and (off := analysis.switched_off(gauge, by_guard=True)):
            found += [_setting(analysis, gauge, off[0])] * is_limit_name(source(off[0]))
    return tuple({each.expression: each for each in found if not main or each.expression != main.expression}.values())


def _is_in_scope(analysis: Termination, written: ast.expr, frame: Frame) -> bool:
    """Whether a limit, which a helper may hold, means the same just before the cycle."""
    root, site = analysis.graph.head.frame, analysis.graph.site
    names = [part for part in ast.walk(written) if isinstance(part, ast.Name)]
    if any(frame.key(name) != root.key(name) for name in names):
        return False
    return can_be_read_before(written, site or root.scope.body[0], root.scope)


def work_left(analysis: Termination, limits: list[Gauge]) -> str | None:
    """Code for what remains to be done, if the loop's own test is a goal and not a cap on effort."""
    site = analysis.graph.site
    for gauge in limits if isinstance(site, ast.While) else ():
        test, named = gauge.test.syntax, words(source(gauge.test.syntax, 200))
        if gauge.test.frame.depth or not contains(getattr(site, "test", test), test) or unit(gauge) != "steps":
            continue
        if gauge.limit is None and any(node.change == "shrink" for node in gauge.trend.progress):
            return f"len({ast.unparse(gauge.measure)})" if gauge.within == "true" else None
        is_effort = named & (vocabulary.COUNTER - {"count", "remaining", "left"}) or named & vocabulary.LIMIT
        if isinstance(test, ast.Compare) and not is_effort and not gauge.trend.setbacks:
            sides = [test.left, test.comparators[0]]
            return ast.unparse(ast.BinOp(sides[gauge.trend.direction > 0], ast.Sub(), sides[gauge.trend.direction < 0]))
    return None


def movement(analysis: Termination, gauge: Gauge) -> str:
    limit = describe(analysis, gauge)
    shown = f" ({limit.value:g})" if limit.value is not None and limit.expression != f"{limit.value:g}" else ""
    if limit.expression == limit.measure or gauge.limit is None:
        return f"`{limit.measure}`{shown} runs down"
    return f"`{limit.measure}` moves toward `{limit.expression}`{shown}"


def proof_notes(analysis: Termination, gauge: Gauge) -> list[Note]:
    moves = [node.note(f"`{source(gauge.measure)}` moves") for node in list(gauge.trend.progress)[:2]]
    return [*moves, gauge.test.note("the limit is tested"), Note(describe(analysis, gauge).set_at, "the limit is set")]


def unbounded(analysis: Termination, region: Region, limits: list[Gauge], blank: Cycle) -> Cycle:
    for gauge in sorted(analysis.gauges, key=lambda each: (unit(each) != "steps", each.test.frame.depth)):
        if (
            gauge.trend.direction
            and not gauge.trend.setbacks
            and (found := analysis.switched_off(gauge, by_guard=True))
        ):
            skipped = _is_passed_over(analysis, region, gauge, found[0]) or analysis.switched_off(gauge, by_guard=False)
            if skipped and (
                is_limit_name(source(found[0])) or (can_stop(analysis, gauge) and _is_setting(found[0], gauge))
            ):
                return _sentinel(analysis, gauge, *found, blank)
    for gauge in sorted(limits, key=lambda each: (each.test not in region.nodes, each.test.frame.depth)):
        if leak := _leak(analysis, region, gauge, blank):
            return leak
    fault = "recursion" if blank.shape == "recursion" else blank.repeats
    reason = "It calls itself again with no count of the depth." if fault == "recursion" else _WHY[blank.repeats]
    if limits:
        reason = (
            f"`{source(limits[0].test.syntax, 50)}` limits only some passes. "
            + _WHY[blank.repeats].partition(":")[0]
            + "."
        )
    return replace(blank, verdict="unbounded", fault=fault, reason=reason, evidence=escape(analysis, region, []))


def _is_passed_over(analysis: Termination, runaway: Region, gauge: Gauge, setting: ast.expr) -> bool:
    """Whether a runaway misses a test because of its setting, as against by some path that has no limit of its own."""
    if gauge.test in runaway.nodes:
        return False
    tested = {key for node in runaway.having("test") for key in node.reads}
    return gauge.test not in analysis.whole.nodes or not tested.isdisjoint(gauge.test.frame.reads(setting))


def _is_setting(setting: ast.expr, gauge: Gauge) -> bool:
    """Whether a value that is zero or None is one that somebody chooses, and not another count that starts there."""
    frame = gauge.test.frame
    bindings = bindings_of(frame.reader.inference, setting, frame.scope)
    return setting is gauge.measure or all(binding.how != "update" for binding in bindings)


def _setting(analysis: Termination, gauge: Gauge, setting: ast.expr) -> Limit:
    frame = gauge.test.frame
    in_scope = _is_in_scope(analysis, setting, frame)
    return Limit(source(gauge.measure), ast.unparse(setting), unit(gauge), None, frame.scope.place(setting), in_scope)


def _sentinel(analysis: Termination, gauge: Gauge, setting: ast.expr, value: Value, blank: Cycle) -> Cycle:
    effect = gauge.test.note(f"so `{source(gauge.test.syntax, 50)}` never stops it")
    return switched_off(blank, _setting(analysis, gauge, setting), value, effect)


def _leak(analysis: Termination, region: Region, gauge: Gauge, blank: Cycle) -> Cycle | None:
    measure, test = source(gauge.measure, 40), source(gauge.test.syntax, 50)
    resets = [node for node in gauge.trend.setbacks if node in region.nodes]
    moves = gauge.trend.by_clock or any(node in region.nodes for node in gauge.trend.progress)
    site = analysis.graph.site
    is_main = isinstance(site, ast.While) and gauge.test.frame.depth == 0 and contains(site.test, gauge.test.syntax)
    always_tested = is_main or not region.cycles(lambda node, _: node is not gauge.test)
    if gauge.limit is None and any(node.change in ("grow", "extend", "add") for node in resets):
        reason = f"`{measure}` is refilled as fast as it is worked through, so only the model can end it."
        return replace(
            blank, verdict="unbounded", fault=blank.repeats, reason=reason, evidence=escape(analysis, region, resets)
        )
    if not always_tested and blank.repeats == "agent" and (resets or not moves):
        return None  # it limits something else, such as errors in a row
    if resets:
        reason, through = f"`{measure}` is set back inside the cycle, so `{test}` need never stop it.", resets
    elif not moves:
        reason, through = f"One way round does not move `{measure}`, so `{test}` need never stop it.", []
    elif gauge.trend.copies and region.cycles(lambda node, _: node not in gauge.trend.copies):
        reason, through = f"One way round does not bring `{measure}` up to date.", []
        region = region.cycles(lambda node, _: node not in gauge.trend.copies)[0]
    elif gauge.test not in region.nodes or not always_tested:
        reason, through = f"One way round does not test `{test}`.", []
        region = next(iter(region.cycles(lambda node, _: node is not gauge.test)), region)
    elif gauge.is_equality and analysis.jumps_over(gauge, region):
        reason, through = (
            f"`{measure}` can jump over its limit, which `{test}` only tests for equality.",
            list(gauge.trend.progress),
        )
    else:
        return swallowed(analysis, region, gauge, blank)
    evidence = (gauge.test.note("the limit"), *escape(analysis, region, through))
    return replace(
        blank, verdict="unbounded", fault="leaky", reason=reason, evidence=evidence, limit=describe(analysis, gauge)
    )


def swallowed(analysis: Termination, region: Region, gauge: Gauge, blank: Cycle) -> Cycle:
    reason = f"Reaching the limit in `{source(gauge.test.syntax, 50)}` does not end the cycle: it is caught or ignored."
    evidence = escape(analysis, region, [gauge.test])
    return replace(
        blank, verdict="unbounded", fault="leaky", reason=reason, evidence=evidence, limit=describe(analysis, gauge)
    )


def escape(analysis: Termination, region: Region, through: list[Node]) -> tuple[Note, ...]:
    """One way round that no limit covers, line by line."""
    wanted = [lambda node: node.kind == "request"] if region.having("request") else []
    if inside := [node for node in through if node in region.nodes]:
        wanted.append(inside.__contains__)
    notes: dict[tuple[str, int], Note] = {}
    trip = region.round_trip(wanted)
    for node, label in trip:
        if message := _step(analysis, node, label, node in through):
            note = node.note(message)
            notes.setdefault(note.place[:2], note)
    found = list(notes.values())
    return tuple(found if len(found) <= _LONGEST_PATH else found[: _LONGEST_PATH // 2] + found[-_LONGEST_PATH // 2 :])


def _step(analysis: Termination, node: Node, label: Label, matters: bool) -> str | None:
    if label in ("raise", "unlikely") and node.kind != "jump":
        return f"`{source(node.syntax, 40)}` fails" if node.kind != "request" else "the call fails"
    if matters and node.kind == "write":
        return f"`{node.frame.scope.module.line(node.note('').place.line).strip()[:60]}`"
    if node.frame.depth and not matters and not isinstance(node.syntax, ast.Raise):
        return None
    if node.kind == "jump":
        return node.label
    if node.kind == "test" and (
        matters or (node, "false" if label == "true" else "true") in analysis.ways_out or analysis.taint.decides(node)
    ):
        return f"`{source(node.syntax, 50)}` is {label}"
    return None
