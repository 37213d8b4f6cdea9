"""Reproduces the speed, accuracy and guard figures beside the peers.

    python benchmarks/run.py [--work FOLDER] [--sources FOLDER ...]

The exit status is 1 if a target is missed. Run it on an idle Linux machine.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from speed import CHECKOUT, installed

HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build/benchmarks", help="keeps the downloads")
    parser.add_argument("--sources", nargs="+", default=[], help="folders that already hold labelled code")
    options = parser.parse_args()
    for requirement in ("agentguard47==2.0.0", "openai", str(CHECKOUT)):
        guard_programs = installed(requirement, options.work.resolve() / "guard")
    sources = ["--sources", *options.sources] if options.sources else []
    commands = [
        [sys.executable, HERE / "speed.py", "--work", options.work],
        [sys.executable, HERE / "accuracy.py", "--work", options.work, *sources],
        [guard_programs / "python", HERE / "guard.py"],
    ]
    raise SystemExit(max(subprocess.run(command, check=False).returncode for command in commands))


if __name__ == "__main__":
    main()
