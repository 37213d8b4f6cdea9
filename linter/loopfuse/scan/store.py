"""The cache's files on disk: sealed, replaced whole, and bounded in size."""

import marshal
import os
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

MAX_BYTES = 1_000_000_000
MAX_FILES = 200
_SEAL_BYTES = sha256().digest_size
_OURS = r"[0-9a-f]{64}\.(?:scan|\d+\.part)"


def digest(value: object) -> bytes:
    """Of bytes, or of builtins whose `repr` is the same in every process."""
    return sha256(value if isinstance(value, bytes) else ascii(value).encode()).digest()


def cache_folder() -> Path:
    if chosen := os.environ.get("LOOPFUSE_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "loopfuse")


class Store:
    """One value of builtins. A file that is damaged, was made by other code or came from elsewhere reads as absent.

    Its seal depends on the inode and change time of a file that was made in the folder. No checkout, archive or copy
    can choose or foresee those, so a cache that arrives with one is never even decoded.
    """

    def __init__(self, name: bytes, code: bytes) -> None:
        self._folder = cache_folder()
        self._file = self._folder / f"{name.hex()}.scan"
        self._code = code + name

    def read(self) -> Any:
        with suppress(OSError):
            if self._file.is_file() and self._file.stat().st_size <= MAX_BYTES:
                data = memoryview(self._file.read_bytes())
                if data[:_SEAL_BYTES] == self._seal(data[_SEAL_BYTES:]):
                    with suppress(OSError):
                        os.utime(self._file)
                    return marshal.loads(data[_SEAL_BYTES:])
        return None

    def write(self, value: Any) -> None:
        """A cache only saves time, so a folder that cannot be written is no error."""
        data = marshal.dumps(value)
        if _SEAL_BYTES + len(data) > MAX_BYTES:
            return  # it would push out every other project's, and then itself
        part = self._file.with_suffix(f".{os.getpid()}.part")
        with suppress(OSError):
            self._prepare()
            with open(part, "xb") as file:
                file.writelines((self._seal(data), data))
            os.replace(part, self._file)
        with suppress(OSError):
            part.unlink(missing_ok=True)
            self._prune()

    def _seal(self, data: bytes | memoryview) -> bytes:
        origin = os.lstat(self._folder / "origin")
        return digest((origin.st_ino, origin.st_ctime_ns, self._code, sha256(data).digest()))

    def _prepare(self) -> None:
        if not os.path.lexists(self._folder / "origin"):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Only what is ours, in case the folder that was chosen holds other things.
            for name, text in ((".gitignore", "/.gitignore\n/origin\n/*.scan\n/*.part\n"), ("origin", "")):
                with suppress(FileExistsError), open(self._folder / name, "x", encoding="ascii") as file:
                    file.write(text)

    def _prune(self) -> None:
        """Drop the files that were used longest ago, and with them whatever a killed run left half written."""
        with os.scandir(self._folder) as listing:
            files = [(entry.stat(follow_symlinks=False), entry) for entry in listing if re.fullmatch(_OURS, entry.name)]
        total = 0
        for count, (status, entry) in enumerate(sorted(files, key=lambda file: -file[0].st_mtime_ns), 1):
            total += status.st_size
            if total > MAX_BYTES or count > MAX_FILES:
                os.unlink(entry)
