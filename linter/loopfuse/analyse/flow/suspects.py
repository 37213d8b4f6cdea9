"""The nodes that may be a limit although the analysis could not follow them, and those that ask for outside work."""

import ast

from loopfuse.analyse.flow.graph import Frame, Node, plain, prefixes
from loopfuse.analyse.flow.termination import Termination
from loopfuse.analyse.objects import Instance
from loopfuse.analyse.syntax import ORDERED, contains, last_name, source, spelling, words
from loopfuse.analyse.values import number
from loopfuse.catalog import vocabulary

_COUNTS = vocabulary.COUNTER | vocabulary.MONEY | {"total", "used", "budget"}


def named(node: ast.AST) -> frozenset[str]:
    return words(source(node, 300))


class Suspects:
    def __init__(self, analysis: Termination) -> None:
        self.analysis = analysis
        self.taint = analysis.taint
        self.writes = analysis.measures.writes
        self.opaque = {gauge.test for gauge in analysis.gauges if gauge.trend.is_opaque}
        # A size that seems only to move away from its limit is moved toward it by code that is not drawn.
        self.opaque.update(
            g.test
            for g in analysis.gauges
            if (g.test, g.within) in analysis.ways_out and g.limit and ("." in source(g.measure) or g.trend.setbacks)
        )
        self.understood = {gauge.test for gauge in analysis.gauges} - self.opaque
        self.in_hooks = {g.test for g in analysis.gauges if g.trend.progress and self._is_one_of_a_list(g.test.frame)}
        self.past_a_limit = self._past_a_limit()

    def may_limit(self, node: Node) -> bool:
        if node.is_implicit:
            return False
        if node.kind == "test":
            if node.frame.depth == 0 and self._counts_indirectly(node):
                return True
            is_open = node not in self.understood and self.analysis.states.decided(node) is None
            return is_open and (node in self.past_a_limit or node in self.in_hooks or self._is_obscure_test(node))
        if node.kind == "iterate":
            # Whether a counter inside an inner `for` moves depends on whether that is ever empty.
            return bool(self.analysis.used or self.in_hooks) and not isinstance(node.syntax, ast.Call)
        if node.kind == "write":
            return node.frame.depth == 0 and self._follows_a_link(node)
        if node.kind != "call" or not isinstance(node.syntax, ast.Call):
            return False
        called = words(spelling(node.syntax))
        if node in self.past_a_limit and words(node.called) & vocabulary.ENDS:
            return True
        checks = called & vocabulary.ENFORCES and called & (vocabulary.LIMIT | vocabulary.EXHAUSTED)
        return bool(checks and not called & {"rate", *vocabulary.ONE_REQUEST})

    def _is_one_of_a_list(self, frame: Frame) -> bool:
        """Whether a method is called on each of several objects, as on hooks or stop conditions."""
        writes = self.writes.get(frame.aliases.get(frame.scope.receiver or "", ""), ())
        return any(write.change == "other" and not self.taint.holds(write.key) for write in writes)

    def _counts_indirectly(self, node: Node) -> bool:
        """Whether a test limits a count that no variable keeps from one pass to the next."""
        test, frame = node.syntax, node.frame
        if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ORDERED):
            return False
        sides = [test.left, test.comparators[0]]
        found = any(
            self._is_walked_length(side, frame) or self._is_tally(side, frame) or self._travels(side, frame)
            for side in sides
        )
        return found and self.analysis.states.decided(node) is None

    def _is_walked_length(self, side: ast.expr, frame: Frame) -> bool:
        """Whether it is the length of the list that a `for` goes through, which keeps the items that are done."""
        walked = getattr(self.analysis.graph.site, "iter", None)
        match side:
            case ast.Call(func=ast.Name(id="len"), args=[sized]) if walked:
                return frame.key(sized) in frame.reads(walked)
        return False

    def _is_tally(self, side: ast.expr, frame: Frame) -> bool:
        """Whether it counts some of the items of a collection that outlives the pass, such as a transcript."""
        for value in [side, *(write.value for write in self.writes.get(frame.key(side) or "", ()))]:
            match value:
                case ast.Call(func=ast.Name(id="sum" | "len"), args=[ast.GeneratorExp() | ast.ListComp() as items]):
                    keys = (key for read in frame.reads(items.generators[0].iter) for key in prefixes(read))
                    return not any(
                        write.change in ("set", "other") for key in keys for write in self.writes.get(key, ())
                    )
        return False

    def _travels(self, side: ast.expr, frame: Frame) -> bool:
        """Whether it is a depth that each item of a work list hands, one further on, to the items that it adds."""
        key = frame.key(side)
        if not any(write.change == "other" for write in self.writes.get(key or "", ())):
            return False
        added = (w for writes in self.writes.values() for w in writes if w.change in ("grow", "extend", "add"))
        return any(
            isinstance(part, ast.BinOp) and isinstance(part.right, ast.Constant) and frame.key(part.left) == key
            for write in added
            if write.value and write.frame is frame
            for part in ast.walk(write.value)
        )

    def _past_a_limit(self) -> set[Node]:
        """What runs in the branch that is taken once a limit is reached, which may well end the cycle."""
        found: set[Node] = set()
        for gauge in self.analysis.gauges:
            test = gauge.test
            if test in self.understood and named(test.syntax) & (vocabulary.LIMIT | vocabulary.COUNTER):
                branches = (each for each in ast.walk(test.frame.scope.node) if isinstance(each, ast.If))
                owner = (
                    next((each for each in branches if contains(each.test, test.syntax)), None)
                    if self._goes_on(gauge.test)
                    else None
                )
                block = [] if owner is None else owner.body if gauge.within == "false" else owner.orelse
                nodes = (node for node in self.analysis.graph.nodes if block and node.frame is test.frame)
                found.update(
                    n for n in nodes if any(contains(each, n.syntax) for each in block) and not self.taint.decides(n)
                )
        return found

    def _goes_on(self, test: Node) -> bool:
        return not any((test, label) in self.analysis.ways_out for label in ("true", "false"))

    def _is_obscure_test(self, node: Node) -> bool:
        syntax, is_own = node.syntax, node.frame.depth == 0
        assert isinstance(syntax, ast.expr)
        if isinstance(syntax, ast.Compare) and last_name(syntax.left) == "len":
            size = getattr(syntax.comparators[0], "value", None)
            if size == 0:
                is_assertion = any(isinstance(target.syntax, ast.Assert) for target, _ in node.edges)
                return is_own and not is_assertion and self._is_walked(node)
            if size == 1 and isinstance(syntax.ops[0], ast.Gt) and not self.writes.keys().isdisjoint(node.reads):
                return is_own  # merged or knocked out until one is left
            if size in (1, 2) and isinstance(syntax.ops[0], ast.Eq):
                return is_own  # a test for the first pass
        if isinstance(syntax, ast.Compare) and isinstance(syntax.ops[0], ORDERED):
            return self._is_obscure_count(node, [syntax.left, syntax.comparators[0]])
        if is_own and ((node in self.opaque and self._is_walked(node)) or self._consults_visited(node)):
            return True
        if _is_set_by_a_timer(node):
            return True
        called = words(spelling(syntax))
        if is_own and isinstance(syntax, ast.Call) and words(node.called) & vocabulary.RECOVERS:
            return True
        if isinstance(syntax, ast.Compare) or node.frame.key(syntax) in self.writes:
            return False
        is_question = (
            isinstance(syntax, ast.Call) and called & vocabulary.LIMIT and node.called not in ("get", "getattr")
        )
        return bool(
            (called & vocabulary.EXHAUSTED or is_question) and not called & {"rate", "error", *vocabulary.ONE_REQUEST}
        )

    def _is_obscure_count(self, node: Node, sides: list[ast.expr]) -> bool:
        frame, is_own = node.frame, node.frame.depth == 0
        changing = [not self.writes.keys().isdisjoint(frame.reads(side)) for side in sides]
        values = [frame.reader.value(side) for side in sides]
        for side, changes, each in zip(sides, changing, values, strict=True):
            is_blank = any(value.constant is None or (value.is_number and value.constant <= 0) for value in each)
            if is_blank and not changes and named(side) & vocabulary.LIMIT:
                return False  # whatever it counts, its limit is switched off
        if self._goes_on_while_large(node):
            return False
        counts = any(self.analysis.measures.of(key).progress for key in node.reads)
        if is_own and (node in self.opaque or (all(changing) and not counts)):
            return True
        called = named(node.syntax) - {"len"}
        if called & vocabulary.ONE_REQUEST and not called & vocabulary.COUNTER:
            return False
        # A count that lives on an object, or behind a call, may be moved by code that the graph does not show.
        hidden = [
            side
            for side, each in zip(sides, values, strict=True)
            if number(each) is None and not named(side) & (vocabulary.LIMIT - {"budget"})
            if any("." in plain(key) or "()" in key for key in frame.reads(side))
            or (isinstance(side, ast.Call) and (last_name(side) != "len" or _sizes_an_object(side, frame)))
        ]
        is_size = any(last_name(side) == "len" for side in hidden) and all((number(each) or 3) > 2 for each in values)
        return bool(hidden and (called & _COUNTS or (is_own and (is_size or called & vocabulary.LIMIT))))

    def _goes_on_while_large(self, node: Node) -> bool:
        """Whether it is a small reply that ends the cycle, which is the model's choice and no limit."""
        match node.syntax:
            case ast.Compare(ops=[operator], comparators=[ast.Constant(value=size)]) if self.taint.decides(node):
                small = "false" if isinstance(operator, (ast.Gt, ast.GtE)) else "true"
                is_a_size = (
                    isinstance(size, int) and size > 10
                )  # against a few items left of a list that is worked down
                return is_a_size and (node, small) in self.analysis.ways_out
        return False

    def _sources(self, key: str) -> list[str]:
        return [read for write in self.writes.get(key, ()) if write.value for read in write.frame.reads(write.value)]

    def _is_walked(self, node: Node) -> bool:
        """Whether a tested variable is a collection being worked through, or a pointer that follows links."""
        assert isinstance(node.syntax, ast.expr)
        return not self.taint.decides(node) and any(
            any(write.change == "shrink" for write in self.writes.get(key, ()))
            or any(key in prefixes(read) for read in self._sources(key))
            for tested in node.frame.reads(node.syntax)
            for key in prefixes(tested)
        )

    def _follows_a_link(self, node: Node) -> bool:
        """Whether a write moves a variable to one of its own children, or to its parent."""
        reads = node.frame.reads(node.value) if node.value and node.change == "set" else []
        reads += [further for read in reads for further in self._sources(read)]
        return any(
            read.startswith(node.key + ".") and words(read[len(node.key) :]) & vocabulary.LINKS for read in reads
        )

    def _consults_visited(self, node: Node) -> bool:
        """Whether a test depends on a record of what has been tried, which every pass adds to."""
        assert isinstance(node.syntax, ast.expr)
        tested = [] if self.taint.decides(node) else node.frame.reads(node.syntax)
        keys = list(tested)
        for key in keys:
            grows = {
                each
                for each in self.writes.get(key, ())
                if each.change == "grow"
                if each.called == "add"
                or words(key) & vocabulary.VISITED
                or (each.value and each.frame.key(each.value) in tested)
            }
            if grows and not self._goes_round_without(grows):
                return True
            keys += [read for read in self._sources(key) if read not in keys]
        return False

    def _goes_round_without(self, nodes: set[Node]) -> bool:
        return bool(self.analysis.whole.cycles(lambda node, label: node not in nodes and label != "unlikely"))

    def takes_work(self, node: Node) -> bool:
        """Whether a node asks if there is more work from outside: the next row, page, message or frame."""
        syntax = node.syntax
        if node.frame.depth > 1 or node.kind not in ("call", "test", "iterate") or not isinstance(syntax, ast.expr):
            return False
        if self.taint.decides(node):
            return False
        if node.kind == "call":
            return _takes_next(node)
        if isinstance(syntax, ast.Compare) and not isinstance(syntax.comparators[0], ast.Constant):
            return False
        sources = [part.func for part in ast.walk(syntax) if isinstance(part, ast.Call)]
        found = words(" ".join(map(spelling, sources)))
        for key in node.frame.reads(syntax):
            for write in (each for prefix in prefixes(key) for each in self.writes.get(prefix, ())):
                if write.value and not isinstance(write.value, ast.Constant) and write.change in ("set", "other"):
                    calls = (last_name(part) for part in ast.walk(write.value) if isinstance(part, ast.Call))
                    found |= words(" ".join(calls)) | words(plain(key)) & vocabulary.PAGING
        return bool(found & (vocabulary.FETCH | vocabulary.PAGING)) and not found & vocabulary.STOP_FLAG


def _sizes_an_object(call: ast.Call, frame: Frame) -> bool:
    """Whether `len` is answered by a class of the project's."""
    return any(
        type(each) is Instance for given in call.args for each in frame.reader.inference.infer(given, frame.scope)
    )


def _is_set_by_a_timer(test: Node) -> bool:
    match test.syntax:
        case ast.Call(func=ast.Attribute(value=event, attr="is_set")):
            codebase, module = test.frame.reader.inference.codebase, test.frame.scope.module
            timers = (call for name in ("Timer", "call_later", "call_at") for call, _ in codebase.uses(name, module))
            setters = (part for call in timers for part in ast.walk(call) if getattr(part, "attr", "") == "set")
            return any(last_name(getattr(each, "value", each)) == last_name(event) for each in setters)
    return False


def _takes_next(node: Node) -> bool:
    """Whether a call is `next` on an iterator that can run out."""
    match node.syntax:
        case ast.Call(func=ast.Name(id="next" | "anext"), args=[ast.Name(id=name)]):
            bindings = node.frame.reader.inference.codebase.lookup(name, node.frame.scope)
            return not any(last_name(each.value) in ("cycle", "count", "repeat") for each in bindings if each.value)
    return False
