"""Finds a transcript that each pass adds to, and sends again whole."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loopfuse.analyse.flow.callees import is_small
from loopfuse.analyse.flow.graph import Frame, Graph, Node, plain, prefixes, within
from loopfuse.analyse.flow.regions import reachable
from loopfuse.analyse.reach import Link
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import arguments, children, contains, keyword, last_name, source, unwrapped, words
from loopfuse.analyse.tracing import assigned
from loopfuse.analyse.traits.sites import Site, going_round
from loopfuse.catalog import spending
from loopfuse.model.places import Note

_DEEPEST = 3
_MOST_OVERRIDES = 3
_LONGEST_CALLEE = 70  # statements
_NAMED = f"(?:{'|'.join(sorted(spending.TRANSCRIPT))})"
_HELPER = re.compile(f"{_NAMED}|add|append|message|record|remember|tool")
_KEEPS = re.compile(rf"{_NAMED}\w*['\"\]]*(\.(append|extend|add\w*)\(| \+= )|previous_\w+_id|\.send_message")
_MAY_CUT = "|".join([r"\[\s*-|:\s*-", *sorted(spending.TRIMS)])  # these spare putting a function into its standard form
_MAY_KEEP = r"append|extend|add|\+=|previous_|send_message"
_CUTS = re.compile(rf"{_NAMED}\w*\[(-\w[\w.]*:|1:-)|({'|'.join(sorted(spending.TRIMS))})\w*_{_NAMED}\w*\(")


class History(NamedTuple):
    note: Note
    senders: tuple[Link, ...]  # the loop's own calls that carry it to a model


def growing_history(site: Site) -> History | None:
    """Drawing callees is dear, so it is done only where the loop's own statements settle nothing."""
    if found := _history_in(site, site.graph):
        ways = [step.scope for link in found.senders for step in site.tools.reach.way_down(link)[1:]]
        return None if any(scope.matches(_MAY_CUT) and _CUTS.search(scope.code) for scope in ways) else found
    callees = _near_callees(site)
    if not (_KEEPS.search(site.code) or any(map(_keeps, callees))):
        return None
    return _history_in(site, site.graph_with(callees)) if callees else None


def _history_in(site: Site, graph: Graph) -> History | None:
    nodes = going_round(graph)
    flow = _Flow(nodes)
    found: dict[Link, Note] = {}
    for node in nodes:
        call = node.syntax
        if node.kind not in ("request", "join") or not isinstance(call, ast.Call):
            continue
        link = site.tools.reach.link(call, node.frame.scope)
        if link and _sends_arguments(node, link) and not site.tools.reach.only_polls(link):
            own = site.tools.reach.link(_outermost(node), site.scope)
            if own and own not in found and (note := flow.resent(node, call)):
                found[own] = note
    return History(next(iter(found.values())), tuple(found)) if found else None


def _near_callees(site: Site) -> set[Scope]:
    """The functions on the way to the model, and the helpers beside it, that may keep or build a transcript."""
    tools, found = site.tools, set[Scope]()
    level = [(call, site.scope) for call in site.scope.contents.calls if contains(site.loop, call)]
    for depth in range(_DEEPEST):
        callees = []
        for call, scope in level:
            name, link = last_name(call.func), tools.reach.link(call, scope)
            is_helper = tools.codebase.is_function(name) and _HELPER.search(name)
            if link or is_helper:
                for each in tools.callees.of(call, scope)[:_MOST_OVERRIDES]:
                    is_short = each.is_at_most(_LONGEST_CALLEE)
                    if is_short and ((link and not depth) or _keeps(each) or _builds(each)):
                        callees.append(each)
        fresh = [each for each in dict.fromkeys(callees) if each not in found]
        found.update(fresh)
        level = [(call, each) for each in fresh for call in each.contents.calls]
    return found


def _keeps(function: Scope) -> bool:
    return function.matches(_MAY_KEEP) and bool(_KEEPS.search(function.code))


