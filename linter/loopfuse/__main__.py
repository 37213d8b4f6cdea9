"""`python -m loopfuse`."""

from loopfuse.cli import main

if __name__ == "__main__":
    main(prog_name="loopfuse")
