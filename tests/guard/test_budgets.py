"""Limits that runs share."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support.agents import ask

from loopfuse.guard import Budget, Halted, guard

WORKER = """
import sys
from loopfuse.guard import Budget, Halted, guard
steps = 0
try:
    with guard("worker", shared=[Budget("ann", steps=90, path=sys.argv[1])]) as fuse:
        while True:
            fuse.step()
            steps += 1
except Halted:
    print(steps)
"""


def test_processes_share_a_file_and_never_overspend_it(tmp_path):
    command = [sys.executable, "-c", WORKER, tmp_path / "budgets.db"]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert sum(int(worker.communicate()[0]) for worker in workers) == 90


def test_nested_guards_draw_once_and_other_users_are_untouched(client, tmp_path):
    ann, bob = (Budget(name, runs=1, tokens=5000, path=tmp_path / "budgets.db") for name in ("ann", "bob"))
    with guard("outer", shared=[ann]), guard("inner", shared=[ann]):
        ask(client)
    assert (ann.spent(), bob.spent()) == ({"runs": 1, "tokens": 1000}, {})
    with pytest.raises(Halted, match="1 runs"), guard("again", shared=[ann]):
        pytest.fail("the run began")


def test_a_period_starts_the_count_again(monkeypatch):
    scope = guard("run", shared=[Budget("daily", runs=1, period=86400)])
    monkeypatch.setattr(time, "time", lambda: 86399)
    assert scope.run(lambda: (letter for letter in "ok")).send(None) == "o"
    with pytest.raises(Halted):
        scope.run(int)
    monkeypatch.setattr(time, "time", lambda: 86400)
    assert scope.run(int) == 0


def test_the_first_format_of_the_file_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript("""
            PRAGMA user_version = 1;
            CREATE TABLE spent (key TEXT, period REAL, window INTEGER, what TEXT, amount REAL,
                                PRIMARY KEY (key, period, window, what));
            INSERT INTO spent VALUES ('ann', 0, 0, 'tokens', 700);
        """)
    assert Budget("ann", tokens=1000, path=tmp_path / "old.db").spent() == {"tokens": 700}


def test_a_file_that_is_not_ours_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("precious " * 100)
    with pytest.raises(ValueError, match=r"notes\.txt"):
        Budget("ann", tokens=1000, path=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "precious " * 100
    with closing(sqlite3.connect(tmp_path / "new.db")) as new:
        new.execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="newer"):
        Budget("ann", tokens=1000, path=tmp_path / "new.db")
