"""All that the analysis can ask about a file, besides its outline, its functions and the text of given lines.

A question is a pure function of a summary and plain data, so the cache can ask it again of an edited file. An answer
gives line numbers only as `Hits`. The less that it says, the more edits leave it the same.
"""

import re
import sys
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from loopfuse.catalog.python import GROWS
from loopfuse.index.headers import PLAIN, Header
from loopfuse.index.summary import Imports, Summary

# How a name is used: as an attribute, as another module's name, only by calling it, or as a class in an annotation.
Kind = Literal["any", "attribute", "imported", "called", "type"]
QUESTIONS: dict[str, Callable[..., Any]] = {}

# No string can end, and no field of one can start, between the `#` and the word.
_COMMENT = re.compile(r"""#[^"'{]*$|^#(?!.*(?:\{|"{3}|'{3}))""")
_ENDS_A_VALUE = re.compile(r"[,)\]}[.#;:\\]|$|(?:if|else|or|and|for)\b")
_FILLS = re.compile(rf"\s*(\[.*\]\s*=[^=]|\[\s*$|\.\s*({'|'.join(sorted(GROWS))})\b|$)")
_ENDS_AN_ARGUMENT = re.compile(r"\s*([(,)[#\\]|$)")
_WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_NOT_IN_WORDS = frozenset(range(256)) - frozenset(_WORD_CHARACTERS.encode())
_BEFORE_AN_ATTRIBUTE = frozenset(b". \t\n")
_NEAR = 200  # bytes on either side of a word


class Hit(NamedTuple):
    """A line, and for a word on it the text on either side."""

    line: int
    before: str = ""
    after: str = ""


Hits = list[Hit]


def question[Q: Callable[..., Any]](function: Q) -> Q:
    QUESTIONS[function.__name__] = function
    return function


def declares(before: str) -> bool:
    """Whether the text before a name shows that it is being defined or imported."""
    is_imported = before.startswith(("from ", "import ", "lazy from ", "lazy import ")) and ";" not in before
    return is_imported or before in ("def ", "async def ", "class ")


def occurrences(summary: Summary, word: str, only_attributes: bool = False) -> list[tuple[int, str, str]]:
    """The fields of a `Hit` for each use of a word outside a docstring or comment.

    An attribute's `before` ends in a dot, even if that is on an earlier line.
    """
    data, sought = summary.data, word.encode()
    at = data.find(sought) if word in summary.words else -1
    found: list[tuple[int, str, str]] = []
    if at < 0:
        return found
    ends, docstrings = summary.line_ends, summary.docstrings
    may_precede = _BEFORE_AN_ATTRIBUTE if only_attributes else _NOT_IN_WORDS
    while at >= 0:
        after = at + len(sought)
        if (not at or data[at - 1] in may_precede) and (after == len(data) or data[after] in _NOT_IN_WORDS):
            ahead = data[at - _NEAR if at > _NEAR else 0 : at]
            follows_a_dot = ahead.rstrip(b" \t\n\\").endswith(b".")
            line = bisect_right(ends, at) if follows_a_dot or not only_attributes else 0
            index = bisect_right(docstrings, (line + 1,)) - 1
            if line and (index < 0 or docstrings[index][1] < line):
                before = ahead.rpartition(b"\n")[2].lstrip().decode(errors="replace")
                if "#" not in before or not _COMMENT.search(before):
                    rest = data[after : min(ends[line] - 1, after + _NEAR)].decode(errors="replace")
                    found.append((line, (before.rstrip() or ".") if follows_a_dot else before, rest))
        at = data.find(sought, after)
    return found


@question
def has_word(summary: Summary, *any_of: str) -> bool:
    return not summary.words.isdisjoint(any_of)


@question
def has_text(summary: Summary, *any_of: str) -> bool:
    return any(text.encode() in summary.data for text in any_of)


@question
def matches(summary: Summary, pattern: str) -> bool:
    return bool(re.search(pattern, summary.text))


@question
def lines_with(summary: Summary, word: str) -> Hits:
    return list(map(Hit._make, occurrences(summary, word)))


