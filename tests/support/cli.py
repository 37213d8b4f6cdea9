"""Runs the real command line, and real git, in a scratch folder."""

import json
import os
import subprocess
import sys
import textwrap

# Nothing from the developer's shell, or from a git hook that runs these tests, may change what they see.
ENVIRONMENT = {
    **{key: value for key, value in os.environ.items() if not key.startswith("GIT_") and not key.endswith("_COLOR")},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


def run(folder, *command, stdin=None, env=None):
    environment = {**ENVIRONMENT, **(env or {})}
    return subprocess.run(command, cwd=folder, input=stdin, env=environment, capture_output=True, encoding="utf-8")


def loopfuse(folder, *arguments, **options):
    return run(folder, sys.executable, "-m", "loopfuse", *arguments, **options)


def findings(folder, *arguments, **options):
    done = loopfuse(folder, "check", "--format", "json", *arguments, **options)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["findings"]


def git(folder, *arguments):
    done = run(folder, "git", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")
