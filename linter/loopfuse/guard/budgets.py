"""Limits for a user or a session, shared by many runs."""

from __future__ import annotations

import os
import threading
import time
from typing import TYPE_CHECKING

from .limits import require
from .process import Contained, share

if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Mapping

_FORMAT = 1
_connections: dict[tuple[int, str], sqlite3.Connection] = share("connections", {})
_lock: threading.RLock = share("connections_lock", threading.RLock())


class Budget:
    """Limits on every run that names `key`: in this process or, given `path`, in all that open that SQLite file.

    With `period`, in seconds, the count starts again at each multiple of it in Unix time.
    """

    def __init__(
        self,
        key: str,
        *,
        runs: int | None = None,
        steps: int | None = None,
        tokens: int | None = None,
        usd: float | None = None,
        counters: Mapping[str, float] | None = None,
        period: float | None = None,
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        given = {"runs": runs, "steps": steps, "tokens": tokens, "usd": usd, **(counters or {})}
        self.limits = {what: value for what, value in given.items() if value is not None}
        if not self.limits:
            raise ValueError(f"loopfuse: budget {key!r} has no limit")
        for what, value in {**self.limits, "period": 1 if period is None else period}.items():
            require(f"{what} of budget {key!r}", value)
        self.key = key
        self._period = period
        self._path = ":memory:" if path is None else os.path.abspath(path)
        self._faults = Contained(f"only each run's own limits hold: cannot use the budgets in {self._path}", once=True)
        self.identity = (self._path, key, period)
        with _lock:
            self._connect()

    def spent(self) -> dict[str, float]:
        with _lock:
            query = "SELECT what, amount FROM spent WHERE key = ? AND period = ? AND window = ?"
            return dict(self._connect().execute(query, self._row()).fetchall())

    def spend(self, what: str, amount: float, *, within_limit: bool = False) -> bool:
        """Add to a count. With `within_limit`, only if it fits: one statement, so that processes cannot race."""
        if what not in self.limits or not amount:
            return True
        most = self.limits[what] if within_limit else float("inf")
        statement = (
            "INSERT INTO spent SELECT ?, ?, ?, ?, ? WHERE ? ON CONFLICT (key, period, window, what)"
            " DO UPDATE SET amount = amount + excluded.amount WHERE amount + excluded.amount <= ?"
        )
        with self._faults, _lock:
            return bool(self._connect().execute(statement, (*self._row(), what, amount, amount <= most, most)).rowcount)
        return True

    def used_up(self) -> str | None:
        """Name the limit on tokens or dollars that has been reached."""
        with self._faults:
            spent = self.spent()
            return next((w for w in ("tokens", "usd") if w in self.limits and spent.get(w, 0) >= self.limits[w]), None)
        return None

    def _row(self) -> tuple[str, float, int]:
        return self.key, self._period or 0, int(time.time() // self._period) if self._period else 0

    def _connect(self) -> sqlite3.Connection:
        place = (os.getpid(), self._path)  # a connection must not cross a fork
        if place not in _connections:
            import sqlite3

            try:
                connection = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
                if connection.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                    raise ValueError(f"loopfuse: the budgets in {self._path} were written by a newer guard")
                connection.execute(
                    "CREATE TABLE IF NOT EXISTS spent (key TEXT, period REAL, window INTEGER, what TEXT, amount REAL,"
                    " PRIMARY KEY (key, period, window, what))"
                )
                connection.execute(f"PRAGMA user_version = {_FORMAT}")
            except sqlite3.Error as error:
                raise ValueError(f"loopfuse: cannot keep budgets in {self._path}: {error}") from error
            _connections[place] = connection
        return _connections[place]
