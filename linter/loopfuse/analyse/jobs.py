"""The provider's job that a poll waits for, and the call that cancels it."""

import ast

from loopfuse.analyse.limits import can_be_read_before
from loopfuse.analyse.reach import Link
from loopfuse.analyse.syntax import arguments, last_name
from loopfuse.analyse.tools import Tools
from loopfuse.model.cycles import Job


def job_of(tools: Tools, links: list[Link], loop: ast.stmt) -> Job | None:
    for link in filter(tools.reach.only_polls, links):
        request = tools.reach.way_down(link)[-1].request
        if request and request.job:
            return Job(request.job.kind, request.job.window, _cancel(link, loop) if link.request else None)
    return None


def _cancel(link: Link, loop: ast.stmt) -> str | None:
    call, job = link.call, link.request and link.request.job
    if not job or not job.cancel or not isinstance(call.func, ast.Attribute):
        return None
    if not all(can_be_read_before(part, loop, link.scope) for part in (call.func.value, *arguments(call))):
        return None
    method = f"async_{job.cancel}" if last_name(call.func).startswith("async_") else job.cancel
    identifying = [
        given for given in call.keywords if given.arg not in ("include", "stream", "starting_after", "config")
    ]
    return ast.unparse(ast.Call(ast.Attribute(call.func.value, method), call.args, identifying))
