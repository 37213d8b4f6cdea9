"""The edits that set a framework's own limit."""

import ast
from math import ceil

from loopfuse.analyse.frameworks.ceilings import Ceiling
from loopfuse.analyse.frameworks.options import Reading
from loopfuse.analyse.frameworks.outcomes import Outcome
from loopfuse.analyse.frameworks.sites import Site, Sites
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import contains, keyword, last_name, walk
from loopfuse.analyse.values import ENDLESS
from loopfuse.catalog.frameworks import USELESS
from loopfuse.model.edits import GUARD, AddItem, AppendCall, Edit, Insert, Replace, SetKeyword, imported


def set_keyword(call: Expr, name: str, code: str) -> SetKeyword:
    node, scope = call
    return SetKeyword(scope.place(node), name, code, last_name(node) if isinstance(node, ast.Call) else "")


def corrected(reading: Reading, amount: int) -> Edit | None:
    """Give a real value to a limit that is written but switched off, and keep any real one that a caller passes."""
    if not reading.written or not reading.value:
        return None
    node, scope = reading.written
    constant, origin = reading.value.constant, reading.value.origin
    if not any(isinstance(part, ast.Name) and part.id not in ("sys", "math", "float", "int") for part in walk(node)):
        return Replace(scope.place(node), ast.unparse(node), str(amount))
    is_high = reading.value.is_number and 0 < constant < float("inf")
    if origin and (is_high or (origin.scope is scope and contains(node, origin.node))):
        for part in walk(origin.node):
            if isinstance(part, ast.Constant) and str(part.value) == str(constant):
                code = f'"{amount}"' if isinstance(part.value, str) else str(amount)
                return Replace(origin.scope.place(part), ast.unparse(part), code)
    if is_high and constant < ENDLESS:
        is_plain = origin and not any(isinstance(part, ast.Name) for part in walk(origin.node))
        return (
            Replace(origin.scope.place(origin.node), ast.unparse(origin.node), str(amount))
            if origin and is_plain
            else None
        )
    return Replace(scope.place(node), ast.unparse(node), f"{GUARD}.limit({ast.unparse(node)}, {amount})")


def native_fix(sites: Sites, site: Site, outcome: Outcome, ceilings: list[Ceiling]) -> tuple[Edit, ...]:
    """Edits for every run that has no limit, or none if one of them must be guarded."""
    limits = sites.tools.settings.limits
    if not site.framework.limit or site.framework.structure == "subagents":
        return ()
    steps = ceil(limits.steps * outcome.steps_per_call) + outcome.other_steps
    if site.framework.fix == "chain":
        steps = ceil(steps / 10) * 10  # never 25, which langchain-core takes for no limit given
    steps = int(min(max(steps, *(ceiling.intended for ceiling in ceilings)), USELESS - 1))
    edits: list[Edit] = []
    for ceiling in ceilings:
        if reading := ceiling.reading:
            edit = corrected(reading, limits.seconds if reading.knob.unit == "seconds" else steps)
            found = [edit] if edit else []
        else:
            found = _added(sites, site, ceiling, steps)
        if not found:
            return ()
        edits += found
    node, cap = site.call.node, site.framework.usd_option
    if cap and site.framework.fix == "keyword" and isinstance(node, ast.Call) and not keyword(node, cap):
        edits.append(set_keyword(site.call, cap, sites.tools.settings.usd_for_a_run))
    return tuple(dict.fromkeys(edits))


def _added(sites: Sites, site: Site, ceiling: Ceiling, steps: int) -> list[Edit]:
    framework = site.framework
    knob = framework.limit[-1]
    holder, _, name = knob.path.rpartition(".")
    call = site.call if knob.on != "run" else ceiling.run.call if ceiling.run else None
    if call is None:
        return []
    node, scope = call
    assert isinstance(node, ast.Call)
    finished = [use.call for use in sites.calls_on(site, framework.finish)] if framework.finish else site.made
    match framework.fix:
        case "keyword":
            return [set_keyword(call, name, str(steps))]
        case "item" if not _is_deferred(call):
            return [AddItem(scope.place(node), holder, str(steps), name, last_name(node))]
        case "chain":
            return [AppendCall(at.place(end), f"with_config({name}={steps})", last_name(end)) for end, at in finished]
        case "statement":
            owners = [(getattr(getattr(end, "func", end), "value", end), end, at) for end, at in finished]
            if all(isinstance(owner, (ast.Name, ast.Attribute)) for owner, _, _ in owners):
                return [
                    Insert(at.place(end), "before", f"{ast.unparse(o)}.{knob.on}({steps})") for o, end, at in owners
                ]
        case "options":
            made = [each for each in sites.options.given(call, knob.path).holders if isinstance(each.node, ast.Call)]
            if made or keyword(node, holder):
                return [set_keyword(each, name, str(steps)) for each in made]
            package = sites.tools.inference.paths(node.func, scope)[0].partition(".")[0]
            options = "ClaudeCodeOptions" if package == "claude_code_sdk" else "ClaudeAgentOptions"
            cap = f", {framework.usd_option}={sites.tools.settings.usd_for_a_run}" if framework.usd_option else ""
            return [set_keyword(call, holder, f"{imported(package, options)}({name}={steps}{cap})")]
    return []


def _is_deferred(call: Expr) -> bool:
    """Whether a call is one that an executor makes, which is not written out."""
    return call.node not in call.scope.contents.calls
