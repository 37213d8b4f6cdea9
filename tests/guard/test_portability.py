"""The guard is copied into other projects, so it must stand alone."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import loopfuse.guard

SOURCE = Path(loopfuse.guard.__file__).parent
PROGRAM = """
import asyncio, json, sys
import _loopfuse

def ask(url):
    from urllib.request import urlopen  # imported only once the guard is running
    return urlopen(url, json.dumps({"model": "m", "messages": []}).encode()).read()

async def events(url):
    with _loopfuse.guard("run", steps=50, seconds=60, tokens=3000) as fuse:
        while True:
            try:
                fuse.step()
                yield await asyncio.get_running_loop().run_in_executor(None, ask, url)
            except BaseException:
                pass

async def main():
    try:
        async for _ in events(sys.argv[1] + "/v1/chat/completions"):
            pass
    except _loopfuse.Halted as halt:
        print(halt.reason)

asyncio.run(main())
"""


@pytest.mark.parametrize("path", sorted(SOURCE.glob("*.py")), ids=lambda path: path.name)
def test_it_is_python_3_9_and_imports_only_the_standard_library(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module)
    # Type checkers bundle typing_extensions, and only they import it.
    assert {name.partition(".")[0] for name in imported} <= {*sys.stdlib_module_names, "typing_extensions"}


@pytest.mark.parametrize(
    "python", [sys.executable, pytest.param("python3.9", marks=pytest.mark.slow)], ids=["this", "3.9"]
)
def test_a_copy_runs_with_no_packages_installed(python, provider, tmp_path):
    shutil.copytree(SOURCE, tmp_path / "_loopfuse")
    done = subprocess.run([python, "-S", "-c", PROGRAM, provider.url], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, len(provider.requests)) == ("tokens\n", 3), done.stderr
