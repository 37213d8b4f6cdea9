"""Defaults that live in a lookup: the environment, a settings dict, a model's field, `argparse` or click."""

import ast

from loopfuse.analyse.inference import Inference
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import keyword, last_name, spelling, words
from loopfuse.analyse.tracing import bindings_of
from loopfuse.analyse.values import UNKNOWN, Value, Values, union
from loopfuse.catalog import vocabulary
from loopfuse.catalog.python import DICTS
from loopfuse.index import questions
lazy from loopfuse.analyse.defaults import Defaults
lazy from loopfuse.analyse.reader import Reader

_FIELDS = {"Field": 0, "field": None, "ib": 0, "attrib": 0, "PrivateAttr": 0, "Option": 0, "Argument": 0, "Query": 0}


def looked_up(reader: Reader, call: ast.Call) -> Values:
    """The value of a call that reads a setting, or nothing for any other call."""
    name = last_name(call.func)
    unset = (Value(None, Expr(call, reader.scope)),)
    if name in _FIELDS:
        factory = keyword(call, "default_factory")
        given = keyword(call, "default", _FIELDS[name]) or (factory.body if isinstance(factory, ast.Lambda) else None)
        if isinstance(factory, ast.Lambda):
            return reader.defaults.of(factory.body, reader.scope.contents.nested.get(factory, reader.scope))
        return reader.value(given) if given and getattr(given, "value", None) is not ... else UNKNOWN
    fallback = keyword(call, "default", 2 if name == "getattr" else 1)
    if name == "getenv" or spelling(call.func).endswith("environ.get"):
        return reader.value(fallback) if fallback else unset
    if name == "getattr" and len(call.args) > 1 and isinstance(field := getattr(call.args[1], "value", None), str):
        found = reader.value(ast.copy_location(ast.Attribute(call.args[0], field), call))
        return (
            union(found, reader.value(fallback))
            if found == UNKNOWN and fallback and _is_settings(call.args[0])
            else found
        )
    if name in ("get", "pop") and isinstance(call.func, ast.Attribute) and call.args:
        owner, key = call.func.value, getattr(call.args[0], "value", None)
        if found := item(reader, owner, key):
            return found
        if isinstance(key, str) and (_is_settings(owner) or (fallback and words(key) & vocabulary.LIMIT)):
            return union(reader.value(fallback) if fallback else unset, UNKNOWN)
        return UNKNOWN
    return ()


def _is_settings(node: ast.expr) -> bool:
    return bool(words(last_name(node)) & vocabulary.SETTINGS)


def item(reader: Reader, owner: ast.expr, key: object) -> Values:
    """An entry of a dict of settings that is written out in the code."""
    found = []
    for table, scope in _tables(reader.inference, owner, reader.scope):
        found += [reader.defaults.of(value, scope) for value in _entries(table, key)]
    # A dict may be changed anywhere, so only a limit is taken from it as written.
    return union(*found, () if not found or words(str(key)) & vocabulary.LIMIT else UNKNOWN)


def _tables(inference: Inference, node: ast.expr, scope: Scope) -> list[Expr]:
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", None)
        return [Expr(e, at) for table, at in _tables(inference, node.value, scope) for e in _entries(table, key)]
    return [Expr(b.value, b.scope) for b in bindings_of(inference, node, scope) if b.value and b.how == "assign"]


def _entries(table: ast.expr, key: object) -> list[ast.expr]:
    if isinstance(table, ast.Dict) and key is not None:
        return [
            value for name, value in zip(table.keys, table.values, strict=True) if getattr(name, "value", None) == key
        ]
    if isinstance(table, ast.Call) and last_name(table.func) in DICTS:
        named = [given.value for given in table.keywords if given.arg == key]
        return named or [value for given in table.args for value in _entries(given, key)]
    return []


def _option_default(defaults: Defaults, call: ast.Call, scope: Scope, name: str) -> Values:
    flags = [flag for given in call.args if isinstance(flag := getattr(given, "value", None), str)]
    names = [getattr(keyword(call, "dest"), "value", None), *(flag.lstrip("-").replace("-", "_") for flag in flags)]
    if name not in names:
        return ()
    if keyword(call, "action") or keyword(call, "is_flag") or keyword(call, "required") or not flags[0].startswith("-"):
        return UNKNOWN  # a switch is as likely on as off
    given = keyword(call, "default")
    return defaults.of(given, scope) if given else (Value(None, Expr(call, scope)),)


def click_default(defaults: Defaults, function: Scope, name: str) -> Values:
    calls = [each for each in function.decorators if isinstance(each, ast.Call) and last_name(each) == "option"]
    return union(*(_option_default(defaults, call, function.parent or function, name) for call in calls if call.args))


def argparse_default(reader: Reader, node: ast.Attribute) -> Values:
    inference, module = reader.inference, reader.scope.module
    parsed = any(path.startswith("argparse.") for path in inference.paths(node.value, reader.scope))
    if not parsed and not words(last_name(node.value)) & vocabulary.COMMAND_LINE:
        return ()
    modules = inference.codebase.containing("add_argument")
    found = [
        _option_default(reader.defaults, call, scope, node.attr)
        for each in ([module] if module in modules else modules)
        if each.ask(questions.has_word, node.attr) or each.ask(questions.has_text, node.attr.replace("_", "-"))
        for call, scope in inference.codebase.uses("add_argument", each)
        if call.args and isinstance(call.args[0], ast.Constant)
    ]
    return union(*found)
