"""The lines that may hold a request, found in the text so that no other function has to be parsed."""

import builtins
import fnmatch
import re
from collections.abc import Iterable, Iterator
from functools import cache

from loopfuse.catalog import models, names, python
from loopfuse.index.questions import Hit, Hits, declares, has_text, is_use, occurrences, question
from loopfuse.index.summary import Summary

_UNRELATED = re.compile(r"(\b(subprocess|asyncio|uvicorn|os|re|json|ast|sys|pytest)|^@\w*(app|router|api|bp))\.$")
# Names so common that they are read only after one of these.
_ONLY_AFTER = {
    "get": names(
        "batches jobs embed_jobs runs interactions tunings operations generations files predictions trainings"
    ),
    "list": names("vector_stores files"),
    "append": names("conversations"),
    "start": names("conversations"),
}
_CALL = re.compile(r"(\bself\.|\.|\b)(\w+)(?:\[[^][]*\])?\(")
_PLAIN_COMMENT = re.compile(r"""^\s*#.*|#[^"']*$""")
_NO_VARIABLES = frozenset(vars(builtins))
_HTTP_CLIENTS = ("requests", "httpx", "http", "session", "client")
_CLIENT_WORD = re.compile(rf"({'|'.join(_HTTP_CLIENTS)})\b")
_HTTP_MAKERS = names("Session Client AsyncClient ClientSession")
_ASSIGNED = re.compile(r"(\w+)\s*(?::[^=]*)?=(?!=)")
_OWNER = re.compile(r"(\w+)(?:\([^()]*\))?\s*\.$")
_BOUND = re.compile(r"\bas\s+(\w+)")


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
def renamed(summary: Summary, known: frozenset[str]) -> frozenset[str]:
    """What a file imports some names as, which other files may then import from it."""
    return frozenset(new for old, new in summary.renames if old in known)


@question
def seeds(summary: Summary, requests: frozenset[str], model_calls: tuple[str, ...]) -> Hits:
    """Each hit has the request's name as its `after`."""
    found = summary.words & requests
    for pattern in model_calls:
        found |= set(fnmatch.filter(summary.words, pattern.rpartition(".")[2]))
    aliases = renamed(summary, found)
    imported = {name for _, taken in summary.imports for name in taken}.union(aliases)
    return [
        Hit(line, after=name)
        for name in sorted(found | aliases)
        for line in _lines(summary, name, name in imported or "*" in imported)
    ] + [Hit(line, after="get") for line in _http_gets(summary)]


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
        for owner, name in _CALL.findall(text if "{" in text else _PLAIN_COMMENT.sub("", text))
        if name not in (python.COMMON_METHODS if owner else known) and not name[0].isupper()
    )
    return list(dict.fromkeys(found))


def _http_gets(summary: Summary) -> list[int]:
    """The lines that may ask over HTTP for the status of something."""
    known = summary.words
    if "get" not in known or not has_text(summary, "status", "state", "done"):
        return []
    if not _CLIENT_WORD.search(summary.vocabulary.lower()):
        return []
    holders = _other_names(summary, known & _HTTP_MAKERS)
    holders.update(new for old, new in summary.renames if old.lower().endswith(_HTTP_CLIENTS))
    is_bare = any("get" in taken and module in _HTTP_CLIENTS for module, taken in summary.imports)
    return [
        line
        for line, before, after in occurrences(summary, "get", only_attributes=not is_bare)
        if is_use(before, after)
        and (not (owner := _owner(before)) or owner in holders or owner.lower().endswith(_HTTP_CLIENTS))
    ]


def _owner(before: str) -> str:
    """The name before an attribute; empty if that may be on an earlier line, or this is no attribute."""
    found = _OWNER.search(before[-60:])
    return found[1] if found else "[]" if before.endswith("].") else ""


def _other_names(summary: Summary, words: Iterable[str], only_attributes: bool = False) -> set[str]:
    """The names that are bound on the lines with some words."""
    hits = (hit for word in words for hit in occurrences(summary, word, only_attributes))
    return {name for _, before, after in hits for name in (*_ASSIGNED.findall(before)[:1], *_BOUND.findall(after))}


def _lines(summary: Summary, name: str, is_imported: bool) -> Iterator[int]:
    owners: set[str] = set()
    if name in _ONLY_AFTER:
        present = _ONLY_AFTER[name] & summary.words
        owners = {owner for owner in present if has_text(summary, f".{owner}", f"{owner}.{name}")}
        if not owners:
            return
        owners |= {"", *_other_names(summary, owners, only_attributes=True)}
    may_be_bare = not owners and (is_imported or name in models.CALLABLE_MODELS)
    for line, before, after in occurrences(summary, name, only_attributes=not may_be_bare):
        if before.endswith("."):
            plausible = _owner(before) in owners if owners else not _UNRELATED.search(before[-30:])
        else:
            plausible = not declares(before) and (is_imported or is_use(before, after, "called"))
        if plausible and is_use(before, after) and after[:1] not in (".", "["):
            yield line
