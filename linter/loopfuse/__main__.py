"""`python -m loopfuse`."""

import os
import sys

if __name__ == "__main__":
    # `-m` puts the working directory first, where the checked project's own `click.py` or `json.py` would be run.
    if sys.path[0] == os.getcwd():
        del sys.path[0]

    from loopfuse.cli import main

    main(prog_name="loopfuse")
