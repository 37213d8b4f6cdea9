"""Recognises a finding again after its code has moved or been reformatted.

Baselines store these values, so a change to how they are made needs a new version of that file.
"""

import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from loopfuse.model.findings import Finding
from loopfuse.scan.result import ScanResult

# Not `tokenize`: its tokens differ between versions of Python, and it cannot start in the middle of a statement.
_TOKEN = re.compile(
    r"""(?P<skip>\#[^\n]*|\\\n)|(?P<string>[rbfut]{0,2}(?P<quote>"{3}|'{3}|"|')(?:\\.|[^\\])*?(?P=quote))|\w[\w.]*|[^\s\w]|\n""",
    re.DOTALL | re.IGNORECASE,
)
_LAYOUT = ("(", ")", ",", "\n")  # what a formatter may add or remove
_WINDOW_LINES, _CODE_TOKENS, _CONTEXT_TOKENS = 80, 24, 60


class Key(NamedTuple):
    path: str  # from the project's root
    scope: str
    rule: str
    code: str


class Identity(NamedTuple):
    key: Key
    context: str  # a checksum of the code that follows; it only tells apart findings with one key


def relative(path: str, root: Path) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def identify(findings: Sequence[Finding], result: ScanResult, root: Path) -> list[Identity]:
    identities = []
    for finding in findings:
        path, line, column = finding.place
        lines = () if finding.rule == "unreadable-file" else result.lines(path)
        text = "\n".join(lines[line - 1 : line - 1 + _WINDOW_LINES])[column - 1 :]
        code = text.partition("\n")[0].strip() if text.startswith("#") else _joined(_head(text), _CODE_TOKENS)
        context = zlib.crc32(_joined(_tokens(text), _CONTEXT_TOKENS).encode(errors="replace"))
        identities.append(Identity(Key(relative(path, root), finding.scope, finding.rule, code), f"{context:08x}"))
    return identities


def match(found: Sequence[Identity], known: Sequence[Identity]) -> tuple[set[int], list[Identity]]:
    """Pair them off, one for one. Returns the positions in `found` that have a partner, and the known ones left."""
    spare: dict[Key, Counter[str]] = defaultdict(Counter)
    for key, context in known:
        spare[key][context] += 1
    matched = set()
    for exactly in (True, False):
        for position, (key, context) in enumerate(found):
            partner = context if exactly else next(spare[key].elements(), "")
            if position not in matched and spare[key][partner]:
                spare[key][partner] -= 1
                matched.add(position)
    return matched, [Identity(key, context) for key, contexts in spare.items() for context in contexts.elements()]


def _tokens(text: str) -> Iterator[str]:
    """Strings are left out, so that rewording a prompt changes nothing."""
    return (token[0] for token in _TOKEN.finditer(text) if not token["skip"] and not token["string"])


def _head(text: str) -> Iterator[str]:
    """The tokens of the header, call or parameter with which the text starts."""
    depth = 0
    ends = (":", "\n") if re.match(r"(async\s+)?for\b", text) else (":", "\n", ",")
    for token in _tokens(text):
        depth += (token in "([{") - (token in ")]}")
        if depth < 0 or (depth == 0 and token in ends):
            return
        yield token


def _joined(tokens: Iterator[str], most: int) -> str:
    return " ".join(islice((token for token in tokens if token not in _LAYOUT), most)).replace(" . ", ".")
