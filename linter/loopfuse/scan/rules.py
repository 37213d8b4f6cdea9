"""Finds and loads the rules: each is a module of `loopfuse_rules`."""

import os
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NamedTuple

import loopfuse_rules
from loopfuse.model.findings import Finding, Severity
from loopfuse.model.settings import Settings


class Rule(NamedTuple):
    name: str
    severity: Severity
    opt_in: bool
    summary: str
    page: str  # Markdown; its first line is the summary
    check: Callable[[Any], Iterable[Finding]] | None  # None where the engine makes the findings


def rule_names() -> list[str]:
    """Every rule's name, without importing any of them."""
    files = os.listdir(loopfuse_rules.__path__[0])
    return sorted(file[:-3].replace("_", "-") for file in files if file.endswith(".py") and file[0].isalpha())


def load_rule(name: str) -> Rule:
    module = import_module(f"loopfuse_rules.{name.replace('-', '_')}")
    page = (module.__doc__ or "").strip()
    opt_in = getattr(module, "OPT_IN", False)
    return Rule(name, module.SEVERITY, opt_in, page.partition("\n")[0], page, getattr(module, "check", None))


def selected_rules(settings: Settings) -> list[Rule]:
    candidates = [load_rule(name) for name in rule_names() if settings.enables(name)]
    return [rule for rule in candidates if settings.enables(rule.name, opt_in=rule.opt_in)]
