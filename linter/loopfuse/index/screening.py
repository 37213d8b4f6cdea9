"""Tells from the summaries alone that a group of files needs no analysis, which then is never loaded."""

import sys
from collections.abc import Iterable

from loopfuse.catalog.models import REQUEST_WORDS
from loopfuse.index.summary import Summary


def may_reach_a_model(summaries: Iterable[Summary]) -> bool:
    """False if the files import only the standard library, and have no word that could name a request."""
    return any(
        not summary.words.isdisjoint(REQUEST_WORDS)
        or any(name.partition(".")[0] not in sys.stdlib_module_names for name, _ in summary.imports)
        for summary in summaries
    )
