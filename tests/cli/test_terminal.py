import os
import subprocess
import sys
from contextlib import suppress

import pytest
from support.cli import ENVIRONMENT, loopfuse, write

pty = pytest.importorskip("pty")


def in_terminal(folder, *arguments, **variables):
    screen, program = pty.openpty()
    environment = {**ENVIRONMENT, "TERM": "xterm", "COLUMNS": "60", **variables}
    command = [sys.executable, "-m", "loopfuse", *arguments]
    output = b""
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=program, stderr=program):
        os.close(program)
        with suppress(OSError):  # Linux's way to say that the program has closed its end
            while chunk := os.read(screen, 65536):
                output += chunk
    os.close(screen)
    return output.decode()


def test_colour_is_for_terminals_unless_forced(project):
    assert "\x1b[" in in_terminal(project, "check")
    assert "\x1b[" not in loopfuse(project, "check").stdout
    assert "\x1b[" in loopfuse(project, "check", env={"FORCE_COLOR": "1"}).stdout
    assert "\x1b[" in loopfuse(project, "check", "--color", "always", env={"NO_COLOR": "1"}).stdout
    assert "\x1b[" not in in_terminal(project, "check", "--color", "never")


@pytest.mark.parametrize("arguments", [["check"], ["explain"], ["explain", "leaky-bound"]])
def test_no_color_leaves_no_escape_at_all(project, arguments):
    output = in_terminal(project, *arguments, NO_COLOR="1")
    assert "limit" in output
    assert "\x1b" not in output


def test_a_finding_fits_the_terminal(project):
    finding = in_terminal(project, "check", NO_COLOR="1").partition("Found")[0]
    assert 40 < max(map(len, finding.splitlines())) <= 60


def test_progress_shows_in_a_terminal_only_and_is_wiped(project):
    write(project, {f"big{number}.py": f"x = '{'a' * 200_000}'\n" for number in range(8)})
    progress, _, report = in_terminal(project, "check", "--no-cache", "--color", "never").rpartition("\r\x1b[K")
    assert "/10" in progress
    assert report.startswith("agent.py:5:5")
    assert loopfuse(project, "check", "--no-cache").stderr == ""
