"""Runs the analysis on programs given as text."""

import ast
import re

from loopfuse.analyse import Project
from loopfuse.index import connected, summarise
from loopfuse.model.settings import Settings

MARKER = re.compile(r"# is: (.*)")


def cycles_of(files, pins=None, **settings):
    summaries = {path: summarise(path, text, ast.parse(text)) for path, text in files.items()}
    groups = connected({path: summary.imports for path, summary in summaries.items()})
    projects = (Project([*map(summaries.get, group)], Settings(**settings), lambda _: pins or {}) for group in groups)
    return [cycle for project in projects for cycle in project.cycles]


def files_of(text):
    parts = re.split(r"^# file: (\S+)\n", text, flags=re.M)
    return {"app.py": parts[0], **dict(zip(parts[1::2], parts[2::2], strict=True))}


def check_marked_verdicts(program):
    """Check the verdict on every marked site, and that no other is unbounded.

    `# is: bounded 3` gives the verdict and the most passes, `# is: unbounded retry` the verdict and the fault, and
    `# is: none` says that no cycle is there. `# file: name.py` starts another file of the same project.
    """
    files = files_of(program)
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
