"""Finds the objects that a project builds with a framework, and the calls that it makes on each."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

lazy from packaging.version import Version

from loopfuse.analyse.arguments import deferred
from loopfuse.analyse.frameworks.options import Options
from loopfuse.analyse.frameworks.origins import Chain
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import arguments, last_name, spelling
from loopfuse.analyse.tools import Tools
from loopfuse.catalog.frameworks import FRAMEWORKS, Framework
from loopfuse.catalog.waiting import RUNNERS
from loopfuse.index import questions


class Use(NamedTuple):
    """A call on an object, and the chain of fluent calls by which the object got there."""

    call: Expr
    chain: Chain = ()


@dataclass(eq=False)
class Site:
    framework: Framework
    call: Expr  # the builder's call, or a subclass's call of `super().__init__`
    made: list[Expr]  # the calls whose result is the object
    heir: Scope | None = None  # the project's subclass
    runs: list[Use] = field(default_factory=list)


def is_pinned_below(tools: Tools, path: str, distribution: str, version: str) -> bool:
    pinned = tools.pinned(path).get(distribution)
    if pinned is None:
        return False
    return Version(pinned) < Version(version)


class Sites:
    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.options = Options(tools)
        self.origins = self.options.origins
        self._calls_on: dict[str, dict[ast.expr, list[Use]]] = {}

    def imports(self, packages: str) -> bool:
        """Whether the project imports one of these packages, or one that holds it."""
        imported = self.tools.codebase.imported
        return any(
            package.partition(".")[0] in imported("packages")
            and (
                not package.startswith("google.") or any(each.startswith(f"{package}.") for each in imported("google"))
            )
            for package in packages.split()
        )

    @cached_property
    def _found(self) -> list[Site]:
        return [site for row in FRAMEWORKS if self.imports(row.packages) for site in self._sites(row)]

    @cached_property
    def all(self) -> list[Site]:
        for site in self._found:
            site.runs = self._runs(site)
        return self._found

    def _sites(self, framework: Framework) -> Iterator[Site]:
        inference = self.tools.inference
        for builder in framework.builders.split():
            for call in self.library_calls(framework.packages, builder, framework.is_distinct):
                if framework.fix == "options" and not framework.runs and self._has_options(call):
                    continue  # the options are the site
                yield Site(self._as_pinned(framework, call), call, [call])
            for base in self.tools.codebase.classes_based_on(builder) if builder[0].isupper() else ():
                if any(_is(path, framework.packages, builder) for path in inference.library_bases(base)):
                    yield from self._subclass_sites(framework, base)

    def _has_options(self, call: Expr) -> bool:
        given = self.options.given(call, "options", 0 if last_name(call.node)[0].isupper() else None)
        return bool(given.hidden) or any(self.options.is_true(value) is not False for value in given.values)

    def _subclass_sites(self, framework: Framework, heir: Scope) -> Iterator[Site]:
        made = [Expr(caller.call, caller.scope) for caller in self.tools.inference.callers(heir)]
        initialisers = [binding.defined for binding in heir.contents.bindings.get("__init__", ()) if binding.defined]
        if not initialisers:
            yield from (Site(self._as_pinned(framework, call), call, [call], heir) for call in made)
        for initialiser in initialisers:
            for node in initialiser.contents.calls:
                if spelling(node.func) == "super().__init__" and made:
                    yield Site(self._as_pinned(framework, made[0]), Expr(node, initialiser), made, heir)

    def library_calls(self, packages: str, name: str, is_distinct: bool = False) -> Iterator[Expr]:
        """The calls of a library's function, class or `Class.method`."""
        inference, (owner, _, last) = self.tools.inference, name.rpartition(".")
        codebase = inference.codebase
        modules = [m for spelt in codebase.spellings(owner) for m in codebase.containing(spelt)] if owner else [None]
        for module in dict.fromkeys(modules):
            for call, scope in inference.codebase.uses(last, module):
                callees = inference.callees(call, scope)
                paths = [each.path for each in callees.externals if owner or is_distinct or "(" not in each.path]
                is_guessed = not callees.traced and (is_distinct or self._lacks_import(call, scope, packages))
                if is_guessed or any(_is(path, packages, name) for path in paths):
                    yield Expr(call, scope)

    def _lacks_import(self, call: ast.Call, scope: Scope, packages: str) -> bool:
        """Whether a file that uses a library names one of its classes without having imported it."""
        is_unbound = isinstance(call.func, ast.Name) and not self.tools.codebase.lookup(call.func.id, scope)
        return is_unbound and not scope.module.ask(questions.packages).isdisjoint(packages.split())

    def _as_pinned(self, framework: Framework, call: Expr) -> Framework:
        path = call.scope.module.path
        for condition, changes in framework.older:
            if all(is_pinned_below(self.tools, path, *each.split("<")) for each in condition.split()):
                framework = framework._replace(**changes)
        return framework

    def _runs(self, site: Site) -> list[Use]:
        framework = site.framework
        if framework.takers:
            takers = (c for name in framework.takers.split() for c in self.library_calls(framework.packages, name))
            return [Use(call) for call in takers if self._takes(call, site)]
        runs = [use for method in framework.runs.split() for use in self.calls_on(site, method)]
        return runs or ([Use(site.call)] if not framework.runs or framework.runs == "until_done" else [])

    def _takes(self, call: Expr, site: Site) -> bool:
        assert isinstance(call.node, ast.Call)
        return any(self.is_object(Expr(given, call.scope), site) for given in arguments(call.node))

    def is_object(self, value: Expr, site: Site) -> bool:
        return any(chain[-1] in site.made for chain in self.origins.chains(*value))

    def calls_on(self, site: Site, method: str) -> list[Use]:
        if method not in self._calls_on:
            table = self._calls_on[method] = {}
            for call, receiver in self.receivers(method):
                for chain in self.origins.chains(*receiver):
                    table.setdefault(chain[-1].node, []).append(Use(call, chain))
        found = (use for made in site.made for use in self._calls_on[method].get(made.node, ()))
        return [use for use in found if site.call.scope.module.is_test or not use.call.scope.module.is_test]

    def receivers(self, method: str) -> Iterator[tuple[Expr, Expr]]:
        """Each call of a method with this name, and the object on which it is made."""
        if method == "()":
            links = (link for links in self.tools.reach.links.values() for link in links.values())
            calls = [(link.call, link.scope) for link in links if link.request and link.request.path.endswith("()")]
            calls += [use for site in self._found if "()" in site.framework.runs for use in self._calls_by_name(site)]
            runners = (use for name in (*RUNNERS, "run") for use in self.tools.codebase.uses(name))
            calls += [(inner, scope) for call, scope in runners if (inner := deferred(call))]
            yield from ((Expr(call, scope), Expr(call.func, scope)) for call, scope in dict.fromkeys(calls))
            return
        for call, scope in self.tools.codebase.uses(method):
            if isinstance(call.func, ast.Attribute):
                yield Expr(call, scope), Expr(call.func.value, scope)

    def _calls_by_name(self, site: Site) -> Iterator[tuple[ast.Call, Scope]]:
        """The calls of whatever has the name to which the object is assigned."""
        for node, scope in site.made:
            for name, bindings in (*scope.contents.bindings.items(), *scope.contents.attributes.items()):
                if any(binding.value is node for binding in bindings):
                    yield from self.tools.codebase.uses(name, scope.module)

    def holders(self, site: Site) -> list[Site]:
        """The teams and agents that have this one as a member."""
        return [other for other in self.all if other is not site and site in self.members(other)]

    def members(self, site: Site) -> list[Site]:
        if site not in self._members:
            names = site.framework.members.split()
            elements = [item for name in names for item in self.options.items(site.call, name, _first(name))]
            self._members[site] = self.sites_of(elements)
        return self._members[site]

    def sites_of(self, values: list[Expr]) -> list[Site]:
        origins = [chain[-1] for value in values for chain in self.origins.chains(*value)]
        return [self._by_origin[origin] for origin in dict.fromkeys(origins) if origin in self._by_origin]

    @cached_property
    def _members(self) -> dict[Site, list[Site]]:
        return {}

    @cached_property
    def _by_origin(self) -> dict[Expr, Site]:
        return {made: site for site in self.all for made in site.made}


def _first(option: str) -> int | None:
    """A team's list of members may be its first argument."""
    return 0 if option in ("participants", "agents", "members", "nodes") else None


def _is(path: str, packages: str, name: str) -> bool:
    plain = path.replace("()", "")
    return plain.endswith(f".{name}") and any(re.match(rf"{re.escape(each)}\.", plain) for each in packages.split())
