"""Verdicts on the SDKs' own helpers that wait for a job."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from loopfuse.analyse.frameworks.fixes import set_keyword
from loopfuse.analyse.frameworks.sites import Sites, is_pinned_below
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import keyword, last_name, spelling, variable
from loopfuse.catalog.frameworks import Knob
from loopfuse.catalog.frameworks_polls import POLL_HELPERS, PollHelper
from loopfuse.model.cycles import Cycle, Job
from loopfuse.model.edits import FUSE


def poll_cycles(sites: Sites) -> Iterator[Cycle]:
    inference = sites.tools.inference
    for helper in POLL_HELPERS:
        if helper.packages and not sites.imports(helper.packages):
            continue
        for method in helper.methods.split():
            ending = rf"{helper.owner}\.{method}$"
            # The plainest names are looked for only beside the word that goes before them.
            modules = sites.tools.codebase.containing(
                helper.packages or re.findall(r"(?<!\\)\w{2,}", helper.owner[2:])[-1]
            )
            for call, scope in (use for module in modules for use in inference.codebase.uses(method, module)):
                paths = inference.paths(call.func, scope)
                names = [path for path in paths if path.startswith(helper.packages)]
                if any(re.search(ending, name) for name in names + [spelling(call.func)] * (not helper.packages)):
                    yield _judged(sites, helper, Expr(call, scope))


def _judged(sites: Sites, helper: PollHelper, written: Expr) -> Cycle:
    call, scope = written
    assert isinstance(call, ast.Call)
    place, enclosing = scope.place(call), sites.tools.enclosing
    job = Job(helper.kind, helper.window, _cancel(helper, call))
    blank = Cycle(place, "call", scope.qualified_name, "unknown", "", repeats="poll", job=job, library=helper.library)
    blank = replace(blank, runs=(place,))
    reading = sites.options.read(written, Knob("run", helper.deadline, unit="seconds")) if helper.deadline else None
    if reading and reading.state in ("on", "hidden"):
        cycle = replace(blank, reason=reading.sentence(), evidence=reading.notes(), limit=reading.limit())
        return replace(cycle, verdict="bounded") if reading.state == "on" else cycle
    if cut := enclosing.guarded(call, scope, blank) or enclosing.timed(call, scope, blank):
        return cut
    reason = f"`{last_name(call)}` polls until the {helper.kind} is over, with no deadline."
    if keyword(call, "timeout") and helper.library == "openai":
        reason = reason.removesuffix(".") + ": its `timeout` is for each request."
    cycle = replace(blank, verdict="unbounded", fault="poll", reason=reason)
    is_known = helper.since and not is_pinned_below(sites.tools, place.path, *helper.since.split())
    if is_known and reading and not reading.written:
        return replace(cycle, native_fix=(set_keyword(written, helper.deadline, str(int(2 * helper.window))),))
    return cycle


def _cancel(helper: PollHelper, call: ast.Call) -> str | None:
    owner = getattr(call.func, "value", None)
    parent = keyword(call, helper.cancel_with) if helper.cancel_with else None
    if not owner or not parent or not variable(owner) or not variable(parent):
        return None
    return f"{ast.unparse(owner)}.cancel({FUSE}.job, {helper.cancel_with}={ast.unparse(parent)})"
