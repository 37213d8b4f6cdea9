"""Values that tell the ledger what they rest on, each time that they are used."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    shared_property = property
else:

    def shared_property(work_out):
        """As `cached_property`, on an object with a `ledger` that outlives the conclusion which first asked."""
        name = f"{work_out.__name__} with premises"

        def get(holder):
            known = holder.__dict__.get(name)
            if known is None:
                known = holder.__dict__[name] = holder.ledger.watch(work_out, holder)
            holder.ledger.premises |= known[1]
            return known[0]

        return property(get, doc=work_out.__doc__)


class Watched[K, V](Mapping[K, V]):
    def __init__(
        self, table: Mapping[K, V], on_lookup: Callable[[Any], object], on_listing: Callable[[], None]
    ) -> None:
        self._table = table
        self._on_lookup = on_lookup
        self._on_listing = on_listing

    def __getitem__(self, key: K) -> V:
        self._on_lookup(key)
        return self._table[key]

    def __contains__(self, key: object) -> bool:
        self._on_lookup(key)
        return key in self._table

    def get(self, key: K, default: Any = None) -> Any:
        self._on_lookup(key)
        return self._table.get(key, default)

    def __iter__(self) -> Iterator[K]:
        self._on_listing()
        return iter(self._table)

    def __len__(self) -> int:
        self._on_listing()
        return len(self._table)
