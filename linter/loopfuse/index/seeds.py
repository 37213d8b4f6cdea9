"""The lines that may hold a request, found in the text so that no other function has to be parsed."""

import builtins
import fnmatch
import re
from collections.abc import Iterator
from functools import cache

from loopfuse.catalog import models, python
from loopfuse.index.questions import Hit, Hits, declares, has_text, matches, occurrences, question
from loopfuse.index.summary import Summary

_UNRELATED = re.compile(r"(\b(subprocess|asyncio|uvicorn|os|re|json|ast|sys|pytest)|^@\w*(app|router|api|bp))\.$")
# Names so common that they are read only after one of these.
_ONLY_AFTER = {
    "get": (
        "batches.",
        "jobs.",
        "embed_jobs.",
        "runs.",
        "interactions.",
        "tunings.",
        "operations.",
        "generations.",
        "files.",
        "predictions.",
        "trainings.",
    ),
    "list": ("vector_stores.", "files."),
    "append": ("conversations.",),
    "start": ("conversations.",),
}
_CALL = re.compile(r"(\bself\.|\.|\b)(\w+)(?:\[[^][]*\])?\(")
_NO_VARIABLES = frozenset(vars(builtins))
_HTTP_CLIENTS = ("requests.", "httpx.", "session.", "client.")


@question
def library_methods(summary: Summary) -> frozenset[str]:
    """The names of the requests of the libraries that a file imports."""
    return frozenset(method for name, _ in summary.imports for method in _methods_of(_package(name)))


def _package(module: str) -> str:
    """A module's package, which in a shared namespace has two names."""
    return ".".join(module.split(".")[: 2 if module.startswith(("google.", "azure.")) else 1])


@cache
def _methods_of(module: str) -> list[str]:
    names = "google google.genai" if module == "google" else module
    return [method for imported, methods in _libraries() if imported.search(names) for method in methods]


@cache
def _libraries() -> list[tuple[re.Pattern[str], list[str]]]:
    return [(re.compile(rf"(^| )({api.packages})\b"), api.methods.split()) for api in models.MODEL_APIS]


@question
def seeds(summary: Summary, names: frozenset[str], model_calls: tuple[str, ...]) -> Hits:
    """Each hit has the request's name as its `after`."""
    found = summary.words & names
    for pattern in model_calls:
        found |= set(fnmatch.filter(summary.words, pattern.rpartition(".")[2]))
    renamed = [new for old, new in summary.renames if old in found]
    imported = {name for _, taken in summary.imports for name in taken}.union(renamed)
    return [
        Hit(line, after=name)
        for name in [*sorted(found), *renamed]
        for line in _lines(summary, name, name in imported or "*" in imported)
    ]


@question
def indirect_calls(summary: Summary) -> Hits:
    """The calls in `while` loops that may be of a variable: each has `self.`, `.` or nothing, and then its name."""
    if not summary.whiles:
        return []
    known = {name for _, _, name in summary.functions}.union(*(taken for _, taken in summary.imports), _NO_VARIABLES)
    loops = ((first, summary.lines(first, last)) for first, last in summary.whiles)
    lines = {line: text for first, code in loops for line, text in enumerate(code.split("\n"), first) if "(" in text}
    found = (
        Hit(line, owner, name)
        for line, text in lines.items()
        for owner, name in _CALL.findall(text.partition("# ")[0])
        if name not in (python.COMMON_METHODS if owner else known) and not name[0].isupper()
    )
    return list(dict.fromkeys(found))


def _lines(summary: Summary, name: str, is_imported: bool) -> Iterator[int]:
    owners = _ONLY_AFTER.get(name, ())
    if name == "get" and _may_poll_over_http(summary):
        owners += _HTTP_CLIENTS
    elif owners and not any(
        owner[:-1] in summary.words and (owner + name).encode() in summary.data for owner in owners
    ):
        return
    may_be_bare = is_imported or name in models.CALLABLE_MODELS
    for line, before, after in occurrences(summary, name, "" if may_be_bare and not owners else "."):
        if before.endswith("."):
            plausible = before.endswith(owners) if owners else not _UNRELATED.search(before[-30:])
            if plausible and after[:1] in "(,)":
                yield line
        elif (
            not owners
            and not declares(before)
            and ((is_imported and after[:1] in "(,)") or (after[:1] == "(" and name in models.CALLABLE_MODELS))
        ):
            yield line


def _may_poll_over_http(summary: Summary) -> bool:
    known = summary.words
    if known.isdisjoint(("requests", "httpx", "aiohttp", "session")) or known.isdisjoint(("status", "state", "done")):
        return False
    hints = models.MODEL_HOSTS, models.JOB_URLS, models.JOB_REQUEST
    gets = has_text(summary, *(f"{client}get" for client in _HTTP_CLIENTS))
    return gets and any(matches(summary, hint) for hint in hints)
