"""Finds the loops in Python agent code that can call a model for ever, and fixes them."""

__version__ = "0.2.0"
