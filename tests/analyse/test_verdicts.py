"""Checks the verdict on every marked site in `programs/`.

`# is: bounded 3` gives the verdict and the most passes, `# is: unbounded retry` the verdict and the fault, and
`# is: none` says that no cycle is there. `# file: name.py` starts another file of the same project.
"""

import re
from pathlib import Path

import pytest
from support.analysing import cycles_of

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))
MARKER = re.compile(r"# is: (.*)")


def files_of(text):
    parts = re.split(r"^# file: (\S+)\n", text, flags=re.M)
    return {"app.py": parts[0], **dict(zip(parts[1::2], parts[2::2], strict=True))}


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_marked_verdicts(program):
    files = files_of(program.read_text())
    cycles = {cycle.place[:2]: cycle for cycle in cycles_of(files)}
    wrong = []
    for path, text in files.items():
        for number, line in enumerate(text.split("\n"), 1):
            cycle, marker = cycles.get((path, number)), MARKER.search(line)
            said = [cycle.verdict, cycle.fault or str(cycle.passes)] if cycle else ["none"]
            wanted = marker[1].split() if marker else []
            if said[: len(wanted)] != wanted or (not marker and said[0] == "unbounded"):
                wrong.append(f"{path}:{number} {line.strip()} => {' '.join(said)}: {cycle and cycle.reason}")
    assert not wrong, "\n".join(wrong)


GATEWAY = """
from acme import budgets, gateway, jobs

def unlimited():
    while not gateway.send_prompt("go").final:
        pass

def checked():
    while not gateway.send_prompt("go").final:
        budgets.spend_one()

def enclosed():
    with budgets.Scope():
        while not gateway.send_prompt("go").final:
            pass

def worker():
    while not gateway.send_prompt(jobs.block()).final:
        pass
"""


def test_a_team_names_its_own_gateway_guard_and_pacing():
    assert cycles_of({"app.py": GATEWAY}) == []
    cycles = cycles_of(
        {"app.py": GATEWAY},
        model_calls=("acme.gateway.*",),
        guard_calls=("acme.budgets.spend_one", "acme.budgets.Scope"),
        pacing_calls=("acme.jobs.block",),
    )
    verdicts = {cycle.scope: cycle.verdict for cycle in cycles}
    assert verdicts == {"unlimited": "unbounded", "checked": "bounded", "enclosed": "bounded", "worker": "paced"}


def test_the_escaping_path_is_told_line_by_line():
    program = """import litellm
tries = 0
while tries < 3:
    try:
        litellm.completion()
        break
    except litellm.Timeout:
        continue
    except litellm.RateLimitError:
        tries += 1
"""
    (cycle,) = cycles_of({"app.py": program})
    assert [note.place.line for note in cycle.evidence] == [3, 3, 5, 7, 8]
    assert (cycle.limit.value, cycle.repeats) == (3, "retry")
