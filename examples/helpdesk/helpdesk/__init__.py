"""A support agent. Each of its loops works in a demo; three of them can run for ever."""
