"""The files of one project, and the searches that the index makes cheap."""

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, cast

from loopfuse.analyse.arguments import deferred
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.scopes import Address, Expr, Module, Scope
from loopfuse.analyse.syntax import arguments, last_name, variable
from loopfuse.catalog.models import REQUEST_WORDS
from loopfuse.catalog.python import GROWS
from loopfuse.index import ModuleTable, Summary, questions, seeds
from loopfuse.index.imports import submodule
from loopfuse.index.ledger import Ledger, Premise
from loopfuse.index.questions import Kind
from loopfuse.index.reading import Searches


class Codebase:
    """Every conclusion shares it, so whatever it remembers must give its premises again on each use."""

    def __init__(self, summaries: Sequence[Summary], ledger: Ledger) -> None:
        self.ledger = ledger
        self.modules = {summary.path: Module(summary, ledger) for summary in summaries}
        self.searches = Searches(self.modules.values(), ledger)
        self._table = ModuleTable(self.modules)
        self._shared: dict[tuple[object, ...], tuple[Any, set[Premise]]] = {}
        ledger.tables["imports"] = ledger.conclude(("imports", *self.modules), self._imports)

    def shared[T](self, work_out: Callable[..., T], *arguments: Hashable) -> T:
        """Work something out once for all conclusions. It must depend on the files and its arguments alone."""
        known = self._shared.get((work_out, *arguments))
        if known is None:
            value, premises = self.ledger.watch(work_out, self, *arguments)
            known = self._shared[(work_out, *arguments)] = value, self.ledger.bundled(premises)
        self.ledger.premises |= known[1]
        return cast(T, known[0])

    def _imports(self) -> dict[str | tuple[str], object]:
        modules = self.modules.values()
        google = (each for module in modules for each in module.ask(questions.imports_from, "google"))
        return {
            "packages": frozenset(name for module in modules for name in module.ask(questions.packages)),
            "google": frozenset(f"{name}.{part}." for name, taken in google for part in taken or [""]),
            "requests": self._requests(),
            **{(folder,): True for folder in self._folders()},
        }

    def _requests(self) -> frozenset[str]:
        modules = self.modules.values()
        known = REQUEST_WORDS.union(*(module.ask(seeds.library_methods) for module in modules))
        return known.union(new for module in modules for new in module.ask(seeds.renamed, known))

    def _folders(self) -> set[str]:
        names = {
            submodule(name, taken) if taken else name: module
            for module in self.modules.values()
            for package in sorted(module.ask(questions.packages))
            if not self.module(package, module)
            for name, each in module.ask(questions.imports_from, package)
            for taken in ("", *each)
        }
        inside = [name for name, module in names.items() if self.module(name, module)]
        return {name.rsplit(".", depth)[0] for name in inside for depth in range(1, name.count(".") + 1)}

    def is_folder(self, name: str) -> bool:
        """Whether a dotted name leads to the project's modules, as a namespace package's does."""
        return bool(self.ledger.look_up("imports", (name,)))

    def imported(self, what: Literal["packages", "google", "requests"]) -> frozenset[str]:
        """The packages outside the standard library; the names taken from `google`; or those of requests."""
        return cast(frozenset[str], self.ledger.look_up("imports", what))

    def scope(self, address: Address) -> Scope:
        found = self.modules[address[0]].scope.find(address)
        assert found, address
        return found

    def module(self, name: str, importer: Module) -> Module | None:
        self.ledger.premises.add(("", "imported", name, importer.path))
        path = self._table.find(name, importer.path)
        return self.modules[path] if path else None

    def containing(self, word: str) -> list[Module]:
        return self.searches.containing(word)

    def is_function(self, name: str) -> bool:
        """Whether any outermost function has this name."""
        return self.searches.is_function(name)

    def spellings(self, name: str) -> list[str]:
        """A name, and those that imports give it."""
        names = [name]
        for spelt in names:
            for _, renamed in self.searches.ask(questions.renames, spelt):
                names += [new for new in renamed if new not in names]
        return names

    @staticmethod
    def visibility(function: Scope) -> tuple[Scope | None, Kind]:
        """Where, and in what form, a function's name can be used. For `imported`, the scope is where it comes from."""
        if function.owner:
            is_private = function.name.startswith("__") and not function.name.endswith("__")
            return function.owner if is_private else None, "attribute"
        return function.parent, "any" if function.in_function else "imported"

    def mentions(
        self, name: str, within: Scope | None, kind: Kind, to_run: bool = False
    ) -> Iterator[tuple[Module, int, str]]:
        """The lines that may use a name, judged by their text alone, with the name's spelling there."""
        if within:
            hits = within.module.ask(questions.mentions, name, "any" if kind == "imported" else kind, to_run)
            yield from ((within.module, hit.line, name) for hit in hits if within.holds(hit.line))
        for spelt in [] if within and kind != "imported" else [name] if kind == "attribute" else self.spellings(name):
            for module, hits in self.searches.ask(questions.mentions, spelt, kind, to_run):
                yield from ((module, hit.line, spelt) for hit in hits)

    def calls_on_line(self, module: Module, line: int) -> Iterator[tuple[ast.Call, Scope]]:
        """The calls that span a line, decorators included, with the scope in which each is read."""
        for scope in module.scope.at_line(line):
            calls, where = scope.contents.calls, scope
            if scope.parent and scope.decorators and line < scope.place().line:
                calls = [*scope.decorations, *(call for call in scope.decorators if isinstance(call, ast.Call))]
                where = scope.parent
            yield from [(call, where) for call in calls if call.lineno <= line <= (call.end_lineno or line)]

    def uses(self, name: str, only: Module | None = None, tests: bool = True) -> Iterator[tuple[ast.Call, Scope]]:
        """The calls of anything with this name, including those made through an executor or `partial`."""
        for spelt in [name] if only else self.spellings(name):
            found = [(only, only.ask(questions.uses, name))] if only else self.searches.ask(questions.uses, spelt)
            for module, hits in found:
                yield from self._calls_at((module, hit.line, spelt) for hit in hits if tests or not module.is_test)

    def calls_of(self, name: str, within: Scope | None, kind: Kind, tests: bool) -> Iterator[tuple[ast.Call, Scope]]:
        mentions = self.mentions(name, within, kind, to_run=True)
        return self._calls_at(each for each in mentions if tests or not each[0].is_test)

    def _calls_at(self, mentions: Iterable[tuple[Module, int, str]]) -> Iterator[tuple[ast.Call, Scope]]:
        seen = set()
        for module, line, spelt in mentions:
            for call, scope in self.calls_on_line(module, line):
                if call in seen:
                    continue
                if last_name(call.func) == spelt:
                    seen.add(call)
                    yield call, scope
                if any(last_name(given) == spelt for given in arguments(call)) and (inner := deferred(call)):
                    seen.add(call)
                    yield inner, scope

    def lookup(self, name: str, scope: Scope) -> list[Binding]:
        """The bindings that a name can refer to, by Python's scope rules."""
        outer = scope
        while outer.parent:
            if outer is scope or outer.is_function:
                contents = outer.contents
                if name in contents.bindings and name not in contents.outer_names:
                    return contents.bindings[name]
            outer = outer.parent
        return self.global_bindings(outer.module, name)

    def global_bindings(self, module: Module, name: str) -> list[Binding]:
        return self.shared(Codebase._global_bindings, module, name)

    def _global_bindings(self, module: Module, name: str, tried: set[Module] | None = None) -> list[Binding]:
        tried = tried or {module}
        found = list(module.scope.contents.bindings.get(name, ()))
        for hit in module.ask(questions.declares_global, name):
            contents = module.scope.at_line(hit.line)[0].contents
            if name in contents.outer_names:
                found += [binding for binding in contents.bindings.get(name, ()) if binding not in found]
        for starred in module.scope.contents.star_imports if not found else ():
            if (source := self.module(starred, module)) and source not in tried:
                tried.add(source)
                found += self._global_bindings(source, name, tried)
        return found

    def attribute_stores(self, name: str, owner: Scope) -> list[Binding]:
        """The assignments to `self.name` in a class's own methods."""
        return self.shared(Codebase._attribute_stores, name, owner)

    def _attribute_stores(self, name: str, owner: Scope) -> list[Binding]:
        hits = owner.module.ask(questions.stores, name)
        scopes = [owner.at_line(hit.line)[0] for hit in hits if owner.holds(hit.line)]
        return [
            binding
            for scope in dict.fromkeys(scopes)
            for binding in scope.contents.attributes.get(name, ())
            if isinstance(binding.target, ast.Attribute)
            and isinstance(binding.target.value, ast.Name)
            and any(outer.owner is owner and outer.receiver == binding.target.value.id for outer in scope.outward())
        ]

    def put_into(self, holder: Binding) -> list[Expr]:
        """What a file appends to the collection that a variable holds, or stores in it by key."""
        return self.shared(Codebase._put_into, holder)

    def _put_into(self, holder: Binding) -> list[Expr]:
        name, home = variable(holder.target), holder.scope
        if is_local := home.is_function and isinstance(holder.target, ast.Name):
            scopes = [home]
        else:
            hits = home.module.ask(questions.fills, last_name(holder.target))
            scopes = list(dict.fromkeys(home.module.scope.at_line(hit.line)[0] for hit in hits))
            scopes = [each for each in scopes if not home.owner or each.owner is home.owner]
        found = []
        for scope in scopes:
            stored = (
                (each.target, each.value) for each in scope.contents.items if each.how == "assign" and not each.part
            )
            added = (
                (each.func, each.args[-1])
                for each in scope.contents.calls
                if each.args and last_name(each.func) in GROWS
            )
            found += [
                Expr(value, scope)
                for into, value in (*stored, *added)
                if value and variable(getattr(into, "value", into)) == name
            ]
        # A function's own lists mostly gather data, which is dear to trace.
        return [each for each in found if not is_local or last_name(each.node)[:1].isupper()]

    def stores_to(self, attribute: ast.Attribute, module: Module) -> list[Binding]:
        """A file's assignments to an attribute that are spelt as this one is."""
        hits = module.ask(questions.stores, attribute.attr)
        scopes = dict.fromkeys(module.scope.at_line(hit.line)[0] for hit in hits)
        stores = (each for scope in scopes for each in scope.contents.attributes.get(attribute.attr, ()))
        return [each for each in stores if variable(each.target) == variable(attribute)]

    def is_set_from_outside(self, name: str) -> bool:
        """Whether an attribute of this name is assigned on some object other than `self`."""
        return any(not module.is_test for module, _ in self.searches.ask(questions.sets_from_outside, name))

    def classes_based_on(self, name: str) -> Iterator[Scope]:
        for spelt in self.spellings(name):
            for module, hits in self.searches.ask(questions.heirs, spelt):
                yield from (module.scope.at_line(hit.line)[0] for hit in hits)

    def methods_named(self, name: str) -> list[Scope]:
        return self.shared(Codebase._methods_named, name)

    def _methods_named(self, name: str) -> list[Scope]:
        found = [
            module.scope.outermost_function(hit.line)
            for module, hits in self.searches.ask(questions.definitions, name)
            if not module.is_test
            for hit in hits
        ]
        return [scope for scope in found if scope.owner]
