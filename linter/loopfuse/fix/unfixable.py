"""How the engine declines."""


class Unfixable(Exception):
    """No correct change can be made. The message says why, as a clause that can follow the finding's place."""
