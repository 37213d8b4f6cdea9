"""What one call does by itself: asks a model, polls a job, waits for outside work, sleeps, or starts a guard."""

import ast
import re
import sys
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, Literal, NamedTuple

from loopfuse.analyse.inference import Callees, Inference
from loopfuse.analyse.objects import External, Objects
from loopfuse.analyse.scopes import Expr, Module, Scope
from loopfuse.analyse.syntax import arguments, last_name, spelling, variables, walk, words
from loopfuse.analyse.tracing import assigned
from loopfuse.catalog import models, vocabulary, waiting
from loopfuse.catalog.models import JobApi, ModelApi
from loopfuse.index import questions
from loopfuse.model.settings import Settings

_APIS_BY_METHOD: dict[str, list[ModelApi]] = {}
for _api in models.MODEL_APIS:
    for _method in _api.methods.split():
        _APIS_BY_METHOD.setdefault(_method, []).append(_api)
_JOB_METHODS = frozenset(models.JOB_METHODS.split())
_ENDINGS = "|".join(models.MODEL_ENDINGS)
_STATUS = r"""['".](?:\w+_)?(?:status|state|done)\b"""
_WAITING_HELPER = re.compile(waiting.WAITING_HELPERS)
_GUARD = r"(^|\.)(_loopfuse|loopfuse\.guard)\.\w+$"


class Request(NamedTuple):
    """A call that leaves the project for a model provider."""

    kind: Literal["request", "run", "poll"]
    path: str  # the library's path, or the call's spelling where the object cannot be traced
    paid: bool = True
    job: JobApi | None = None

    def plain(self) -> tuple[Any, ...]:
        """As builtins, for a conclusion."""
        return self.kind, self.path, self.paid, self.job and tuple(self.job)

    @classmethod
    def of(cls, plain: tuple[Any, ...]) -> Request:
        kind, path, paid, job = plain
        return cls(kind, path, paid, job and JobApi._make(job))


@cache
def _library_request(path: str) -> Request | None:
    owner, _, method = path.rpartition(".")
    if method.endswith("()") or method in ("__call__", "forward"):
        owner, method = (path if method.endswith("()") else owner), "()"
    for api in _APIS_BY_METHOD.get(method, ()):
        matches = re.match(rf"({api.packages})\b", path) and re.search(api.on, owner)
        if matches and not (api.but_not and re.search(api.but_not, owner)):
            return Request(api.kind, path, api.paid)
    return None


@cache
def _by_ending(path: str) -> Request | None:
    if re.search(_ENDINGS, path):
        return Request("request", path)
    for job in models.JOB_APIS if path.rpartition(".")[2] in _JOB_METHODS else ():
        if re.search(job.status, path) and re.match(job.packages, path):
            return Request("poll", path, job=job)
    return None


@cache
def _library_wait(path: str) -> str | None:
    return "a person" if re.match(waiting.PERSON, path) else "a queue" if re.match(waiting.QUEUE, path) else None


@cache
def _method_wait(name: str) -> str | None:
    return next((what for what, names in waiting.WAITING_METHODS.items() if re.match(names, name)), None)


def _speaks_of_models(module: Module) -> bool:
    return module.ask(questions.has_word, *models.URL_WORDS) or module.ask(questions.matches, r"""["']model["']""")


def _signal(call: ast.Call) -> bool:
    """Whether a call is `wait` on an event or a condition."""
    named = words(last_name(call.func.value)) if isinstance(call.func, ast.Attribute) else frozenset()
    return last_name(call.func) == "wait" and bool(named & (waiting.SIGNALS | vocabulary.STOP_FLAG))


def _surroundings(scope: Scope) -> Scope:
    """A method's class, or else the module."""
    return next(outer for outer in scope.outward() if outer.is_class or not outer.parent)


def _reads_status(scope: Scope) -> bool:
    return bool(words(scope.name) & vocabulary.STATUS or (scope.matches(_STATUS) and re.search(_STATUS, scope.code)))


def _is_standard(path: str) -> bool:
    return path.partition(".")[0] in sys.stdlib_module_names