def _builds(function: Scope) -> bool:
    """Whether a small function may read, or add to, a transcript that its object keeps."""
    return is_small(function) and bool(re.search(rf"self\._?\w*{_NAMED}|self\.\w+\.append", function.code))


def _sends_arguments(node: Node, link: Link) -> bool:
    """A callee that is drawn shows what it does with its arguments, unless it takes them as `*args` or `**kwargs`."""
    if link.request:
        given = {each.arg for each in link.call.keywords}
        return not (re.search(spending.NO_TRANSCRIPT, link.request.path) or given & spending.TRIMMED_BY_PROVIDER)
    signatures = [target.node.args for target in link.targets]  # type: ignore[attr-defined]
    return node.kind == "request" or any(signature.vararg or signature.kwarg for signature in signatures)


def _outermost(node: Node) -> ast.Call:
    call = next((frame.call for frame in node.frame.outward() if frame.depth == 1), node.syntax)
    assert isinstance(call, ast.Call)
    return call


def _carried(node: ast.AST, frame: Frame) -> Iterator[str]:
    """The variables whose whole content goes into an expression's value."""
    if isinstance(node, ast.Subscript) and not frame.key(node):
        if isinstance(node.slice, ast.Slice) and _keeps_growing(node.slice):
            yield from _carried(node.value, frame)
    elif isinstance(node, ast.Call) and (last_name(node) in spending.REDUCERS or _trims(node)):
        return
    elif isinstance(node, ast.expr) and (key := frame.key(node)):
        yield key
    elif isinstance(node, ast.Call):
        if not frame.reader.inference.callees(node, frame.scope).functions and isinstance(node.func, ast.Attribute):
            yield from _carried(node.func.value, frame)
        for given in arguments(node):
            yield from _carried(given, frame)
    elif isinstance(node, ast.Lambda):
        yield from _carried(node.body, frame)
    elif not isinstance(node, ast.Compare):
        for part in [node.body, node.orelse] if isinstance(node, ast.IfExp) else children(node):
            yield from _carried(part, frame)


def _keeps_growing(part: ast.Slice) -> bool:
    return (part.lower is None or isinstance(part.lower, ast.Constant)) and (
        part.upper is None or isinstance(part.upper, ast.UnaryOp)
    )


def _trims(call: ast.Call) -> bool:
    return bool(words(last_name(call)) & spending.TRIMS)


def _is_transcript(key: str) -> bool:
    return bool(words(key.rpartition(".")[2].rpartition(":")[2]) & spending.TRANSCRIPT)


