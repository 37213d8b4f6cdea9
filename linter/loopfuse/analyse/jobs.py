"""The provider's job that a poll waits for, and the call that cancels it."""

import ast
from copy import deepcopy
from typing import cast

from loopfuse.analyse.arguments import Caller, deferred
from loopfuse.analyse.limits import can_be_read_before
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import arguments, last_name, walk
from loopfuse.analyse.tools import Tools
from loopfuse.model.cycles import Job


def job_of(tools: Tools, links: list[Link], loop: ast.stmt) -> Job | None:
    for link in filter(tools.reach.only_polls, links):
        request = tools.reach.way_down(link)[-1].request
        if request and request.job:
            return Job(request.job.kind, request.job.window, _cancel(tools, link, loop))
    return None


def _cancel(tools: Tools, link: Link, loop: ast.stmt) -> str | None:
    *helpers, poll = tools.reach.way_down(link)
    call, job = poll.call, poll.request and poll.request.job
    if poll.request and (inner := deferred(call)):
        call = inner
    if not job or not job.cancel or not isinstance(call.func, ast.Attribute):
        return None
    method = f"async_{job.cancel}" if last_name(call.func).startswith("async_") else job.cancel
    identifying = [
        given for given in call.keywords if given.arg not in ("include", "stream", "starting_after", "config")
    ]
    cancel: ast.Call | None = ast.Call(ast.Attribute(call.func.value, method), call.args, identifying)
    callee = poll.scope
    for helper in reversed(helpers):
        cancel, callee = cancel and _in_caller(tools, cancel, callee, helper), helper.scope
    if not cancel or not all(can_be_read_before(part, loop, link.scope) for part in (cancel.func, *arguments(cancel))):
        return None
    return ast.unparse(cancel)


def _in_caller(tools: Tools, call: ast.Call, helper: Scope, link: Link) -> ast.Call | None:
    """A helper's call, spelt with the names of the function that calls the helper."""
    called = [each for each in tools.inference.callees(link.call, link.scope).functions if each.scope is helper]
    if not called:
        return None
    caller = Caller(link.call, link.scope, called[0].bound)
    spelt: dict[str, ast.expr] = {}
    for name in {part.id for part in walk(call) if isinstance(part, ast.Name)}:
        bindings = tools.codebase.lookup(name, helper)
        if name == helper.receiver and caller.bound and isinstance(link.call.func, ast.Attribute):
            spelt[name] = link.call.func.value
        elif [each.how for each in bindings] == ["parameter"] and (given := caller.argument(helper, name)):
            spelt[name] = given
        elif bindings != tools.codebase.lookup(name, link.scope):
            return None
    return cast(ast.Call, _Respelling(spelt).visit(deepcopy(call)))


class _Respelling(ast.NodeTransformer):
    def __init__(self, names: dict[str, ast.expr]) -> None:
        self.names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.names.get(node.id, node)
