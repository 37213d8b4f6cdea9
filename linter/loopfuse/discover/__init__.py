"""Finds and reads what is to be checked."""
