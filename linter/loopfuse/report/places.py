"""How the formats spell a place."""

import os
from functools import cache
from pathlib import Path

from loopfuse.discover.projects import is_repository
from loopfuse.gate.identity import relative
from loopfuse.model.places import Place
from loopfuse.scan.result import ScanResult


def spell(place: Place, result: ScanResult, *, column: bool = False) -> str:
    cell = result.cell(place)
    line = f"cell {cell[0]}:{cell[1]}" if cell else place.line
    return f"{place.path}:{line}:{place.column}" if column else f"{place.path}:{line}"


def hosted(place: Place, result: ScanResult) -> Place:
    """For a code host: the path is from the repository's root, and a notebook, being JSON there, has no useful line."""
    path = relative(place.path, _repository(os.getcwd()))
    return Place(path, 1) if result.cell(place) else place._replace(path=path)


def located(message: str, place: Place, result: ScanResult) -> str:
    """A message that makes up for the cell that `hosted` loses."""
    cell = result.cell(place)
    return f"Cell {cell[0]}, line {cell[1]}: {message}" if cell else message


@cache
def _repository(here: str) -> Path:
    return next(filter(is_repository, (Path(here), *Path(here).parents)), Path(here))
