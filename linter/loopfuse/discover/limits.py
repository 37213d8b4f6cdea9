"""What loopfuse will read, and the error for what it will not."""

MAX_CODE_BYTES = 5_000_000
MAX_NOTEBOOK_BYTES = 200_000_000  # outputs included
MAX_DEPTH = 2_000  # of the syntax tree, where each `elif` and each term of a sum is a level


class Unreadable(Exception):
    """Why a file cannot be checked, as a clause such as "it holds a merge conflict"."""

    def __init__(self, cause: str, line: int = 1, column: int = 1) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.column = column
