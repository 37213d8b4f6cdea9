"""A cheap summary of each file, the questions that it answers, and the imports that join files together."""

from loopfuse.index import questions, seeds
from loopfuse.index.imports import ModuleTable, connected
from loopfuse.index.screening import may_reach_a_model
from loopfuse.index.summarising import summarise
from loopfuse.index.summary import Summary

__all__ = ["ModuleTable", "Summary", "connected", "may_reach_a_model", "questions", "seeds", "summarise"]
