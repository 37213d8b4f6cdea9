"""The first task: from a file to its summary."""

from typing import Any, NamedTuple

from loopfuse.discover.sources import Unreadable, load_source, read_bytes
from loopfuse.scan.packing import pack
from loopfuse.scan.result import Failure
from loopfuse.scan.store import digest
lazy from loopfuse.discover.comments import directives
lazy from loopfuse.discover.syntax import parse
lazy from loopfuse.index import Summary, summarise

Batch = list[tuple[str, bytes | None]]  # paths, with the content of one that is not on the disk


class Indexed(NamedTuple):
    digest: bytes  # of the content; empty if that could not be had, and then nothing is cached
    summary: bytes = b""  # packed
    imports: bytes = b""  # that part of it, which is all that grouping needs
    directives: tuple[Any, ...] = ()
    problem: tuple[str, int, int] | None = None  # why it is unreadable, with the line and column


def index_batch(batch: Batch) -> list[Indexed | Failure]:
    return [index_file(path, data)[0] for path, data in batch]


def index_file(path: str, data: bytes | None) -> tuple[Indexed | Failure, Summary | None]:
    content = b""
    try:
        data = read_bytes(path) if data is None else data
        content = digest(data)
        text = load_source(path, data).text
        summary = summarise(path, text, parse(text))
        return Indexed(content, pack(summary.plain()), pack(summary.imports), directives(text)), summary
    except Unreadable as error:
        return Indexed(content, problem=(error.cause, error.line, error.column)), None
    except Exception as error:
        return Failure.of(path, error), None
