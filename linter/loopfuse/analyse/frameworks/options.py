"""Reads what a call is given for an option, through variables, dicts, settings objects and `**`."""

import ast
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from loopfuse.analyse.frameworks.origins import Origins
from loopfuse.analyse.scopes import Expr
from loopfuse.analyse.syntax import keyword, last_name, source, words
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.values import Value, Values, is_endless, number, truth
from loopfuse.catalog.frameworks import USELESS, Knob
from loopfuse.catalog.python import DICTS
from loopfuse.index import questions
from loopfuse.model.cycles import Limit
from loopfuse.model.places import Note

_MERGERS = frozenset({*DICTS, "merge_configs", "ensure_config", "patch_config", "copy", "replace"})
_LOADERS = frozenset({"load", "loads", "dump", "asdict", "vars", "container"})


@dataclass
class Given:
    values: list[Expr] = field(default_factory=list)
    holders: list[Expr] = field(default_factory=list)  # the calls and dicts in which it was looked for
    hidden: list[Expr] = field(default_factory=list)  # what may hold it, but cannot be read


class Reading(NamedTuple):
    """What one option does. `off` includes a limit so high that it is of no use."""

    state: Literal["on", "off", "absent", "hidden"]
    knob: Knob
    written: Expr | None = None
    amount: float | None = None
    value: Value | None = None  # the one that counts

    @property
    def name(self) -> str:
        return self.knob.on if self.knob.on.startswith("set_") else self.knob.path.rpartition(".")[2]

    def limit(self) -> Limit | None:
        if not self.written or self.state == "hidden":
            return None
        node, scope = (self.value and self.value.origin) or self.written
        amount = self.amount if self.state == "on" else None
        return Limit(self.name, ast.unparse(self.written.node), self.knob.unit, amount, scope.place(node))

    def notes(self) -> tuple[Note, ...]:
        if not self.written:
            return ()
        node, scope = self.written
        message = {"on": "the limit", "off": "no useful limit"}.get(self.state, "may hold a limit")
        origin = self.value and self.value.origin
        far = origin and (origin.scope.module, origin.node.lineno) != (scope.module, node.lineno)
        return scope.note(node, message), *([origin.scope.note(origin.node, "its value")] if origin and far else [])

    def sentence(self) -> str:
        if self.state == "hidden" and self.written:
            return f"`{source(self.written.node, 40)}` may set `{self.name}`, but it could not be read."
        if self.state == "on":
            return f"`{self.name}` stops it" + (f" at {self.amount:,g}." if self.amount is not None else ".")
        constant = self.value.constant if self.value else None
        if isinstance(constant, (int, float)) and 0 < constant < float("inf"):
            return f"`{self.name}` is {constant:,.0f}, too high to help."
        return f"`{self.name}` is `{constant}`, which switches the limit off."


