"""What an expression can refer to."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from loopfuse.analyse.contents import Binding
from loopfuse.analyse.scopes import Expr, Module, Scope

MOST_OBJECTS = 48


class External(NamedTuple):
    """Something from a library, by its path from the import, such as `openai.OpenAI().chat`."""

    path: str
    made: Expr | None = None  # the first call on the path


class Namespace(NamedTuple):
    """An imported module or package of the project. `module` is None for a folder with no `__init__.py`."""

    name: str
    importer: Module
    module: Module | None


class Class(NamedTuple):
    scope: Scope


class Instance(NamedTuple):
    scope: Scope
    made: Expr | None = None  # the constructor's call; without one, it may be of any subclass


class Super(NamedTuple):
    scope: Scope
    tag: str = "super"  # so that, as a tuple, it differs from a `Class`


class Function(NamedTuple):
    scope: Scope
    bound: bool = False


class Collection(NamedTuple):
    """A list, dict, iterator or the like. `parts` are its values as written, `typed` what an annotation promises."""

    parts: tuple[Expr, ...] = ()
    typed: Objects = ()
    ordered: bool = False  # a tuple, whose parts keep their positions
    holder: Binding | None = None  # of one that starts empty, and is filled under that name


Object = External | Namespace | Class | Instance | Super | Function | Collection
Objects = tuple[Object, ...]


def merged(groups: Iterable[Iterable[Object]]) -> Objects:
    found = tuple(chain.from_iterable(groups))
    return found if len(found) < 2 else tuple(dict.fromkeys(found))[:MOST_OBJECTS]
