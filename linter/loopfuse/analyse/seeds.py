"""The lines that may hold a request, found in the text so that no other function has to be parsed."""

import fnmatch
import re
from collections.abc import Iterator

from loopfuse.analyse.codebase import Codebase, declares
from loopfuse.analyse.scopes import Module
from loopfuse.catalog import models
from loopfuse.model.settings import Settings

_UNRELATED = (
    "subprocess.",
    "asyncio.",
    "uvicorn.",
    "os.",
    "re.",
    "json.",
    "ast.",
    "@app.",
    "@router.",
    "sys.",
    "pytest.",
)
# Names so common that they are read only after one of these.
_ONLY_AFTER = {
    "get": (
        "batches.",
        "jobs.",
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
_HTTP_CLIENTS = ("requests.", "httpx.", "session.", "client.")


def seed_lines(codebase: Codebase, settings: Settings) -> Iterator[tuple[Module, int, str]]:
    names = set(models.REQUEST_WORDS)
    modules = {name for module in codebase.modules.values() for name, _ in module.summary.imports}
    imported = " ".join({*modules, *(["google.genai"] if "google" in modules else [])})
    for api in models.MODEL_APIS:
        if re.search(rf"(^| )({api.packages})\b", imported):
            names.update(api.methods.split())
    for module in codebase.modules.values():
        found = module.summary.words & names
        for pattern in settings.model_calls:
            found |= set(fnmatch.filter(module.summary.words, pattern.rpartition(".")[2]))
        renamed = [new for old, new in module.summary.renames if old in found]
        for name in [*sorted(found), *renamed]:
            yield from _lines(module, name)


def _lines(module: Module, name: str) -> Iterator[tuple[Module, int, str]]:
    owners = _ONLY_AFTER.get(name)
    if name == "get" and _may_poll_over_http(module):
        owners = (*_ONLY_AFTER[name], *_HTTP_CLIENTS)
    if owners and not any(owner + name in module.summary.text for owner in owners):
        return
    is_imported = any(name in taken or "*" in taken for _, taken in module.summary.imports)
    is_imported = is_imported or any(name == new for _, new in module.summary.renames)
    for line, before, after in module.lines_with(name):
        if before.endswith("."):
            plausible = before.endswith(owners) if owners else not before.endswith(_UNRELATED)
            if plausible and after[:1] in "(,)":
                yield module, line, name
        elif (
            not owners
            and not declares(before)
            and ((is_imported and after[:1] in "(,)") or (after[:1] == "(" and name in models.CALLABLE_MODELS))
        ):
            yield module, line, name


def _may_poll_over_http(module: Module) -> bool:
    known, text = module.summary.words, module.summary.text
    if known.isdisjoint(("requests", "httpx", "aiohttp", "session")) or known.isdisjoint(("status", "state", "done")):
        return False
    return any(re.search(hint, text) for hint in (models.MODEL_HOSTS, models.JOB_URLS, models.JOB_REQUEST))
