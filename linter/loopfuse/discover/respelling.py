"""Lowers the newer syntax that needs no parser to find, keeping every line and column."""

import re
from keyword import iskeyword

from loopfuse.discover.lines import TOKEN

_PREFIX = re.compile(r"(?i)\b(?:r?[ft]|[ft]r)$")
_NESTED_TEMPLATE = re.compile(r"""(?<=[{(\[,=])t(?=['"])""")
_ALIAS = re.compile(r"\btype[ \t]+(\w+)[ \t]*(?=[\[=])")


def respell(text: str) -> str:
    """Make each t-string an f-string (libcst cannot parse two side by side), and each `type` an assignment."""
    pieces, code = list(text), list(text)  # `code` is without the strings and comments
    for token in TOKEN.finditer(text):
        start, end = token.span()
        if text[start] in "#'\"":
            code[start:end] = " " * (end - start)
            if text[start] != "#" and (prefix := _PREFIX.search(text[max(start - 3, 0) : start])):
                pieces[start - len(prefix[0]) : start] = prefix[0].lower().replace("t", "f")
                pieces[start:end] = _NESTED_TEMPLATE.sub("f", token[0])
    bare = "".join(code)
    for alias in _ALIAS.finditer(bare):
        if not iskeyword(alias[1]):  # as in `for type in [...]`
            start, end = alias.start(), _past_brackets(bare, alias.end())
            blank = ["\\\n" if character == "\n" else " " for character in text[start + len(alias[1]) : end]]
            pieces[start:end] = [*alias[1], *blank]
    return "".join(pieces)


def _past_brackets(code: str, start: int) -> int:
    depth = 0
    for at in range(start, len(code)):
        depth += (code[at] == "[") - (code[at] == "]")
        if not depth:
            return at + (code[at] == "]")
    return start
