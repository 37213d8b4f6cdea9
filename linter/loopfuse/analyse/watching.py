"""A table that tells how it was read."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Watched(Mapping[K, V]):
    def __init__(self, table: Mapping[K, V], looked_up: set[Any], on_listing: Callable[[], None]) -> None:
        self._table = table
        self._looked_up = looked_up
        self._on_listing = on_listing

    def __getitem__(self, key: K) -> V:
        self._looked_up.add(key)
        return self._table[key]

    def __contains__(self, key: object) -> bool:
        self._looked_up.add(key)
        return key in self._table

    def get(self, key: K, default: Any = None) -> Any:
        self._looked_up.add(key)
        return self._table.get(key, default)

    def __iter__(self) -> Iterator[K]:
        self._on_listing()
        return iter(self._table)

    def __len__(self) -> int:
        self._on_listing()
        return len(self._table)
