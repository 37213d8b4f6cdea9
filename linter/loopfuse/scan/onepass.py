"""Both tasks at once, for a first scan of small enough groups: the analysis takes the index's trees.

Groups are known only when every file is indexed, so they are guessed from the text. A wrong guess only costs time: a
result is used only for the very files that it was made from.
"""

import re
from collections.abc import Container
from typing import NamedTuple

from loopfuse.index import Summary, connected
from loopfuse.index.summary import Imports
from loopfuse.model.settings import Settings
from loopfuse.scan.analysing import Analysed, Reader, analyse_summaries
from loopfuse.scan.indexing import Batch, Indexed, index_file
from loopfuse.scan.result import Failure

# Each starts with a fixed word, which is quick to find, and neither minds a notebook's JSON.
_FROM = re.compile(rb"from +([.\w]+) +import +(\([^)]{0,2000}|[\w, ]*)")
_IMPORT = re.compile(rb"import (?<![\w.] import )([\w., ]+)")
_NAME = re.compile(r"[.\w]+")


class Passed(NamedTuple):
    indexed: dict[str, Indexed | Failure]
    analysed: dict[tuple[str, ...], Analysed]


def likely_imports(data: bytes) -> Imports:
    taken = [(name.decode(), tuple(_NAME.findall(names.decode("latin-1")))) for name, names in _FROM.findall(data)]
    return (*taken, *((name, ()) for name in _NAME.findall(b" ".join(_IMPORT.findall(data)).decode())))


def one_pass(reader: Reader, settings: Settings, is_kept: bool, task: tuple[Batch, Container[str]]) -> Passed:
    """Index some files, and analyse those of their groups that hold a checked one."""
    batch, checked = task
    passed = Passed({}, {})
    summaries: dict[str, Summary] = {}
    for path, data in batch:
        passed.indexed[path], summary = index_file(path, data)
        if summary:
            summaries[path] = summary
    for group in connected({path: summary.imports for path, summary in summaries.items()}):
        if any(path in checked for path in group):
            files = {path: summaries[path] for path in group}
            passed.analysed[tuple(group)] = analyse_summaries(reader, settings, files, None, is_kept)
    return passed
