"""The control-flow graph of a cycle, and the search for a value that moves toward a limit on every way round it."""
