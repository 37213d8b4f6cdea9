"""The conclusions of a group's analysis, each with its premises, so that an edit costs only those that it touches.

A conclusion is plain data, worked out from nothing but the files and some published tables. It names a line by an
identity that stays with the line as edits move it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import is_dataclass, replace
from itertools import count, islice
from typing import Any, NamedTuple, Protocol, cast

from loopfuse.model.places import Place

# A path and what was read there; "" and what was asked of the whole group, or a bundle of other premises' numbers; or
# None, a table and a key in it.
Premise = tuple[Any, ...]
Numbered = dict[int, Premise]  # in order, so a bundle comes after its members
Given = tuple[str, Hashable, Any]  # a table, a key and its value
Conclusions = dict[Hashable, tuple[Any, tuple[int, ...], tuple[Given, ...]]]  # a value, and what it rests on
Identities = dict[str, list[int]]  # of each line of an edited file, from 0; elsewhere it is the line's number
Numbering = Sequence[int] | Mapping[int, int]
type Errand[T] = tuple[str, Callable[[], T]]  # the file or name that it is about, and work that draws conclusions

_WORTH_A_BUNDLE = 8
_UNEDITED = range(2**31)


class Table(Protocol):
    def get(self, key: Any, /) -> Any: ...


class Lines(NamedTuple):
    """A file's line numbers as identities, and back."""

    identities: Numbering = _UNEDITED
    numbers: Numbering = _UNEDITED

    @classmethod
    def of(cls, identities: list[int] | None) -> Lines:
        return cls(identities, {each: line for line, each in enumerate(identities)}) if identities else cls()


class Ledger:
    def __init__(
        self, earlier: Conclusions | None = None, numbered: Numbered | None = None, identities: Identities | None = None
    ) -> None:
        self.premises: set[Premise] = set()  # of whatever is being worked out; at the top, of what is not kept
        self.conclusions: Conclusions = {}
        self.tables: dict[str, Table] = {}
        self.divide: Callable[[Sequence[Errand[Any]]], None] = lambda _: None  # may have others `offer` some results
        self._earlier = earlier or {}
        self._edited = {path: Lines.of(each) for path, each in (identities or {}).items()}
        self._looked_up: set[Premise] = set()
        known = {premise: number for number, premise in (numbered or {}).items()}
        self._numbers = defaultdict(count(max(known.values(), default=0) + 1).__next__, known)
        self._premises_told = 0

    def conclude[T](self, key: Hashable, work_out: Callable[..., T], *arguments: Any) -> T:
        """The result must not depend on anything that was worked out before, unless `watch` saw it."""
        if key not in self.conclusions:
            earlier = self._earlier.get(key)
            if earlier and all(self.tables[table].get(asked) == value for table, asked, value in earlier[2]):
                self.conclusions[key] = earlier
            else:
                value, premises = self.watch(work_out, *arguments)
                read, looked_up = self._parted(premises)
                givens = tuple([(table, asked, self.tables[table].get(asked)) for _, table, asked in looked_up])
                self.conclusions[key] = value, read, givens
        return cast(T, self.conclusions[key][0])

    def run_all[T](self, errands: Sequence[Errand[T]]) -> list[T]:
        """The results of some errands, none of which needs another's."""
        self.divide(errands)
        return [work() for _, work in errands]

    def offer(self, conclusions: Conclusions) -> None:
        """Take in conclusions that were drawn elsewhere from the same files."""
        self._earlier |= conclusions

    def made_after(self, known: int) -> Conclusions:
        """What was worked out here since there were so many conclusions."""
        newest = islice(reversed(self.conclusions.items()), len(self.conclusions) - known)
        return {key: each for key, each in newest if each is not self._earlier.get(key)}

    def new_premises(self) -> Numbered:
        """Those since the last call."""
        told, self._premises_told = self._premises_told, len(self._numbers)
        newest = [*islice(reversed(self._numbers.items()), len(self._numbers) - told)]
        return {number: premise for premise, number in reversed(newest)}

    def translated(self, conclusions: Conclusions, premises: Numbered, numbers: dict[int, int]) -> Conclusions:
        """Another ledger's conclusions with this one's numbers. `numbers` keeps what its earlier premises became."""
        own = numbers.__getitem__
        for number, premise in premises.items():
            is_bundle = premise[1] == "bundled"
            numbers[number] = self._numbers[("", "bundled", frozenset(map(own, premise[2]))) if is_bundle else premise]
        return {key: (value, tuple(map(own, read)), givens) for key, (value, read, givens) in conclusions.items()}

    def watch[T](self, work_out: Callable[..., T], *arguments: Any) -> tuple[T, set[Premise]]:
        """A result with its premises, which whoever uses it must add to their own."""
        outer, self.premises = self.premises, set()
        try:
            return work_out(*arguments), self.premises
        finally:
            self.premises = outer

    def bundled(self, premises: set[Premise]) -> set[Premise]:
        """Fewer premises that stand for these, for a result that many conclusions will use."""
        if len(premises) < _WORTH_A_BUNDLE:
            return premises
        read, looked_up = self._parted(premises)
        return {("", "bundled", frozenset(read)), *looked_up}

    def _parted(self, premises: set[Premise]) -> tuple[tuple[int, ...], set[Premise]]:
        looked_up = premises & self._looked_up
        read = premises - looked_up if looked_up else premises
        return tuple(map(self._numbers.__getitem__, read)), looked_up

    def look_up(self, table: str, key: Hashable) -> Any:
        premise = None, table, key
        self.premises.add(premise)
        self._looked_up.add(premise)
        return self.tables[table].get(key)

    def all_premises(self) -> Numbered:
        """Those that anything rests on now."""
        used = set(self._parted(self.premises)[0]).union(*(read for _, read, _ in self.conclusions.values()))
        for premise, number in reversed(self._numbers.items()):
            if premise[1] == "bundled" and number in used:
                used |= premise[2]
        return {number: premise for premise, number in self._numbers.items() if number in used}

    def lines(self, path: str) -> Lines:
        return self._edited.get(path) or Lines()

    def by_identity[T](self, value: T) -> T:
        """A value with its places as a conclusion holds them."""
        return renumbered(value, {path: lines.identities for path, lines in self._edited.items()})

    def by_number[T](self, value: T) -> T:
        return renumbered(value, {path: lines.numbers for path, lines in self._edited.items()})


def renumbered[T](value: T, files: Mapping[str, Numbering]) -> T:
    """A value with other lines in its places."""

    def inside(part: Any) -> Any:
        if type(part) is Place:
            return Place(part.path, files[part.path][part.line], part.column) if part.path in files else part
        if isinstance(part, (tuple, list)):
            return getattr(part, "_make", type(part))(map(inside, part)) if part else part
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{name: inside(field) for name, field in vars(part).items() if field})
        return part

    return cast(T, inside(value)) if files else value
