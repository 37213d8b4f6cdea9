"""What the calls on some lines run, and where else that says to look. Each method gives a conclusion for `routes`."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.effects import Effects
from loopfuse.analyse.objects import Class, Function, Instance, Objects
from loopfuse.analyse.scopes import Address, Expr, Module, Scope
from loopfuse.analyse.syntax import arguments, last_name
from loopfuse.catalog.waiting import RUNNERS
from loopfuse.index import questions, seeds
from loopfuse.index.questions import Kind

# Calls that keep or inspect a function without running it.
_KEEPS = re.compile(
    r"^_*(isinstance|callable|print|signature|getattr|hasattr|setattr|wraps|partial|append|Depends|bind\w*|cast|"
    r"(add|register|set|remove)(?!_task)(_\w+)?|on(_\w+)?|connect|subscribe|from_\w+|debug|info|id|type)$"
)
_STARTS = ("Thread", "Process", "Timer")

# These are plain tuples, since the cache holds thousands of them.
Addresses = tuple[Address, ...]
Mention = tuple[str, str, tuple[int, ...]]  # a path, a name, and the identities of the lines there that may use it
Search = tuple[str, Address | None, Kind]  # a name, and where and how it can be used
# A search to make if one of some functions reaches a model (None if it is always made), and whether it is for a
# function that returns something callable.
Lead = tuple[Search, Addresses | None, bool]
Leads = tuple[list[Mention], list[Lead]]
Sighting = tuple[
    Address,
    int,  # the call's position among its scope's
    tuple[Any, ...] | None,  # its request
    Addresses,  # the functions that it runs
    bool,  # whether those were traced
    bool,  # whether it calls a parameter
    Addresses,  # the functions that are the default of that
    Addresses,  # the functions that it is handed
    bool,  # whether it only keeps those
    bool,  # whether it is handed a library's request
]


class Sightings:
    def __init__(self, effects: Effects) -> None:
        self.effects = effects
        self.inference = effects.inference
        self.codebase = effects.inference.codebase

    def seeds(self, path: str, names: frozenset[str]) -> list[Mention]:
        """The lines of a file that may hold a request."""
        module = self.codebase.modules[path]
        hits = module.ask(seeds.seeds, names, self.effects.settings.model_calls)
        return _grouped((module, line, name) for line, _, name in hits)

    def callbacks_in_loops(self, path: str) -> list[Mention]:
        """What a file's `while` loops call through variables, which may have no name that the search knows."""
        module, codebase = self.codebase.modules[path], self.codebase
        return _grouped(
            (module, line, name)
            for line, owner, name in sorted(module.ask(seeds.indirect_calls), key=lambda hit: hit.after)
            if not owner
            or name in RUNNERS
            or (owner == "self." and not codebase.is_function(name))
            or codebase.searches.ask(questions.is_stored, name)
        )

    def mentions(self, name: str, within: Address | None, kind: Kind) -> list[Mention]:
        return _grouped(self.codebase.mentions(name, within and self.codebase.scope(within), kind))

    def uses(self, path: str, name: str, lines: tuple[int, ...], is_maker: bool) -> tuple[list[Sighting], list[Lead]]:
        """The calls of a name in the scopes that mention it, and the other names that it is given there."""
        module = self.codebase.modules[path]
        found: dict[Scope, list[Sighting]] = {}
        holders: dict[tuple[Search, Binding | Expr], None] = {}
        numbers = sorted(module.numbers[line] for line in lines)
        for line in numbers:
            may_be_stored = is_maker or name[:1].isupper() or not name or f"{name}(" not in module.line(line)
            for scope in module.scope.at_line(line):
                if scope not in found:
                    calls = (each for each in enumerate(scope.contents.calls) if _spans_any(each[1], numbers))
                    found[scope] = self._examined(scope, (each for each in calls if _names(each[1], name)))
                if may_be_stored:
                    holders.update(dict.fromkeys(self._holders(scope, line, name)))
        leads = [lead for holder in holders if (lead := self._lead(*holder))]
        return [sighting for sightings in found.values() for sighting in sightings], leads

    def users(self, address: Address) -> Leads:
        """Where to look once a function is known to reach a model."""
        function = self.codebase.scope(address)
        assert function.parent
        owner, found = function.owner, self._callbacks(function.decorations, function.parent)
        searches: list[Search] = []
        if function.name == "<lambda>":
            found[0].append((address[0], "", (address[1],)))
        elif owner and function.name in ("__call__", "forward"):
            relatives = (*self.inference.ancestors(owner), *self.inference.descendants(owner))
            searches += [(relative.name, None, "type") for relative in relatives]
            searches.append(("self", owner.address, "called"))
        elif owner and function.name == "__init__":
            searches.append((owner.name, None, "any"))
        else:
            searches.append(self._by_name(function))
        return found[0], found[1] + [(search, None, False) for search in searches]

    def callback(self, address: Address, position: int) -> Leads:
        """A function that reaches a model is given to one of the project's: where that calls its parameters."""
        scope = self.codebase.scope(address)
        return self._callbacks([scope.contents.calls[position]], scope)

    def _callbacks(self, calls: list[ast.Call], scope: Scope) -> Leads:
        lines: list[tuple[Module, int, str]] = []
        leads: list[Lead] = []
        for call in calls:
            receivers = self.inference.callees(call, scope).functions[:4]
            leads += self._fields_given(call, scope) if not receivers else ()
            for inner in (inner for receiver in receivers for inner in receiver.scope.inward()):
                called = (used for used in inner.contents.calls if self._calls_a_parameter(used, inner))
                lines += [(inner.module, used.lineno, last_name(used)) for used in called]
                for stored in (binding for found in inner.contents.attributes.values() for binding in found):
                    if isinstance(stored.value, ast.Name) and (given := self._stored_functions(stored, call, scope)):
                        leads.append(
                            ((last_name(stored.target), inner.module.scope.address, "attribute"), given, False)
                        )
        return _grouped(lines), leads

    def _fields_given(self, call: ast.Call, scope: Scope) -> Iterator[Lead]:
        """The fields in which a dataclass or the like is given a function."""
        for made in (each for each in self.inference.infer(call.func, scope) if isinstance(each, Class)):
            for field in self.inference.fields(made.scope):
                given = self.inference.given_for(call, made.scope, field)
                if given and (functions := _functions(self.inference.infer(given, scope))):
                    yield (field, made.scope.module.scope.address, "attribute"), functions, False

    def _calls_a_parameter(self, call: ast.Call, scope: Scope) -> bool:
        bindings = self.codebase.lookup(call.func.id, scope) if isinstance(call.func, ast.Name) else ()
        return any(binding.how == "parameter" for binding in bindings)

    def _default_functions(self, call: ast.Call, scope: Scope) -> Addresses:
        bindings = self.codebase.lookup(last_name(call.func), scope)
        defaults = (Expr(b.value, b.scope.parent or b.scope) for b in bindings if b.how == "parameter" and b.value)
        return _functions(tuple(found for default in defaults for found in self.inference.infer(*default)))

    def _stored_functions(self, stored: Binding, call: ast.Call, scope: Scope) -> Addresses:
        given = Caller(call, scope, True).argument(stored.scope, last_name(stored.value or stored.target))
        return _functions(self.inference.infer(given, scope) if given else ())

    def _by_name(self, function: Scope) -> Search:
        within, kind = self.codebase.visibility(function)
        return function.name, within.address if within else None, kind

    def _holders(self, scope: Scope, line: int, name: str) -> Iterator[tuple[Search, Binding | Expr]]:
        """What is bound or returned on a line, with the search for the name by which it goes from there on."""
        contents = scope.contents
        stored = [(alias, each) for alias, found in contents.attributes.items() for each in found if each.spans(line)]
        for alias, binding in (*scope.bound_on(line), *stored):
            if alias == name and (not binding.value or type(binding.value) in (type(binding.target), ast.Call)):
                continue  # the search that led here covers it
            if isinstance(binding.target, ast.Attribute) or scope.is_class:
                yield (alias, scope.module.scope.address, "attribute"), binding
            else:
                yield (alias, scope.address, "any" if scope.parent else "imported"), binding
        for item in (each for each in contents.items if each.spans(line) and last_name(each.target) != name):
            yield (last_name(item.target), scope.module.scope.address, "any"), item
        for value in contents.returns:
            if value.lineno <= line <= (value.end_lineno or 0):
                yield self._by_name(scope), Expr(value, scope)

    def _lead(self, search: Search, holder: Binding | Expr) -> Lead | None:
        found = self.inference.infer(*holder) if isinstance(holder, Expr) else self.inference.bound_to(holder)
        carried = self._carried(found)
        return None if carried == () else (search, carried, isinstance(holder, Expr))

    def _carried(self, found: Objects) -> Addresses | None:
        """The functions that run if an object, or an item of it, is called. None if that is a request."""
        for _ in range(2):
            found = (*found, *self.inference.elements(found))
        if self.effects.is_callable_model(found):
            return None
        callable_ones = (each for each in found if isinstance(each, (Instance, Function)))
        return _functions(tuple(callee for each in callable_ones for callee in self.inference.invoked(each)))

    def _examined(self, scope: Scope, calls: Iterable[tuple[int, ast.Call]]) -> list[Sighting]:
        return [found for position, call in calls if (found := self._examine(position, call, scope))]

    def _examine(self, position: int, call: ast.Call, scope: Scope) -> Sighting | None:
        effects, callees = self.effects, self.inference.callees(call, scope)
        request, is_passed_on = effects.request(call.func, call, scope), False
        functions = [function.scope for function in callees.functions]
        by_parameter = (
            bool(functions) and self._calls_a_parameter(call, scope) and all(f.name != "__call__" for f in functions)
        )
        name = last_name(call.func)
        keeps = bool(_KEEPS.match(name)) or (name.lstrip("_")[:1].isupper() and name not in _STARTS)
        handed: list[Address] = []
        for inner in (each for each in _references(call) if self._may_be_function(each, scope)):
            given = _functions(self.inference.infer(inner, scope))
            if (
                isinstance(inner, ast.Attribute)
                and not keeps
                and not request
                and (effects.runs_argument(call) or (functions and effects.is_verb(inner.attr)))
            ):
                request = effects.request(inner, call, scope)
                is_passed_on = bool(request)
                given = _functions(tuple(f for f in self.inference.called(inner, scope).functions if f.bound)) or given
            handed += given
        if not (request or functions or handed):
            return None
        runs = () if request else _functions(callees.functions)
        usual = self._default_functions(call, scope) if by_parameter else ()
        plain = request and request.plain()
        return (
            scope.address,
            position,
            plain,
            runs,
            callees.traced,
            by_parameter,
            usual,
            tuple(handed),
            keeps,
            is_passed_on,
        )

    def _may_be_function(self, node: ast.expr, scope: Scope) -> bool:
        """A cheap test that spares inference on the many arguments that are plain data."""
        if isinstance(node, ast.Name):
            bindings = self.codebase.lookup(node.id, scope)
            return any(
                b.how in ("define", "import")
                or isinstance(b.value, (ast.Lambda, ast.Attribute))
                or last_name(b.value or node) == "partial"
                for b in bindings
            )
        return (
            not isinstance(node, ast.Attribute)
            or self.codebase.is_function(node.attr)
            or self.effects.is_verb(node.attr)
        )


def _functions(found: Objects) -> Addresses:
    return tuple(dict.fromkeys([each.scope.address for each in found if isinstance(each, Function)]))


def _grouped(lines: Iterable[tuple[Module, int, str]]) -> list[Mention]:
    return [
        (module.path, name, tuple(module.identities[line] for _, line, _ in group))
        for (module, name), group in groupby(lines, lambda each: (each[0], each[2]))
    ]


def _spans_any(call: ast.Call, lines: list[int]) -> bool:
    index = bisect_left(lines, call.lineno)
    return index < len(lines) and lines[index] <= (call.end_lineno or 0)


def _names(call: ast.Call, name: str) -> bool:
    return last_name(call.func) == name or name in map(last_name, _references(call))


def _references(call: ast.Call) -> Iterator[ast.expr]:
    """The arguments that are written as a function may be."""
    for given in arguments(call):
        if type(given) is ast.Call and given.args and last_name(given) == "partial":
            given = given.args[0]
        if isinstance(given, (ast.Name, ast.Attribute, ast.Lambda)):
            yield given
