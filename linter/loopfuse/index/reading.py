"""The analysis's only way to a file, which records all that it gives out. `replay` checks an edit against that."""

import ast
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, cast

from loopfuse.index.questions import defines, has_word
from loopfuse.index.summary import Summary, parse_function

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound="Reading")
Search = tuple[str, tuple[Any, ...]]  # a question's name and arguments, of which the first is a word
Record = tuple[set[Search], dict[str, tuple[Any, ...]]]  # a group's searches, and each file's `Seen`, as builtins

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


class Seen(NamedTuple):
    asked: set[tuple[str, int, tuple[Any, ...]]]  # each question's name, its line or 0, and its other arguments
    spans: set[tuple[int, int]]  # the first and last line of each text that was read
    parsed: set[int]  # the first lines of outermost functions
    quoted: set[int]  # lines whose very numbers were used
    # Of the outline:
    names: set[str]  # those looked up, in any of its scopes
    entered: set[int]  # lines whose scope was asked for; 0 once it has been parsed
    listed: set[int]  # the first lines of the classes whose statements or names were gone through; 0 for the module


class Reading:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._answers: dict[tuple[str, int, tuple[Any, ...]], Any] = {}
        self.seen = Seen._make(set() for _ in Seen._fields)
        self.path = summary.path

    def ask(self, question: Callable[Concatenate[Summary, P], T], *args: P.args, **_: P.kwargs) -> T:
        return cast(T, self._answer(question, 0, args))

    def ask_at(self, question: Callable[Concatenate[Summary, int, P], T], line: int, *args: P.args, **_: P.kwargs) -> T:
        return cast(T, self._answer(question, line, args))

    def _answer(self, question: Callable[..., Any], line: int, args: tuple[Any, ...]) -> Any:
        key = question.__name__, line, args
        if key not in self._answers:
            self.seen.asked.add(key)
            self._answers[key] = question(self._summary, line, *args) if line else question(self._summary, *args)
        return self._answers[key]

    @cached_property
    def _lines(self) -> list[str]:
        return self._summary.text.split("\n")

    def line(self, number: int) -> str:
        self.seen.spans.add((number, number))
        return self._lines[number - 1]

    def text_of(self, first: int, last: int) -> str:
        self.seen.spans.add((first, last))
        return "\n".join(self._lines[first - 1 : last])

    def quote(self, line: int) -> int:
        """A line's number for any use but a `Place` or a comparison with another in this file, such as in a message."""
        self.seen.quoted.add(line)
        return line

    def parse_function(self, first: int) -> ast.AST:
        self.seen.parsed.add(first)
        return parse_function(self._lines, first, self._summary.function_end(first))

    def parse_outline(self) -> ast.Module:
        """The caller must record in `seen` what it gives out of this."""
        self.seen.entered.add(0)
        return ast.parse(self._summary.outline)

    def end_in_outline(self, node: ast.AST) -> int:
        """Only for telling whether a line is in a definition, which the caller must record as entered."""
        return self._summary.end_of(node)


class Searches(Generic[R]):
    """Questions about a word, put to every file that has it, and recorded once for them all."""

    def __init__(self, readings: Iterable[R]) -> None:
        self._vocabularies = [(reading._summary.words, reading) for reading in readings]
        self._containing: dict[str, list[R]] = {}
        self._answers: dict[Search, list[tuple[R, Any]]] = {}
        self._names: set[str] = set()

    def ask(
        self, question: Callable[Concatenate[Summary, str, P], T], word: str, *args: P.args, **_: P.kwargs
    ) -> list[tuple[R, T]]:
        """The answers that are not empty or false."""
        key = question.__name__, (word, *args)
        if key not in self._answers:
            if word not in self._containing:
                self._containing[word] = [reading for known, reading in self._vocabularies if word in known]
            answers = ((each, question(each._summary, word, *args, **_)) for each in self._containing[word])
            self._answers[key] = [each for each in answers if each[1]]
        return self._answers[key]

    def containing(self, word: str) -> list[R]:
        return [reading for reading, _ in self.ask(has_word, word)]

    def is_function(self, name: str) -> bool:
        """As `ask(defines, name)`, but quick."""
        self._names.add(name)
        return name in self._function_names

    @cached_property
    def _function_names(self) -> set[str]:
        return {name for known, each in self._vocabularies for _, _, name in each._summary.functions if name in known}

    def record(self) -> Record:
        searches = {*self._answers, *((defines.__name__, (name,)) for name in self._names)}
        return searches, {reading.path: tuple(reading.seen) for _, reading in self._vocabularies}
