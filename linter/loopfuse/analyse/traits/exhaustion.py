"""Finds a loop whose caller cannot tell running out from being done."""

import ast
from collections.abc import Iterable, Iterator

from loopfuse.analyse.flow.graph import Node, within
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import (
    contains,
    end,
    last_name,
    source,
    spelling,
    start,
    unwrapped,
    variable,
    variables,
    walk,
    words,
)
from loopfuse.analyse.traits.exits import Exits, parts, texts
from loopfuse.analyse.traits.sites import Site, going_round
from loopfuse.catalog import failures, vocabulary
from loopfuse.model.traits import Exhaustion, WayOut

_VERDICTS = failures.SUCCEEDED | vocabulary.STATUS | {"score", "valid", "verdict", "evaluation", "errors"}


def silent_exhaustion(site: Site) -> Exhaustion | None:
    return _Ending(Exits(site)).silence()


def _tests(statements: Iterable[ast.AST]) -> Iterator[ast.expr]:
    for part in parts(statements):
        if isinstance(part, (ast.Compare, ast.UnaryOp)) and not isinstance(getattr(part, "op", None), ast.USub):
            yield part
        elif test := getattr(part, "test", None) or getattr(part, "subject", None):
            yield test


def _is_remark(statement: ast.stmt) -> bool:
    """Whether a statement only prints, logs or sleeps."""
    if not isinstance(statement, ast.Expr):
        return isinstance(statement, ast.Pass)
    call = unwrapped(statement.value)
    return isinstance(call, ast.Call) and bool(words(spelling(call)) & {"print", "echo", "sleep", *failures.LOGGERS})


def _verdict(value: ast.expr) -> bool | None:
    """Whether a result says of itself that it is a success, or that it is none."""
    fields = [(part.arg or "", part.value) for part in walk(value) if isinstance(part, ast.keyword)]
    for part in walk(value):
        if isinstance(part, ast.Dict):
            fields += [(source(key), given) for key, given in zip(part.keys, part.values, strict=True) if key]
    for name, field in fields:
        constant = field.value if isinstance(field, ast.Constant) else last_name(field)
        if isinstance(constant, bool) and words(name) & (failures.SUCCEEDED | failures.GAVE_UP):
            return constant == bool(words(name) & failures.SUCCEEDED)
        if words(name) & {"status", "state", "reason", "outcome"} and isinstance(constant, str):
            return bool(words(constant)) and words(constant) <= failures.SUCCEEDED
        if words(name) & {"error", "warning"} and constant is not None:
            return False
    given = [value, *getattr(value, "args", ()), *getattr(value, "elts", ())]
    for label in (each.value if isinstance(each, ast.Constant) else getattr(each, "attr", "") for each in given):
        if isinstance(label, str) and label.lower() in failures.SUCCEEDED and (label.isupper() or len(given) > 1):
            return True
    said = texts([value]).union(*(words(last_name(part)) for part in walk(value) if last_name(part)[:1].isupper()))
    return False if said & failures.GAVE_UP else None


