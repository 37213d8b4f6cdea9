"""Composes the limits of cycles into the worst case of each entry point. A figure may be too high, never too low."""