def _is_text_or_list(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text_or_list(node.left) or _is_text_or_list(node.right)
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_text or isinstance(node, (ast.List, ast.ListComp, ast.JoinedStr))


class _Flow:
    """How values move between the variables of the nodes that can repeat."""

    def __init__(self, nodes: list[Node]) -> None:
        self.writes: dict[str, list[Node]] = defaultdict(list)
        self.calls = [node for node in nodes if node.kind in ("call", "join", "request")]
        self._inside: dict[str, list[Node]] = defaultdict(list)  # the writes to a transcript that an object holds
        self._requests = {node.syntax for node in nodes if node.kind == "request"}
        self._sources: dict[Node, list[str]] = {}
        for node in nodes:
            if node.kind == "write":
                self.writes[node.key].append(node)
                for owner in prefixes(node.key)[:-1] if _is_transcript(node.key) else ():
                    self._inside[owner].append(node)
        self.growing: dict[str, Node] = {}
        for node in nodes:
            if key := self._grown(node):
                self.growing.setdefault(key, node)

    def resent(self, node: Node, call: ast.Call) -> Note | None:
        frame = node.frame
        sent = self._closure(key for given in arguments(call) if self.growing for key in _carried(given, frame))
        for key, grows in self.growing.items():
            whole = _is_transcript(key) and not sent.isdisjoint(prefixes(key))
            if (whole or any(within(each, key) for each in sent if _names_all(each, key))) and self._lasts(key, grows):
                return grows.note(f"`{plain(key)}` grows here, and each pass sends all of it again")
        for given in call.keywords:
            kept = given.arg in spending.KEPT_BY_PROVIDER and node.link and node.link.request
            if kept and (given.arg == "conversation") != any(map(self._changes, frame.reads(given.value))):
                return frame.scope.note(
                    given.value, f"with `{given.arg}`, each pass is billed for all that went before"
                )
        path = node.link.request.path if node.link and node.link.request else ""
        if re.match(spending.CHAT_SENDS, path) and node.key and not self._changes(node.key):
            return node.note(f"`{plain(node.key)}` keeps the transcript, and each pass sends all of it again")
        return None

    def _changes(self, key: str) -> bool:
        return any(prefix in self.writes for prefix in prefixes(key))

    def _read_by(self, write: Node) -> list[str]:
        if write not in self._sources:
            value = write.value and unwrapped(write.value)
            self._sources[write] = list(_carried(value, write.frame)) if value and value not in self._requests else []
        return self._sources[write]

    def _closure(self, keys: Iterable[str]) -> set[str]:
        def sources(key: str) -> Iterator[str]:
            writes = (*self.writes.get(key, ()), *self._inside.get(key, ()))
            return (each for write in writes for each in self._read_by(write))

        return reachable(keys, sources)

    def _grown(self, node: Node) -> str | None:
        syntax, value = node.syntax, node.value
        if node.kind == "call" and isinstance(syntax, ast.Call) and isinstance(syntax.func, ast.Attribute):
            return node.frame.key(syntax.func.value) if re.match(spending.REMEMBERS, node.called) else None
        if node.kind != "write" or value is None:
            return None
        if node.change in ("grow", "extend"):
            grows = isinstance(syntax, ast.Call) and node.called != "update"
        elif node.change == "add":
            earlier = assigned(node.frame.reader.inference, getattr(syntax, "target", value), node.frame.scope)
            grows = any(map(_is_text_or_list, [value, *(each.node for each in earlier)])) or (
                _is_transcript(node.key) and not isinstance(value, ast.Constant)
            )
        elif any(last_name(part) in spending.WHOLE_TRANSCRIPT for part in (value, getattr(value, "left", value))):
            grows = True
        else:
            joins = isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add) and _is_transcript(node.key)
            grows = (joins or _is_text_or_list(value)) and node.key in self._read_by(node)
            grows = grows and not isinstance(value, ast.ListComp)
        return node.key if grows else None

    def _lasts(self, key: str, grows: Node) -> bool:
        """Whether nothing in a pass starts a variable afresh, or cuts it down."""
        for write in (write for prefix in prefixes(key) for write in self.writes.get(prefix, ())):
            if write.change in ("shrink", "clear", "other"):
                return False
            if write.change == "set" and write is not grows and key not in self._closure(self._read_by(write)):
                return False
        for node in self.calls:
            call = node.syntax
            if isinstance(call, ast.Call) and _trims(call):
                given = [each for part in arguments(call) for each in _carried(part, node.frame)]
                if key in given or not given or words(last_name(call)) & spending.TRANSCRIPT:
                    return False
        return not _has_window(grows)


def _names_all(sent: str, key: str) -> bool:
    """Whether a variable that is sent is a growing one, or the transcript that it holds."""
    return sent == key or _is_transcript(sent)


def _has_window(grows: Node) -> bool:
    """Whether the transcript is an object that forgets by itself, such as a `deque` with a `maxlen`."""
    if not isinstance(grows.syntax, ast.Call):
        return False
    frame = grows.frame
    return any(
        isinstance(made, ast.Call) and (keyword(made, "maxlen") or words(source(made.func)) & spending.TRIMS)
        for made, _ in assigned(frame.reader.inference, grows.syntax, frame.scope)
    )
