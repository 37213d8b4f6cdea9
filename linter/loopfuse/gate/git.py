"""What the gate asks of git. Nothing here changes the repository, its index or its work tree."""

import os
import subprocess
from collections.abc import Callable, Collection
from io import BytesIO
from pathlib import Path

from loopfuse.gate.identity import relative
from loopfuse.model.errors import InputError


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise InputError("--changed-since and --tracked need git, which is not on the PATH.") from None
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _records(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def top_folder() -> Path:
    try:
        return Path(os.fsdecode(_git(Path(), "rev-parse", "--show-toplevel")).removesuffix("\n"))
    except InputError as error:
        raise InputError(f"--changed-since and --tracked must be run in a git repository.\n{error}") from None


def tracked_files(paths: Collection[str]) -> set[str]:
    """Those of the paths that are committed or staged."""
    top = top_folder()
    known = set(_records(_git(top, "ls-files", "-z")))
    return {path for path in paths if relative(path, top) in known or relative(os.path.realpath(path), top) in known}


def fork_point(ref: str) -> str:
    """The commit at which HEAD left a ref, so that later work on that ref is not taken for ours."""
    top = top_folder()
    try:
        return _git(top, "merge-base", "--end-of-options", ref, "HEAD").decode().strip()
    except InputError:
        raise InputError(
            f"--changed-since: git finds no commit that `{ref}` and HEAD share. Check the name; "
            "in a shallow clone, fetch the history first (`git fetch --unshallow`, or `fetch-depth: 0`)."
        ) from None


def former_names(top: Path, commit: str) -> dict[str, str]:
    """For each file that was renamed since a commit, the name that it had there."""
    fields = _records(_git(top, "diff", "-z", "--name-status", "--find-renames", "--diff-filter=R", commit, "--"))
    return dict(zip(fields[2::3], fields[1::3], strict=True))


def export(top: Path, commit: str, wanted: Callable[[str], bool], target: Path) -> None:
    """Write some of a commit's files into a folder. Unlike a checkout, this runs no filter and no hook."""
    (target / ".git").mkdir(parents=True)  # marks where the project starts
    blobs = {}
    for record in _records(_git(top, "ls-tree", "-r", "-z", commit)):
        details, path = record.split("\t", 1)
        mode, kind, name = details.split()
        if not (target / path).resolve().is_relative_to(target):
            continue
        if kind == "commit" and (top / path / ".git").exists():
            export(top / path, name, wanted, target / path)
        elif mode.startswith("100") and wanted(path):
            blobs[target / path] = name
    stream = BytesIO(_git(top, "cat-file", "--batch", stdin="".join(f"{name}\n" for name in blobs.values()).encode()))
    for file, name in blobs.items():
        size = stream.readline().split()[-1]
        if not size.isdigit():
            raise InputError(f"git lacks the object {name} of commit {commit}. Fetch that commit first.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(stream.read(int(size) + 1)[:-1])