class Effects:
    def __init__(self, inference: Inference, settings: Settings) -> None:
        self.inference = inference
        self.settings = settings

    def request(self, node: ast.expr, call: ast.Call, scope: Scope) -> Request | None:
        """The request that `node` makes when called: it is the function of `call`, or is handed to it."""
        callees = self.inference.callees(call, scope) if node is call.func else self.inference.called(node, scope)
        spelt = spelling(node)
        if self._listed(self.settings.model_calls, node, callees):
            return Request("request", spelt)
        if callees.traced and not callees.externals:
            return None
        paths = [external.path for external in callees.externals]
        if found := next(filter(None, map(_library_request, paths)), None):
            return found
        if found := next(filter(None, map(_by_ending, [*paths, spelt])), None):
            return found
        name = last_name(node)
        if name in models.HTTP_SENDS or name == "get":
            is_http = any(re.match(models.HTTP_PACKAGES, path) for path in paths)
            if is_http or (not paths and words(spelt) & {"session", "http", "httpx", "requests", "client"}):
                return self._http(call, scope, spelt)
        if (paths and all(map(_is_standard, paths))) or (callees.functions and not self._only_abstract(callees)):
            return None
        return self._by_name(node, call, spelt, paths)

    @staticmethod
    def is_callable_model(objects: Objects) -> bool:
        paths = [found.path for found in objects if isinstance(found, External)]
        return any(_library_request(path) or _by_ending(path) for path in paths)

    @staticmethod
    def is_verb(name: str) -> bool:
        return name in _APIS_BY_METHOD or name in _JOB_METHODS or name in models.ENDING_METHODS

    @staticmethod
    def runs_argument(call: ast.Call) -> bool:
        """Whether a call looks like one that runs the function given to it: an executor's, or a retry helper."""
        name = last_name(call.func)
        runners = {"retry", "retries", "retryer", "retrier", "backoff", "map", "thread", "call"}
        return name in waiting.RUNNERS or bool(words(name) & runners)

    @staticmethod
    def _only_abstract(callees: Callees) -> bool:
        return all(function.scope.is_abstract for function in callees.functions)

    @staticmethod
    def _by_name(node: ast.expr, call: ast.Call, spelt: str, paths: list[str]) -> Request | None:
        name, given = last_name(node), {keyword.arg for keyword in call.keywords}
        if spelt.endswith("messages.create") and "threads" not in spelt and given & models.MESSAGE_ARGUMENTS:
            return Request("request", spelt)
        not_a_request = name[:1].isupper() or words(name) & {"count", "counter", "token", "tokens", "cost", "trim"}
        if {"model", "messages"} <= given and node is call.func and not not_a_request and not paths:
            return Request("request", spelt)
        if not isinstance(node, ast.Attribute):
            named = words(name) & {"llm", "lm"} and not words(name) - {"llm", "lm", "call", "fn", "func", "ask"}
            return Request("request", spelt) if named and node is call.func and not paths else None
        noun = last_name(node.value)
        head = re.split(r"_(?=[^_]+$)", noun.lower())[-1]
        if name in models.MODEL_VERBS and (head in models.MODEL_NOUNS or "llm" in words(noun)):
            return Request("run" if head in ("agent", "chain", "crew") else "request", spelt)
        if head in models.WEAK_MODEL_NOUNS and name in models.WEAK_MODEL_VERBS:
            return Request("request", spelt)
        if (head in ("model", "chat") or "model" in words(noun)) and name in models.MODEL_ONLY_VERBS:
            return Request("request", spelt)
        return None

    def _http(self, call: ast.Call, scope: Scope, spelt: str) -> Request | None:
        if last_name(call.func) == "get" and not _reads_status(scope):
            return None
        options = (each.value for each in call.keywords if each.arg not in ("headers", "timeout", "params"))
        given = [Expr(each, scope) for each in (*call.args, *options)]
        texts = self.strings(given, ask_callers=False)
        if not any(re.match(r"https?://\w", text) for text in texts):  # else it knows where it sends, and what for
            texts = self.strings(given)
        if isinstance(call.func, ast.Attribute):
            clients = self.inference.infer(call.func.value, scope)
            texts |= self.strings([made for client in clients if (made := getattr(client, "made", None))])
        joined = " ".join(text for text in texts if len(text) < 200)
        to_provider = re.search(models.MODEL_HOSTS, joined)
        if last_name(call.func) == "get" or ("GET" in texts and "POST" not in texts):
            polls = (
                to_provider or re.search(models.JOB_URLS, joined) or _surroundings(scope).matches(models.JOB_REQUEST)
            )
            return (
                Request("poll", spelt, job=models.HTTP_JOB)
                if polls and _reads_status(scope) and not re.search(r"/models/?( |$)", joined)
                else None
            )
        has_prompt = texts & models.PROMPT_KEYS and texts & models.TUNING_KEYS
        if to_provider or has_prompt or re.search(models.MODEL_URLS, joined):
            return Request("request", spelt, bool(to_provider) or not re.search(models.LOCAL_URLS, joined))
        return None

    def strings(self, expressions: list[Expr], hops: int = 4, ask_callers: bool = True) -> set[str]:
        """The string constants and keyword names that go into some expressions."""
        found: set[str] = set()
        seen = set(expressions)
        is_asked = self._may_be_given_a_prompt if ask_callers else lambda _: False
        for _ in range(hops):
            further: list[Expr] = []
            for node, scope in expressions[:40]:
                for part in walk(node):
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        found.add(part.value)
                    elif isinstance(part, ast.keyword) and part.arg:
                        found.add(part.arg)
                    elif isinstance(part, ast.Call) and (callees := self.inference.callees(part, scope)).traced:
                        further += [Expr(v, f.scope) for f in callees.functions[:2] for v in f.scope.contents.returns]
                for _, read in variables(node):
                    further += assigned(self.inference, read, scope, is_asked)
            expressions = [expression for expression in dict.fromkeys(further) if expression not in seen]
            seen.update(expressions)
        return found

    def _may_be_given_a_prompt(self, function: Scope) -> bool:
        """Whether a function is used by a module that speaks of a model's endpoint or request."""
        name = function.owner.name if function.owner and function.name == "__init__" else function.name
        return any(map(_speaks_of_models, self.inference.codebase.containing(name)))

    def waits_for(self, call: ast.Call, scope: Scope) -> str | None:
        """The outside work that a call waits for, such as `a person`."""
        if found := self._waits(call.func, self.inference.callees(call, scope), bool(call.args)):
            return found
        if _signal(call):
            # An event that is never cleared, such as one for pausing, lets every pass through once it is set.
            owner = spelling(call.func).rpartition(".")[0]
            is_cleared = f"{owner}.clear()" in scope.code or words(owner) & {"condition", "cond", "cv"}
            return "a signal" if is_cleared and not words(owner) & vocabulary.STOP_FLAG else None
        if last_name(call.func) not in waiting.RUNNERS:
            return None
        for given in call.args:
            parts = walk(given.body) if isinstance(given, ast.Lambda) else ()
            for inner in [part.func for part in parts if isinstance(part, ast.Call)] or [given]:
                if found := self._waits(inner, self.inference.called(inner, scope), False):
                    return found
        return None

    def _waits(self, node: ast.expr, callees: Callees, has_arguments: bool) -> str | None:
        name = last_name(node)
        if self._listed(self.settings.pacing_calls, node, callees):
            return f"`{spelling(node)}`"
        for external in callees.externals:
            if found := _library_wait(external.path):
                return found
        if _WAITING_HELPER.match(name):
            return "outside input"
        if not isinstance(node, ast.Attribute):
            return None
        if name in ("get", "poll") and words(last_name(node.value)) & waiting.QUEUE_NOUNS:
            return "a queue" if name == "poll" or not has_arguments else None
        if name == "input" and not callees.functions and not words(spelling(node.value)) & waiting.CONSOLES:
            return None
        if callees.traced and callees.functions and name in ("receive", "listen", "consume", "pull", "accept"):
            return None
        return _method_wait(name)

    def sleeps(self, call: ast.Call, scope: Scope) -> bool:
        paths = (found.path for found in self.inference.callees(call, scope).externals)
        return any(re.match(waiting.SLEEP, path) for path in paths) or (_signal(call) and bool(arguments(call)))

    def is_own_guard(self, node: ast.expr, scope: Scope) -> bool:
        """Whether this is a function of loopfuse's guard."""
        module = self.settings.guard_module
        for path in self.inference.paths(node, scope):
            if re.search(_GUARD, path) or (module and path.rpartition(".")[0] == module):
                return True
        folder = module and module.replace(".", "/") + "/"
        functions = self.inference.called(node, scope).functions if folder else ()
        return any(f"/{folder}" in f"/{function.scope.module.path}" for function in functions)

    def is_guard_step(self, call: ast.Call, scope: Scope) -> bool:
        """Whether a call enforces a budget: a guard's `step`, or a call that the settings name."""
        paths = self.inference.paths(call.func, scope) if last_name(call.func) in ("step", "astep") else ()
        return any("loopfuse" in path for path in paths) or self.is_team_guard(call.func, scope)

    def is_team_guard(self, node: ast.expr, scope: Scope) -> bool:
        patterns = self.settings.guard_calls
        return bool(patterns) and self._listed(patterns, node, self.inference.called(node, scope))

    @staticmethod
    def _listed(patterns: tuple[str, ...], node: ast.expr, callees: Callees) -> bool:
        if not patterns:
            return False
        names = [spelling(node), *(external.path for external in callees.externals)]
        for function in callees.functions:
            module = function.scope.module.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            names.append(f"{module}.{function.scope.qualified_name}".removesuffix(".__init__"))
        plain = [name.replace("()", "") for name in names]
        return any(fnmatchcase(name, each) for name in plain for p in patterns for each in (p, f"*.{p}"))
