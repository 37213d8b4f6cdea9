"""Runs the analysis on programs given as text."""

import ast

from loopfuse.analyse import Project
from loopfuse.index import connected, summarise
from loopfuse.model.settings import Settings


def cycles_of(files, **settings):
    summaries = [summarise(path, text, ast.parse(text)) for path, text in files.items()]
    projects = (Project(group, Settings(**settings), lambda _: {}) for group in connected(summaries))
    return [cycle for project in projects for cycle in project.cycles]
