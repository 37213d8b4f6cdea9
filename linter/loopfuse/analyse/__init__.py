"""Finds each cycle that reaches a model, and looks for the proof that it ends."""

from loopfuse.analyse.project import Project

__all__ = ["Project"]