class Options:
    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.origins = Origins(tools.inference)

    def given(self, call: Expr, path: str, position: int | None = None) -> Given:
        found = Given([call])
        for index, step in enumerate(path.split(".")):
            inner = Given(hidden=found.hidden)
            for holder in found.values:
                if index == 0:
                    self._in_holder(holder, step, inner, 4, position)
                    self._amendments(holder, step, inner)
                elif step[0].isupper():
                    self._among(holder, step, inner)
                else:
                    self._inside(holder, step, inner, 4)
            found = inner
        return found

    def _among(self, collection: Expr, kind: str, found: Given) -> None:
        for element in self.origins.elements(collection):
            for origin in self.origins.of(*element):
                if kind in (last_name(origin.node), type(origin.node).__name__):
                    found.values.append(origin)
                elif not isinstance(origin.node, (ast.Call, ast.Dict)) and not self.origins.project_functions(*origin):
                    found.hidden.append(origin)

    def _inside(self, value: Expr, key: str, found: Given, hops: int) -> None:
        for origin in self.origins.of(*value):
            node, scope = origin
            name = last_name(node)
            self._amendments(origin, key, found)
            if not hops:
                found.hidden.append(origin)
            elif isinstance(node, ast.Dict) or (isinstance(node, ast.Call) and name[:1].isupper()):
                self._in_holder(origin, key, found, hops)
                found.hidden += [origin] if self.origins.is_extended(origin) else []
            elif isinstance(node, ast.BinOp):
                for side in (node.left, node.right):
                    self._inside(Expr(side, scope), key, found, hops - 1)
            elif isinstance(node, ast.Call) and name in _MERGERS:
                self._in_holder(origin, key, found, hops)
                for part in node.args or [getattr(node.func, "value", ast.Constant(None))]:
                    self._inside(Expr(part, scope), key, found, hops - 1)
            elif not isinstance(node, (ast.Constant, ast.List)) and not self._in_rest(origin, key, found, hops):
                found.hidden.append(origin)

    def _in_holder(self, holder: Expr, key: str, found: Given, hops: int, position: int | None = None) -> None:
        node, scope = holder
        found.holders.append(holder)
        if isinstance(node, ast.Call):
            written = [keyword(node, key, position)]
            spread = [each.value for each in node.keywords if each.arg is None]
        elif isinstance(node, ast.Dict):
            entries = list(zip(node.keys, node.values, strict=True))
            written = [value for name, value in entries if getattr(name, "value", None) == key]
            spread = [value for name, value in entries if name is None]
        else:
            return
        found.values += [Expr(value, scope) for value in written if value]
        for part in spread if not any(written) else ():
            self._inside(Expr(part, scope), key, found, hops - 1)

    def _in_rest(self, origin: Expr, key: str, found: Given, hops: int) -> bool:
        """Look in a function's `**kwargs`, which holds what its callers pass."""
        inference = self.tools.inference
        bindings = inference.codebase.lookup(origin.node.id, origin.scope) if isinstance(origin.node, ast.Name) else []
        if not bindings or bindings[0].how != "declare" or not isinstance(bindings[0].target, ast.arg):
            return False
        function = bindings[0].scope
        for store in self.origins.stores(key):
            if store.owner.scope is function and last_name(store.owner.node) == bindings[0].target.arg:
                found.values.append(store.value)
        for caller in inference.callers(function):
            self._in_holder(Expr(caller.call, caller.scope), key, found, hops - 1)
        return bool(inference.callers(function))

    def _amendments(self, holder: Expr, key: str, found: Given) -> None:
        for store in self.origins.stores(key):
            if any(chain[-1].node is holder.node for chain in self.origins.chains(*store.owner)):
                found.values.append(store.value)

    def items(self, call: Expr, path: str, position: int | None = None) -> list[Expr]:
        """The elements of an option that takes a list."""
        return [item for value in self.given(call, path, position).values for item in self.origins.elements(value)]

    def is_filled(self, call: Expr, path: str, position: int | None = None) -> bool:
        """Whether an option may hold something: a list with an item in it, or a switch that is on."""
        return bool(self.items(call, path, position))

    def read(self, call: Expr, knob: Knob) -> Reading:
        given = self.given(call, knob.path, knob.position)
        written = given.values
        if knob.only_with:
            holders = [each for each in given.holders if all(self._has(each, *need) for need in knob.only_with)]
            written = [value for each in holders for value in self.given(each, knob.path.rpartition(".")[2]).values]
        readings = [self.judged(value, knob) for value in written]
        # A later assignment replaces a constructor's None, so one real limit outweighs it.
        for state in ("on", "off", "hidden") if len(given.holders) < len(written) else ("off", "on", "hidden"):
            if found := [reading for reading in readings if reading.state == state]:
                return max(found, key=lambda reading: reading.amount or 0)
        hidden = next((each for each in given.hidden if self._may_hold(each, call, knob)), None)
        return Reading("hidden" if hidden else "absent", knob, hidden)

    def _has(self, holder: Expr, name: str, wanted: tuple[str | None, ...]) -> bool:
        values = [value.constant for each in self.given(holder, name).values for value in self.values(each)]
        return all(value in wanted for value in values or [None])

    def _may_hold(self, hidden: Expr, call: Expr, knob: Knob) -> bool:
        """A limit that the project never names can only come from a file, or from whoever builds the object."""
        assert isinstance(call.node, ast.Call)
        is_loaded = isinstance(hidden.node, ast.Call) and words(last_name(hidden.node)) & _LOADERS
        is_spread = knob.on == "build" and any(each.arg is None for each in call.node.keywords)
        steps = knob.path.split(".")
        return bool(is_loaded or is_spread or self.mention(next(filter(str.istitle, steps), steps[-1]), call))

    def mention(self, word: str, near: Expr) -> Note | None:
        """Where the project's code, outside its tests, names an option."""
        for module, hits in self.tools.codebase.searches.ask(questions.lines_with, word):
            for line, before, _ in hits if module is near.scope.module or not module.is_test else ():
                if "#" not in before:
                    place = near.scope.place(near.node)._replace(path=module.path, line=line, column=1)
                    return Note(place, f"`{word}` is set here")
        return None

    def values(self, written: Expr) -> Values:
        node, scope = written
        if isinstance(node, ast.Lambda):
            return self.tools.defaults.of(node.body, scope.contents.nested.get(node, scope))
        return self.tools.defaults.of(node, scope)

    def judged(self, written: Expr, knob: Knob) -> Reading:
        values = self.values(written)
        is_vague = not all(value.is_known for value in values)
        for value in values:
            constant = -1 if value.is_number and value.constant < 0 else value.constant
            is_high = value.is_number and (
                constant >= USELESS if knob.unit == "steps" else is_endless(value, knob.unit)
            )
            if is_high or (constant in knob.off and constant is not False):
                # The None that `settings.get("limit")` may give says nothing of what the settings hold.
                is_lookup = is_vague and value.origin and isinstance(value.origin.node, ast.Call) and constant is None
                return Reading("hidden" if is_lookup else "off", knob, written, value=value)
        if any(value.constant is None for value in values) and not is_vague:
            return Reading("absent", knob)
        amount = number(values)
        return Reading("on", knob, written, amount, next((v for v in values if v.constant == amount), None))

    def is_true(self, written: Expr) -> bool | None:
        return truth(self.values(written))
