"""The copies of the guard in a project. Each file opens with a stamp: the version, and a digest that shows any edit."""

import hashlib
import os
import re
import shutil
from functools import cache
from pathlib import Path
from typing import Literal

import loopfuse
from loopfuse.fix.files import replace_file

State = Literal["absent", "current", "outdated", "edited", "foreign"]
_UNFORMATTED = b"# fmt: off\n"  # so that a project's formatter does not make an edited copy of it
_STAMP = re.compile(rb"# Copied by loopfuse (\S+) \((\w+)\)\..*\n")


def _digest(code: bytes) -> bytes:
    return hashlib.sha256(code).hexdigest()[:12].encode()


def _release(version: bytes) -> list[int]:
    return [int(number) for number in re.findall(rb"\d+", version)[:3]]


def stamped(code: bytes, version: str) -> bytes:
    return b"# Copied by loopfuse %s (%s). `loopfuse fix` updates it until edited.\n%s" % (
        version.encode(),
        _digest(code),
        code,
    )


@cache
def shipped() -> dict[str, bytes]:
    """The files of a fresh copy."""
    sources = sorted(Path(loopfuse.__file__).with_name("guard").glob("*.py"))
    return {path.name: stamped(_UNFORMATTED + _read(path), loopfuse.__version__) for path in sources}


def _read(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")  # git may change the line ends, which is no edit


def _files(folder: Path) -> dict[str, bytes]:
    return {path.name: _read(path) for path in folder.glob("*.py")}


def state(folder: Path) -> State:
    files = _files(folder)
    if not files:
        taken = folder.with_suffix(".py").exists() or (os.path.lexists(folder) and not folder.is_dir())
        return "foreign" if taken else "absent"
    stamps = [(_STAMP.match(data), data) for data in files.values()]
    if not any(b"# Copied by loopfuse" in data for data in files.values()):
        return "foreign"
    if not all(stamp and stamp[2] == _digest(data[stamp.end() :]) for stamp, data in stamps):
        return "edited"
    # A teammate's newer loopfuse wrote it, and their fixes may need what it has.
    newer = any(stamp and _release(stamp[1]) > _release(loopfuse.__version__.encode()) for stamp, _ in stamps)
    return "current" if newer or files == shipped() else "outdated"


def install(folder: Path) -> None:
    """Create a copy, or bring one up to date. Each file is whole at every moment, and a new copy appears at once."""
    if not folder.is_dir():
        draft = folder.with_name(f".{folder.name}-{os.getpid()}")
        try:
            draft.mkdir()
            for name, data in shipped().items():
                (draft / name).write_bytes(data)
            os.replace(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return
    old = _files(folder)
    # New modules come first and `__init__.py` last, so that nothing imports a module that is not there yet.
    for name in sorted(shipped(), key=lambda name: (name == "__init__.py", name in old)):
        if name not in old:
            (folder / name).write_bytes(stamped(b"", "0"))
        if old.get(name) != shipped()[name]:
            replace_file(folder / name, shipped()[name])
    for name in old.keys() - shipped().keys():
        (folder / name).unlink()