class _Ending:
    def __init__(self, exits: Exits) -> None:
        self.exits, self.site, self.loop = exits, exits.site, exits.loop
        self.scope = self.site.scope
        self.frame = self.site.graph.head.frame
        self.successes = [
            way
            for way in exits.answered
            if not texts(way.before) & failures.GAVE_UP
            and not (isinstance(way.jump, ast.Return) and way.jump.value and _verdict(way.jump.value) is False)
        ]
        # Whether success, too, goes on to the code after the loop.
        self.is_shared = bool(exits.awaited) or any(isinstance(way.jump, ast.Break) for way in self.successes)
        self.writes = [node for node in self.site.graph.nodes if node.kind == "write"]

    def silence(self) -> Exhaustion | None:
        exits = self.exits
        if not (self.successes or exits.awaited) or self._is_handled():
            return None
        if not self._claims_success() and self._success_is_marked():
            return None
        limits = [way for way in exits.all if exits.at_limit(way)]
        returns = [way for way in limits if isinstance(way.jump, ast.Return)]
        if not all(self._passes_for_success(way.jump, way in self.successes) for way in returns):
            return None
        ways = [exits.way_out(way, "it runs out here") for way in limits]
        ways += [exits.header] if exits.header else []
        goes_on = len(ways) > len(returns)
        if not ways or (goes_on and not self._goes_on_as_if_done()):
            return None
        last = exits.following[-1] if goes_on and exits.following else None
        result = last if isinstance(last, ast.Return) else returns[0].jump if returns else None
        if not getattr(result, "value", None) and not self._claims_success() and self._remarks_on_it():
            return None  # there is no result to mistake, and whoever watches is told
        done = self.successes[0].jump if self.successes else exits.awaited[0]
        evidence = [self.scope.note(done, "it is done here"), *(way.note for way in ways if way.kind == "jump")]
        if last:
            shown = last if last is result else exits.following[0]
            evidence.append(self.scope.note(shown, "after the last step, it goes on here as if it were done"))
        return Exhaustion(self._tidiest(ways), tuple(evidence))

    def _claims_success(self) -> bool:
        """Whether the code after the loop says outright that it is done, or ends just as success does."""
        for last in self.exits.following[-1:]:
            if isinstance(last, ast.Return):
                return bool(last.value and _verdict(last.value))
            ends = [way.before[-1] for way in self.successes if way.before and isinstance(way.jump, ast.Return)]
            return any(ast.compare(each, last) for each in ends)
        return False

    def _tidiest(self, ways: list[WayOut]) -> tuple[WayOut, ...]:
        """Where only running out gets past the loop, the halt goes there, and not into an `else`."""
        exits = self.exits
        if self.is_shared or len(ways) > 1 or ways[0].kind != "header" or ways[0].only_if or self.loop.orelse:
            return tuple(ways)
        if any(isinstance(way.jump, ast.Break) for way in exits.all):
            return tuple(ways)
        after = [each for each in exits.following if each in exits.around[0][1]]
        if after and isinstance(after[-1], ast.Return):
            return (WayOut("jump", self.scope.note(after[-1], "")),)
        return (ways[0]._replace(kind="end"),) if not after else tuple(ways)

    def _at_limit(self) -> Iterator[ast.stmt]:
        """The statements that depend on the count."""
        yield from self.loop.orelse
        for part in parts(self.loop.body):
            if isinstance(part, ast.If) and self.exits.is_limit(part.test):
                yield from part.body
                yield from part.orelse if not isinstance(part.body[-1], (ast.Break, ast.Return)) else ()

    def _is_handled(self) -> bool:
        """Whether the author does anything about the limit, besides leaving and remarking on it."""
        chooses = any(isinstance(p, (ast.IfExp, ast.Assign)) and self._is_choice(p) for p in parts(self.loop.body))
        plain = (ast.Break, ast.Continue, ast.Return)
        returns = [each for each in self.loop.orelse if isinstance(each, ast.Return)]
        return (
            chooses
            or not all(isinstance(each, plain) or _is_remark(each) for each in self._at_limit())
            or not all(self._passes_for_success(each, False) for each in returns)
        )

    def _is_choice(self, node: ast.IfExp | ast.Assign) -> bool:
        return self.exits.is_limit(node.test if isinstance(node, ast.IfExp) else node.value)

    def _remarks_on_it(self) -> bool:
        after = [each for each in self.exits.following if not self.is_shared or texts([each]) & failures.GAVE_UP]
        return any(_is_remark(each) and "sleep" not in source(each) for each in (*self._at_limit(), *after))

    def _success_is_marked(self) -> bool:
        """Whether success leaves a trace that running out does not: an event, a state, or a variable that is read."""
        if any(isinstance(part, (ast.Yield, ast.YieldFrom)) for way in self.successes for part in parts(way.before)):
            return True
        stores = (
            each
            for name in _VERDICTS & self.scope.contents.attributes.keys()
            for each in self.scope.contents.attributes[name]
        )
        if any(contains(self.loop, each.target) for each in stores):
            return True
        repeating = going_round(self.site.graph)
        flags = {key for test in self.exits.awaited for key in self.frame.reads(test)}
        read = {key for each in self.exits.following for key in self._reads(each)}
        for node in self.writes:
            is_flag = node.key in flags and isinstance(node.value, (ast.Constant, ast.Attribute))
            if node.change in ("set", "other") and (is_flag or node not in repeating) and not node.in_handler:
                is_used = "." in node.key or any(within(each, node.key) for each in read)
                if is_used and not self._holds_an_answer_anyway(node, repeating):
                    return True
        return False

    def _holds_an_answer_anyway(self, write: Node, repeating: list[Node]) -> bool:
        """Whether a variable that success sets is otherwise empty text, or an earlier reply."""
        bindings = self.scope.contents.bindings.get(last_name(write.syntax), ())
        earlier = [each.value for each in bindings if start(each.target) < start(self.loop)]
        if earlier and isinstance(earlier[-1], ast.Constant) and earlier[-1].value == "":
            return True
        others = [node.value for node in repeating if node.kind == "write" and node.key == write.key]
        return any(self.site.taint.in_expression(value, self.frame) for value in others)

    def _reads(self, statement: ast.AST) -> Iterator[str]:
        return (key for _, read in variables(statement) if (key := self.frame.key(read)))

    def _goes_on_as_if_done(self) -> bool:
        following = self.exits.following
        last = following[-1] if following else None
        result = last if isinstance(last, ast.Return) else None
        if isinstance(last, ast.Raise) or self._looks_afterwards():
            return False
        if self._claims_success() or (result and result.value and _verdict(result.value) is False):
            return self._claims_success()
        if any(self.site.tools.reach.within(each, self.scope) for each in following):
            return False  # a later call sums up, or works with, whatever there is
        if any(isinstance(part, ast.Yield) for part in parts(following)):
            return False
        if self.is_shared:
            return self._delivers()
        rest = following[:-1] if result else following
        is_plain = all(_is_remark(each) or isinstance(each, ast.Assign) for each in rest)
        return is_plain and self._passes_for_success(result, False)

    def _looks_afterwards(self) -> bool:
        """Whether the code after the loop tests how it went, or returns the very flag, score or status that ends it."""
        following = self.exits.following
        deciding = [*self.exits.awaited, *(test for way in self.successes for test in way.tests[-1:])]
        known = {node.key for node in self.writes} | {key for test in deciding for key in self._reads(test)}
        tested = [key for test in _tests(following) for key in self._reads(test)]
        if any(within(key, each) or within(each, key) for key in tested for each in known):
            return True
        handed = {key for each in following if isinstance(each, ast.Return) for key in self._reads(each)}
        for test in deciding:
            is_flag = variable(test.operand if isinstance(test, ast.UnaryOp) else test)
            for name, read in variables(test):
                key = self.frame.key(read) or ""
                if (is_flag and key in handed) or (words(name) & _VERDICTS and any(within(key, h) for h in handed)):
                    return not self._claims_success()
        return False

    def _delivers(self) -> bool:
        """Whether the code that success and running out share hands over the loop's work, or reports it done."""
        following = self.exits.following
        said = texts(following)
        if not following or (len(following) == 1 and _is_bare_return(following[0])):
            return bool(words(self.site.code) & {"tool", "tools", "action", "function"})
        work = {node.key for node in self.writes if node.change == "set" and self.site.taint.holds(node.key)}
        work -= {node.key for node in self.writes if node.change == "grow"}
        if isinstance(following[-1], ast.Return):
            work |= {node.key for node in self.writes if self.site.taint.holds(node.key)}
        reads = [key for each in following for key in self._reads(each)]
        reports = bool(texts(following[:1]) & failures.SUCCEEDED) and not said & failures.GAVE_UP
        return reports or any(within(key, each) for key in reads for each in work) or _returns_true(following[-1])

    def _passes_for_success(self, result: ast.stmt | None, is_success_too: bool) -> bool:
        value = getattr(result, "value", None)
        answers = [getattr(way.jump, "value", None) for way in self.successes]
        if self.is_shared:
            answers += [each.value for each in self.exits.following if isinstance(each, ast.Return)]
        if value is None:
            return not any(answers) or (result is None and _is_taken_for_answer(self.site))
        if (verdict := _verdict(value)) is not None or is_success_too:
            return verdict is not False
        if isinstance(value, ast.Constant):
            return value.value == "" or (
                value.value is True and any(map(_returns_true, (w.jump for w in self.successes)))
            )
        if any(answer and ast.compare(answer, value) for answer in answers):
            return True
        is_marked = any(isinstance(each, ast.Constant) for each in getattr(value, "elts", ()))
        is_helper = isinstance(value, ast.Call) and words(last_name(value)) & failures.GAVE_UP
        if is_marked or is_helper or isinstance(value, (ast.JoinedStr, ast.BinOp)) or not any(answers):
            return False
        bindings = [each for name, _ in variables(value) for each in self.scope.contents.bindings.get(name, ())]
        later = [each.value for each in bindings if each.value and start(each.value) > end(self.loop)]
        if any(_verdict(each) is False for each in later):
            return False
        return any(self.site.taint.in_expression(each, self.frame) for each in (value, *later))


def _is_bare_return(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Return) and statement.value is None


def _returns_true(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.Return)
        and isinstance(statement.value, ast.Constant)
        and statement.value.value is True
    )


def _is_taken_for_answer(site: Site) -> bool:
    """Whether the `None` of a function that falls off its end is neither promised nor looked for."""
    scope = site.scope
    promised = getattr(scope.node, "returns", None)
    if not scope.is_function or (promised and words(source(promised)) & {"none", "optional", "any"}):
        return False
    if any(isinstance(value, ast.Constant) for value in scope.contents.returns):
        return False
    callers = site.tools.inference.callers(scope)
    return bool(promised or callers) and not any(_looks_at(each.call, each.scope) for each in callers)


def _looks_at(call: ast.Call, scope: Scope) -> bool:
    bindings = scope.contents.bindings.items()
    names = {name for name, found in bindings for each in found if each.value and unwrapped(each.value) is call}
    tests = [*_tests(scope.body), *(part for part in parts(scope.body) if isinstance(part, ast.BoolOp))]
    return any(contains(test, call) or any(name in names for name, _ in variables(test)) for test in tests)
