"""All that the analysis can ask about a file, besides its outline, its functions and the text of given lines.

A question is a pure function of a summary and plain data, so the cache can ask it again of an edited file. An answer
gives line numbers only as `Hits`. The less that it says, the more edits leave it the same.
"""

import re
import sys
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from loopfuse.index.headers import PLAIN, Header
from loopfuse.index.summary import Summary

# How a name is used: as an attribute, as another module's name, only by calling it, or as a class in an annotation.
Kind = Literal["any", "attribute", "imported", "called", "type"]
QUESTIONS: dict[str, Callable[..., Any]] = {}

_COMMENT = re.compile(r"""(?:[^#"']|"[^"]*"|'[^']*')*#""")
_WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_IN_WORDS = frozenset(character.encode() for character in _WORD_CHARACTERS)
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
    return before in ("def ", "async def ", "class ") or before.startswith(
        ("from ", "import ", "lazy from ", "lazy import ")
    )


def occurrences(summary: Summary, word: str, prefix: str = "") -> list[tuple[int, str, str]]:
    """The fields of a `Hit` for each use of a word, straight after `prefix`, outside a docstring or comment."""
    data, sought = summary.data, (prefix + word).encode()
    at = data.find(sought) if word in summary.words else -1
    found: list[tuple[int, str, str]] = []
    if at < 0:
        return found
    ends, docstrings = summary.line_ends, summary.docstrings
    while at >= 0:
        at, after = at + len(prefix), at + len(sought)
        if data[at - 1 : at] not in _IN_WORDS and data[after : after + 1] not in _IN_WORDS:
            line = bisect_right(ends, at)
            index = bisect_right(docstrings, (line + 1,)) - 1
            if index < 0 or docstrings[index][1] < line:
                before = data[max(ends[line - 1], at - _NEAR) : at].lstrip().decode(errors="replace")
                if "#" not in before or not _COMMENT.match(before):
                    found.append(
                        (line, before, data[after : min(ends[line] - 1, after + _NEAR)].decode(errors="replace"))
                    )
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
def mentions(summary: Summary, name: str, kind: Kind) -> Hits:
    """The lines that may use a name, judged by their text alone."""
    imported = _imported_names(summary) if kind == "imported" else None
    is_visible = kind != "attribute" and (imported is None or name in imported or "*" in imported)
    found = []
    for line, before, after in occurrences(summary, name, "" if is_visible else "."):
        if before.endswith("."):
            owners = before[len(before.rstrip(_WORD_CHARACTERS + ".")) : -1].split(".")
            is_library = owners[-1] in sys.stdlib_module_names and (owners[-1], ()) in summary.imports
            plausible = not is_library and (imported is None or not imported.isdisjoint(owners))
        else:
            plausible = not declares(before)
        if plausible and _is_use(before, after, kind):
            found.append(Hit(line))
    return found


def _imported_names(summary: Summary) -> set[str] | None:
    """None if they may be any."""
    if "import_module" in summary.words:
        return None
    found = {part for name, taken in summary.imports for part in taken or name.split(".")}
    return found.union(new for _, new in summary.renames)


def _is_use(before: str, after: str, kind: Kind) -> bool:
    """Whether a word stands in code as something that is called, passed or stored, as against in prose."""
    if after[:1] == "(" or kind == "called":
        return after[:1] == "("
    if before.startswith("@"):
        return True
    if kind == "type":
        return not before.endswith(("-> ", "List[", "list["))
    in_text = before.count('"') % 2 and "{" not in before
    return not in_text and (after[:1] in ",)]}[." or after.startswith((" if ", " else ", " or ", " for ", "  #")))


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
def imports_from(summary: Summary, package: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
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
