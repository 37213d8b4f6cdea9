"""The files of one project, and the searches that the index makes cheap."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from loopfuse.analyse.scopes import WORD_CHARACTERS, Binding, Module, Scope
from loopfuse.index import ModuleTable, Summary

# How a name is used: as an attribute, as a module's own name, only by calling it, or as a class in an annotation.
Kind = Literal["any", "attribute", "global", "called", "type"]


def declares(before: str) -> bool:
    """Whether the text before a name shows that it is being defined or imported."""
    return before in ("def ", "async def ", "class ") or before.startswith(("from ", "import "))


def _last_word(text: str) -> str:
    return text[len(text.rstrip(WORD_CHARACTERS)) :]


def _is_use(before: str, after: str, kind: Kind) -> bool:
    """Whether a word stands in code as something that is called, passed or stored, as against in prose."""
    if after[:1] == "(" or kind == "called":
        return after[:1] == "("
    if before.startswith("@"):
        return True
    if kind == "type":
        return not before.endswith(("-> ", "List[", "list["))
    in_text = before.count('"') % 2 and "{" not in before
    return not in_text and (after[:1] in ",)]}[." or after.startswith((" if ", " else ", " or ", " for ", "  #")))


class Codebase:
    def __init__(self, summaries: Sequence[Summary]) -> None:
        self.modules = {summary.path: Module(summary, number) for number, summary in enumerate(summaries)}
        self._table = ModuleTable(self.modules)
        self._vocabularies = [(module.summary.words, module) for module in self.modules.values()]
        self._containing: dict[str, list[Module]] = {}
        self._globals: dict[tuple[Module, str], list[Binding]] = {}

    def module(self, name: str, importer: Module) -> Module | None:
        path = self._table.find(name, importer.path)
        return self.modules[path] if path else None

    def containing(self, word: str) -> list[Module]:
        if word not in self._containing:
            self._containing[word] = [module for known, module in self._vocabularies if word in known]
        return self._containing[word]

    @cached_property
    def imported_packages(self) -> frozenset[str]:
        return frozenset(name.partition(".")[0] for m in self.modules.values() for name, _ in m.summary.imports)

    @cached_property
    def function_names(self) -> frozenset[str]:
        return frozenset(name for module in self.modules.values() for _, _, name in module.summary.functions)

    def spellings(self, name: str) -> Iterator[tuple[Module, str]]:
        """Each module that uses a name, with what it calls it there."""
        names = [name]
        for spelt in names:
            for module in self.containing(spelt):
                yield module, spelt
                names += [new for old, new in module.summary.renames if old == spelt and new not in names]

    @staticmethod
    def visibility(function: Scope) -> tuple[Scope | None, Kind]:
        """Where, and in what form, a function's name can be used."""
        if function.owner:
            is_private = function.name.startswith("__") and not function.name.endswith("__")
            return function.owner if is_private else None, "attribute"
        return (function.parent, "any") if function.in_function else (None, "global")

    def mentions(self, name: str, within: Scope | None, kind: Kind) -> Iterator[tuple[Module, int, str]]:
        """The lines that may use a name, judged by their text alone, with the name's spelling there."""
        if within:
            places: Iterable[tuple[Module, str]] = [(within.module, name)]
        else:
            places = (
                [(module, name) for module in self.containing(name)] if kind == "attribute" else self.spellings(name)
            )
        for module, spelt in places:
            is_visible = kind != "global" or module.can_name(spelt)
            for line, before, after in module.lines_with(spelt):
                if within and not within.first_line <= line <= within.last_line:
                    continue
                if before.endswith("."):
                    owner = _last_word(before[:-1])
                    is_library = owner in module.standard_imports
                    plausible = not is_library and (kind != "global" or owner in module.imported_names)
                else:
                    plausible = kind != "attribute" and is_visible and not declares(before)
                if plausible and _is_use(before, after, kind):
                    yield module, line, spelt

    def calls_on_line(self, module: Module, line: int) -> Iterator[tuple[ast.Call, Scope]]:
        """The calls that span a line, decorators included, with the scope in which each is read."""
        for scope in module.scope.at_line(line):
            calls = [(call, scope) for call in scope.contents.calls]
            if scope.parent and scope.decorators and line < scope.place().line:
                calls = [(call, scope.parent) for call in scope.decorations]
                calls += [(call, scope.parent) for call in scope.decorators if isinstance(call, ast.Call)]
            for call, where in calls:
                if call.lineno <= line <= (call.end_lineno or line):
                    yield call, where

    def lookup(self, name: str, scope: Scope) -> list[Binding]:
        """The bindings that a name can refer to, by Python's scope rules."""
        for outer in scope.outward():
            if outer.parent is None:
                return self.global_bindings(outer.module, name)
            contents = outer.contents
            if name in contents.bindings and name not in contents.outer_names and (outer is scope or outer.is_function):
                return contents.bindings[name]
        return []

    def global_bindings(self, module: Module, name: str) -> list[Binding]:
        if (module, name) in self._globals:
            return self._globals[module, name]
        found = self._globals[module, name] = list(module.scope.contents.bindings.get(name, ()))
        if "global" in module.summary.words:
            for line, before, after in module.lines_with("global"):
                if not before and name in after:
                    contents = module.scope.at_line(line)[0].contents
                    if name in contents.outer_names:
                        found += [binding for binding in contents.bindings.get(name, ()) if binding not in found]
        for starred in module.scope.contents.star_imports if not found else ():
            if source := self.module(starred, module):
                found += self.global_bindings(source, name)
        return found

    def attribute_stores(self, name: str, owner: Scope) -> list[Binding]:
        """The assignments to `self.name` in a class's own methods."""
        lines = owner.module.summary.stores.get(name, ())
        scopes = [owner.at_line(line)[0] for line in lines if owner.first_line <= line <= owner.last_line]
        return [
            binding
            for scope in dict.fromkeys(scopes)
            for binding in scope.contents.attributes.get(name, ())
            if isinstance(binding.target, ast.Attribute)
            and isinstance(binding.target.value, ast.Name)
            and any(outer.owner is owner and outer.receiver == binding.target.value.id for outer in scope.outward())
        ]

    def is_set_from_outside(self, name: str) -> bool:
        """Whether an attribute of this name is assigned on some object other than `self`."""
        return any(
            f"self.{name}" not in module.lines[line - 1].partition("=")[0]
            for module in self.containing(name)
            for line in module.summary.stores.get(name, ())
            if not module.is_test
        )

    def classes_based_on(self, name: str) -> Iterator[Scope]:
        for module, spelt in self.spellings(name):
            for line, _, bases in module.summary.classes:
                if spelt in bases:
                    yield module.scope.at_line(line)[0]

    def methods_named(self, name: str) -> list[Scope]:
        found = [
            module.scope.outermost_function(first)
            for module in self.containing(name)
            if not module.is_test
            for first, _, function in module.summary.functions
            if function == name
        ]
        return [scope for scope in found if scope.owner]