@question
def uses(summary: Summary, name: str) -> Hits:
    """The lines that have a name other than to define or import it."""
    return [Hit(line) for line, before, _ in occurrences(summary, name) if not declares(before)]


@question
def fills(summary: Summary, name: str) -> Hits:
    """The lines that may put something into a collection."""
    return [Hit(line) for line, _, after in occurrences(summary, name) if _FILLS.match(after)]


@question
def mentions(summary: Summary, name: str, kind: Kind, to_run: bool) -> Hits:
    """The lines that may use a name, judged by their text alone; if asked, only in a call or as its argument."""
    is_visible = kind != "attribute" and (kind != "imported" or _may_import(summary, name))
    return [
        Hit(line)
        for line, before, after in occurrences(summary, name, only_attributes=not is_visible)
        if not declares(before) and is_use(before, after, kind) and not _is_of_a_standard_module(summary, before)
        if not to_run or _ENDS_AN_ARGUMENT.match(after)
    ]


def _may_import(summary: Summary, name: str) -> bool:
    is_taken = any(name in taken or "*" in taken for _, taken in summary.imports)
    return is_taken or any(new == name for _, new in summary.renames)


def _is_of_a_standard_module(summary: Summary, before: str) -> bool:
    owner = before[len(before.rstrip(_WORD_CHARACTERS + ".")) : -1]
    return owner in sys.stdlib_module_names and (owner, ()) in summary.imports


def is_use(before: str, after: str, kind: Kind = "any") -> bool:
    """Whether a word stands in code as something that is called, passed or stored, as against in prose."""
    after = after.lstrip()
    if after[:1] == "(" or kind == "called":
        return after[:1] == "("
    if before.startswith("@"):
        return True
    if kind == "type":
        return not before.endswith(("-> ", "List[", "list["))
    in_text = before.count('"') % 2 and after.count('"') % 2 and "{" not in before
    return not in_text and bool(_ENDS_A_VALUE.match(after))


@question
def declares_global(summary: Summary, name: str) -> Hits:
    return list(map(Hit, summary.globals.get(name, ())))


@question
def stores(summary: Summary, attribute: str) -> Hits:
    return list(map(Hit, summary.stores.get(attribute, ())))


@question
def is_stored(summary: Summary, attribute: str) -> bool:
    return attribute in summary.stores


@question
def sets_from_outside(summary: Summary, attribute: str) -> bool:
    """Whether an attribute is assigned on some object other than `self`."""
    return attribute in summary.foreign_stores


@question
def defines(summary: Summary, name: str) -> bool:
    return bool(definitions(summary, name))


@question
def definitions(summary: Summary, name: str) -> Hits:
    """The outermost functions of a name."""
    return [Hit(first) for first, _, function in summary.functions if function == name]


@question
def heirs(summary: Summary, base: str) -> Hits:
    return [Hit(line) for line, _, bases in summary.classes if base in bases]


@question
def renames(summary: Summary, name: str) -> tuple[str, ...]:
    return tuple(new for old, new in summary.renames if old == name)


@question
def packages(summary: Summary) -> frozenset[str]:
    """The first names of the absolute imports, outside the standard library."""
    return frozenset(name.partition(".")[0] for name, _ in summary.imports) - sys.stdlib_module_names - {""}


@question
def imports_from(summary: Summary, package: str) -> Imports:
    return tuple(each for each in summary.imports if each[0].partition(".")[0] == package)


@question
def line_count(summary: Summary) -> int:
    return len(summary.line_ends) - 1


# These are asked with `ask_at`, about the definition that starts at a line.


@question
def class_matches(summary: Summary, first: int, pattern: str) -> bool:
    return bool(re.search(pattern, summary.lines(first, summary.class_end(first))))


@question
def class_length(summary: Summary, first: int) -> int:
    return summary.class_end(first) - first + 1


@question
def function_header(summary: Summary, first: int) -> Header:
    return summary.headers.get(first, PLAIN)


@question
def function_length(summary: Summary, first: int) -> int:
    return summary.function_end(first) - first + 1


@question
def is_at_most(summary: Summary, first: int, statements: int) -> bool:
    return summary.sizes[first] <= statements
