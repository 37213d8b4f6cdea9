"""The `except` clauses with which a loop sends a failed request again, and what they do in between."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import cast

from loopfuse.analyse.flow.graph import Node, within
from loopfuse.analyse.objects import Class
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import (
    LOOPS,
    arguments,
    contains,
    end,
    last_name,
    source,
    spelling,
    start,
    variables,
    walk,
    words,
)
from loopfuse.analyse.traits.exits import JUMPS, Exits, parts
from loopfuse.analyse.traits.sites import reached
from loopfuse.analyse.values import number
from loopfuse.catalog import failures, python, spending
from loopfuse.model.traits import Handler

EVERYTHING = frozenset({"Exception", "BaseException"})
WAITS = re.compile(r"(sleep|wait|backoff)\w*\(")
_CLASS_NAME = re.compile(r"[A-Z]\w+(Error|Exception)")


def retrying_handlers(exits: Exits) -> list[Retrying]:
    site = exits.site
    inner = [loop for loop in site.scope.contents.loops if loop is not site.loop and contains(site.loop, loop)]
    found: dict[ast.AST, Retrying] = {}
    for request in reversed(site.graph.nodes):
        if request.kind != "request" or not request.link or site.tools.reach.only_polls(request.link):
            continue
        for entry, _ in request.edges:
            clause = entry.syntax
            is_clause = entry.kind == "jump" and isinstance(clause, ast.ExceptHandler)
            if is_clause and clause not in found and not any(contains(loop, clause) for loop in inner):
                found[clause] = Retrying(exits, request, entry)
    retrying = [each for each in found.values() if each.goes_round and each.caught and not each.is_incidental]
    return retrying if retrying and (exits.answered or exits.awaited) else []


class Retrying:
    def __init__(self, exits: Exits, request: Node, entry: Node) -> None:
        assert isinstance(entry.syntax, ast.ExceptHandler) and request.link
        self.exits, self.site, self.tools = exits, exits.site, exits.site.tools
        self.request, self.link, self.clause = request, request.link, entry.syntax
        self.scope = self.site.scope
        self.between = list(reached([entry], stops=("request", "wait")))  # up to the next request
        self.goes_round = self.site.graph.head in self.between

    @cached_property
    def caught(self) -> frozenset[str]:
        """The provider's errors among those that it catches."""
        found = set()
        for each in self.tools.raising.caught(self.clause.type, self.scope):
            objects = self.tools.inference.infer(each, self.scope)
            is_flat = any(getattr(kind, "path", "").startswith(failures.FLAT_ERRORS) for kind in objects)
            if last_name(each) in failures.MIXED and is_flat:
                found.add("InternalServerError")
            elif last_name(each) in failures.TRANSIENT or not any(isinstance(kind, Class) for kind in objects):
                found.add(last_name(each))
        return frozenset(found & (failures.MIXED | failures.TRANSIENT | failures.PERMANENT))

    @cached_property
    def tried(self) -> ast.Try:
        found = (part for part in walk(self.site.loop) if self.clause in getattr(part, "handlers", ()))
        return cast(ast.Try, next(found))

    @property
    def is_incidental(self) -> bool:
        """Whether the clause is there for other work, which only on some branch calls a model."""
        within_call = self.tools.reach.within
        branches = [
            part for part in parts(self.tried.body) if isinstance(part, ast.If) and contains(part, self.link.call)
        ]
        return self.caught <= EVERYTHING and any(
            not all(any(within_call(each, self.scope) for each in block) for block in (branch.body, branch.orelse))
            for branch in branches
            if not contains(branch.test, self.link.call)
        )

    @property
    def is_for_replies(self) -> bool:
        """Whether a catch-all also stands round the reading of the reply, and so is as likely meant for that."""
        calls = [part for part in parts(self.tried.body) if isinstance(part, ast.Call)]
        later = [
            last_name(call)
            for call in calls
            if start(call) > end(self.link.call) or (contains(call, self.link.call) and call is not self.link.call)
        ]
        return self.caught <= EVERYTHING and any(
            name in python.PARSERS or name not in python.PLAIN_CALLS for name in later
        )

    @cached_property
    def handler(self) -> Handler:
        continues = [way.jump for way in self.exits.jumps if way.handler is self.clause and way not in self.exits.all]
        last = self.clause.body[-1]
        ends = isinstance(last, JUMPS) or (
            isinstance(last, ast.If) and all(part and isinstance(part[-1], JUMPS) for part in (last.body, last.orelse))
        )
        places = tuple(map(self.scope.place, continues))
        return Handler(self.scope.place(self.clause), self.clause.name or "", places, not ends)

    def _calls(self) -> Iterator[tuple[ast.Call, str]]:
        """The calls before the next attempt, each with the text of the project's functions that it runs."""
        for node in self.between:
            if node.kind == "call" and isinstance(node.syntax, ast.Call):
                helpers = self.tools.inference.callees(node.syntax, self.scope).functions[:4]
                yield node.syntax, "\n".join(helper.scope.code for helper in helpers)

    @cached_property
    def changes_request(self) -> bool:
        call, frame = self.link.call, self.request.frame
        inputs = {key for given in (call.func, *arguments(call)) for key in frame.reads(given)}
        writes = [node for node in self.between if node.kind == "write"]
        is_own = [node for node in writes if node.in_handler and node.syntax is not self.clause]
        counters = [node for node in writes if node.syntax is getattr(self.site.loop, "target", None)]
        moving = {node.key for node in (*is_own, *counters)}
        for node in writes * 2:
            if node.value and node not in counters and moving.intersection(frame.reads(node.value)):
                moving.add(node.key)
        if any(within(key, each) or within(each, key) for key in inputs for each in moving):
            return True
        own = [call for call, _ in self._calls() if contains(self.clause, call)]
        changing = failures.CHANGES_REQUEST | spending.TRIMS | {"message", "messages"}
        return any(words(last_name(each)) & changing for each in own)

    @cached_property
    def pause(self) -> float | None:
        """The longest wait before the next attempt, or None if it varies or is not in view."""
        if any(words(spelling(call.func)) & failures.BACKS_OFF or WAITS.search(text) for call, text in self._calls()):
            return None
        longest = 0.0
        for node in self.between:
            if node.kind == "wait":
                return None
            if node.kind == "sleep" and isinstance(node.syntax, ast.Call):
                given = arguments(node.syntax)[:1]
                written = {each.key for each in self.site.graph.nodes if each.kind == "write"}
                seconds = number(self.tools.defaults.of(given[0], self.scope)) if given else None
                if seconds is None or written.intersection(node.frame.reads(given[0])):
                    return None
                longest = max(longest, seconds)
        return longest

    @cached_property
    def error_tests(self) -> list[ast.expr]:
        """The tests in the clause that look at the error."""
        names = {self.clause.name}
        for part in parts(self.clause.body):
            if isinstance(part, ast.Assign) and self._reads(part.value, names):
                names.update(last_name(each) for target in part.targets for each in walk(target))
        tests = [getattr(part, "test", None) or getattr(part, "subject", None) for part in parts(self.clause.body)]
        return [test for test in tests if test and (self._reads(test, names) or "is_permanent" in source(test))]

    @staticmethod
    def _reads(node: ast.expr, names: set[str | None]) -> bool:
        return any(name.partition(".")[0] in names for name, _ in variables(node))

    def is_futile(self, test: ast.expr) -> bool:
        """Whether a test looks for a class's name in the error's message, where most SDKs do not put it."""
        if any(
            isinstance(part, ast.Attribute) or last_name(part) in ("type", "repr", "isinstance") for part in walk(test)
        ):
            return False
        if "__name__" in source(self.clause, 2000) or "repr(" in source(self.clause, 2000):
            return False
        request = self.tools.reach.way_down(self.link)[-1].request
        found = self.tools.effects.strings([Expr(test, self.scope)], 2)
        is_flat = not request or request.path.startswith((failures.FLAT_ERRORS, "boto")) or "(" not in request.path
        return bool(found) and not is_flat and all(map(_CLASS_NAME.fullmatch, found))

    @cached_property
    def sorts_errors(self) -> bool:
        """Whether errors that cannot heal may be let out, here or by an earlier clause."""
        for earlier in self.tried.handlers[: self.tried.handlers.index(self.clause)]:
            names = {last_name(each) for each in self.tools.raising.caught(earlier.type, self.scope)}
            leaves = any(way.handler is earlier and not self.exits.at_limit(way) for way in self.exits.all)
            if leaves and names & (failures.PERMANENT | failures.MIXED):
                return True
        for call, text in self._calls():
            is_given = any(last_name(given) == self.clause.name for given in arguments(call))
            if "raise" in words(last_name(call)) or (is_given and "raise" in text):
                return True
        leaves = any(way.handler is self.clause for way in self.exits.all) or not self.handler.falls_through
        sets = any(isinstance(part, ast.Assign) for part in parts(self.clause.body)) and bool(self.exits.awaited)
        return (leaves or sets) and not all(map(self.is_futile, self.error_tests))

    @cached_property
    def attempts(self) -> int | None:
        """The loop's passes, unless the clause keeps a count of its own."""
        limit = self.site.cycle.limit
        tests = [test for way in self.exits.all if way.handler is self.clause for test in way.tests]
        counts = [test for test in tests if isinstance(test, ast.Compare) and test not in self.error_tests]
        if any(not limit or limit.measure not in source(test) for test in counts):
            return None
        return self.site.cycle.passes

    @property
    def is_whole_pass(self) -> bool:
        """Whether the loop goes round only on a failure, and makes one request an attempt."""
        inner = any(isinstance(part, LOOPS) and contains(part, self.link.call) for part in parts(self.site.loop.body))
        is_named = bool(words(self.site.code.partition("\n")[0]) & failures.RETRYING)
        is_plain = any(not way.tests for way in self.exits.answered) or self.site.cycle.repeats == "retry"
        return not inner and len(self.site.links) == 1 and (is_named or is_plain)
