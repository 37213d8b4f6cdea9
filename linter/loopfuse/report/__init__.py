"""The output formats, a module for each."""
