"""Keeps the prices that were looked up, since loading `genai-prices` takes longer than scanning a small project."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date

from loopfuse.model.costs import Price
from loopfuse.scan.cache import own_code
from loopfuse.scan.store import Store, digest
lazy from loopfuse.analyse.costs.prices import listed_price


@contextmanager
def remembered_prices(enabled: bool) -> Iterator[Callable[[str], Price | None]]:
    # Some prices change on a date that the data already holds.
    store = Store(digest("prices"), own_code() + date.today().isoformat().encode()) if enabled else None
    known: dict[str, tuple[float, ...]] = (store and store.read()) or {}
    count = len(known)

    def price(model: str) -> Price | None:
        if model not in known:
            known[model] = tuple(listed_price(model) or ())
        return Price(*known[model]) if known[model] else None

    yield price
    if store and len(known) > count:
        store.write(known)
