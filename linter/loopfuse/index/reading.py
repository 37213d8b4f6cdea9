"""The analysis's only way to a file, which notes all that it gives out. `replay` checks an edit against that."""

import ast
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import batched
from typing import Any, Concatenate, Literal, cast

from loopfuse.index import trees
from loopfuse.index.ledger import Ledger
from loopfuse.index.questions import defines, has_word
from loopfuse.index.summary import Summary

# Of a line: its function was parsed; its very number was used; its scope was asked for; or the statements or names of
# the class that starts there were gone through, and at 0 those of the module.
Use = Literal["parsed", "quoted", "entered", "listed"]

_SHELF = 16  # files
# What an assignment needs to give its scope more than a name.
_NOT_PLAIN = (ast.Call, ast.Lambda, ast.NamedExpr, ast.comprehension, ast.Yield, ast.YieldFrom)


def only_binds(node: ast.stmt) -> list[str] | None:
    """The names that a statement binds, or None if it adds anything else to a scope's `Contents`."""
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Expr(value=ast.Constant()) | ast.Pass():
            return []
        case ast.Import() | ast.ImportFrom() if node.names[0].name != "*":
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return None if any(isinstance(part, _NOT_PLAIN) for part in ast.walk(node)) else [name]
    return None


class Reading:
    def __init__(self, summary: Summary, ledger: Ledger) -> None:
        self._summary = summary
        self._answers: dict[tuple[Any, ...], Any] = {}
        self.ledger = ledger
        self.path = summary.path
        self.identities, self.numbers = ledger.lines(summary.path)

    def note_use(self, use: Use, line: int) -> None:
        self.ledger.premises.add((self.path, use, self.identities[line]))

    def note_name(self, name: object) -> None:
        """A name that was looked up in any scope of the outline."""
        self.ledger.premises.add((self.path, "named", name))

    def ask[**P, T](self, question: Callable[Concatenate[Summary, P], T], *args: P.args, **_: P.kwargs) -> T:
        return cast(T, self._answer(question, 0, args))

    def ask_at[**P, T](
        self, question: Callable[Concatenate[Summary, int, P], T], line: int, *args: P.args, **_: P.kwargs
    ) -> T:
        return cast(T, self._answer(question, line, args))

    def _answer(self, question: Callable[..., Any], line: int, args: tuple[Any, ...]) -> Any:
        key = self.path, "asked", self.identities[line], question.__name__, args
        self.ledger.premises.add(key)
        if key not in self._answers:
            self._answers[key] = question(self._summary, line, *args) if line else question(self._summary, *args)
        return self._answers[key]

    def line(self, number: int) -> str:
        return self.text_of(number, number)

    def text_of(self, first: int, last: int) -> str:
        self.ledger.premises.add((self.path, "read", self.identities[first], self.identities[last]))
        return self._summary.lines(first, last)

    def quote(self, line: int) -> int:
        """A line's number for any use but a `Place` or a comparison with another in this file, such as in a message."""
        self.note_use("quoted", line)
        return line

    def parse_function(self, first: int) -> ast.AST:
        self.note_use("parsed", first)
        return trees.function(self._summary, first)

    def parse_outline(self) -> ast.Module:
        """The caller must note what it gives out of this."""
        self.note_use("entered", 0)
        return trees.outline(self._summary)

    def end_in_outline(self, node: ast.AST) -> int:
        """Only for telling whether a line is in a definition, which the caller must note as entered."""
        return self._summary.end_of(node)


class Searches[R: Reading]:
    """Questions about a word, put to every file that has it, and noted once for them all."""

    def __init__(self, readings: Iterable[R], ledger: Ledger) -> None:
        self._readings = list(readings)
        self._ledger = ledger
        self._containing: dict[str, list[R]] = {}
        self._answers: dict[tuple[Any, ...], list[tuple[R, Any]]] = {}

    def ask[**P, T](
        self, question: Callable[Concatenate[Summary, str, P], T], word: str, *args: P.args, **_: P.kwargs
    ) -> list[tuple[R, T]]:
        """The answers that are not empty or false."""
        key = "", "searched", question.__name__, (word, *args)
        self._ledger.premises.add(key)
        if key not in self._answers:
            if word not in self._containing:
                shelves = [shelf for known, shelf in self._shelves if word in known]
                self._containing[word] = [reading for shelf in shelves for known, reading in shelf if word in known]
            answers = ((each, question(each._summary, word, *args, **_)) for each in self._containing[word])
            self._answers[key] = [each for each in answers if each[1]]
        return self._answers[key]

    @cached_property
    def _shelves(self) -> list[tuple[frozenset[str], Iterable[tuple[frozenset[str], R]]]]:
        """Neighbouring files with all their words, which rules out most of them at once."""
        shelves = batched(((each._summary.words, each) for each in self._readings), _SHELF, strict=False)
        return [(frozenset().union(*(known for known, _ in shelf)), shelf) for shelf in shelves]

    def containing(self, word: str) -> list[R]:
        return [reading for reading, _ in self.ask(has_word, word)]

    def is_function(self, name: str) -> bool:
        """As `ask(defines, name)`, but quick."""
        self._ledger.premises.add(("", "searched", defines.__name__, (name,)))
        return name in self._function_names

    @cached_property
    def _function_names(self) -> set[str]:
        return {name for each in self._readings for _, _, name in each._summary.functions}
