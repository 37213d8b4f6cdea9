"""What else makes a pass costly: an image, a large thinking budget, or an effect on the outside world."""

import ast
import re
from collections.abc import Iterator

from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import arguments, contains, last_name, source, spelling, variables, walk, words
from loopfuse.analyse.tracing import assigned
from loopfuse.analyse.traits.sites import Site, links_below
from loopfuse.analyse.values import number
from loopfuse.catalog import python, spending
from loopfuse.model.places import Note

_HELPER_HOPS = 2
_MOST_HELPERS = 12
_IMAGE = re.compile(r"""image_url|input_image|["']image["'/]|_screenshot["']|inline_?[dD]ata|Image\w*\(""")


def _code(site: Site, hops: int) -> Iterator[tuple[ast.AST, Scope]]:
    """The loop, and the project's functions that it calls."""
    found: list[tuple[ast.AST, Scope, int]] = [(site.loop, site.scope, 0)]
    seen = {site.scope}
    for node, scope, depth in found:
        yield node, scope
        for call in scope.contents.calls if depth < hops else ():
            name = last_name(call.func)
            if contains(node, call) and site.tools.codebase.is_function(name) and name not in python.PLAIN_CALLS:
                for helper in site.tools.inference.callees(call, scope).functions[:2]:
                    if helper.scope not in seen and len(found) < _MOST_HELPERS:
                        seen.add(helper.scope)
                        found.append((helper.scope.node, helper.scope, depth + 1))


def image(site: Site) -> Note | None:
    """An image that each pass puts into a message. A wrapper that can carry one, if given it, does not count."""
    for node, scope in _code(site, _HELPER_HOPS):
        if not _IMAGE.search(scope.text):
            continue
        is_capture = node is site.loop or bool(words(scope.name) & {"screenshot", "screen", "capture", "frame"})
        optional = [part for part in walk(node) if isinstance(part, (ast.If, ast.IfExp)) and not is_capture]
        for part in walk(node):
            if _is_image(part) and not any(contains(each, part) for each in optional):
                return scope.note(part, "each pass sends an image")
    return None


def _is_image(node: ast.AST) -> bool:
    if isinstance(node, ast.Dict):
        values = {each.value for each in node.values if isinstance(each, ast.Constant)}
        keys = {each.value for each in node.keys if isinstance(each, ast.Constant)}
        return bool((values | keys) & spending.IMAGE_PARTS) or ("image" in values and "source" in keys)
    if not isinstance(node, ast.Call):
        return False
    kinds = [each.value for each in node.keywords if each.arg in ("mime_type", "media_type")]
    return last_name(node) in spending.IMAGE_CALLS or any(
        isinstance(kind, ast.Constant) and re.match(spending.IMAGE_TYPES, str(kind.value)) for kind in kinds
    )


def reasoning(site: Site) -> Note | None:
    tools = site.tools
    for link in links_below(tools, site.links):
        clients = tools.inference.infer(link.call.func, link.scope) if link.request else ()
        written = [(link.call, link.scope), *filter(None, (getattr(client, "made", None) for client in clients))]
        for given in link.call.keywords if link.request else ():
            if given.arg not in spending.HOLD_NO_THINKING:
                written += [
                    each for _, read in variables(given.value) for each in assigned(tools.inference, read, link.scope)
                ]
        for node, scope in written:
            for name, value in _settings(node):
                values = (
                    tools.defaults.of(value, scope)
                    if name in spending.THINKING_BUDGETS | spending.THINKING_EFFORTS
                    else ()
                )
                if name in spending.THINKING_BUDGETS and (tokens := number(values) or 0) >= spending.LARGE_THINKING:
                    return scope.note(value, f"each pass may think for {tokens:,.0f} tokens")
                if values and all(str(each.constant).lower() in spending.HIGH_EFFORT for each in values):
                    return scope.note(value, f"each pass thinks with `{values[0].constant}` effort")
    return None


def _settings(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    for part in walk(node):
        if isinstance(part, ast.keyword):
            yield part.arg or "", part.value
        elif isinstance(part, ast.Dict):
            pairs = zip(part.keys, part.values, strict=True)
            yield from ((str(key.value), value) for key, value in pairs if isinstance(key, ast.Constant))


def side_effect(site: Site) -> Note | None:
    """A call that acts on the outside world, with nothing in view that checks whether it has been made before."""
    tools = site.tools
    code = list(_code(site, _HELPER_HOPS))
    for node, scope in code:
        for call in scope.contents.calls:
            if contains(node, call) and re.match(spending.SIDE_EFFECT_METHODS, last_name(call.func)):
                does = None if tools.reach.link(call, scope) else _effect(site, call, scope)
                if does and not _is_checked(site.code if node is site.loop else f"{site.code}\n{scope.code}"):
                    return scope.note(call, f"`{source(call.func, 40)}` {does}, and can do so again on each pass")
    return None


def _effect(site: Site, call: ast.Call, scope: Scope) -> str | None:
    paths = site.tools.inference.paths(call.func, scope)
    does = next(
        (does for does, pattern in spending.SIDE_EFFECTS.items() if any(re.search(pattern, p) for p in paths)), None
    )
    asks = words(" ".join([scope.name, spelling(call.func), *map(source, arguments(call)[:1])]))
    return None if does == "posts" and asks & spending.ONLY_READS else does


def _is_checked(text: str) -> bool:
    code = re.sub(r"([\"'])[^\"'\n]* [^\"'\n]*\1", "", text)  # prose checks nothing
    remembered = set(re.findall(r"([\w.]+)(?:\.add\(|\.append\(|\[[^\n]*\] = )", code))
    looked_up = re.findall(r"\bif [^\n]*? in ([\w.]+)", code)
    return not remembered.isdisjoint(looked_up) or bool(words(code) & spending.REPEAT_CHECKS)
