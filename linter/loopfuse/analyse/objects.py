"""What an expression can refer to."""

from dataclasses import dataclass

from loopfuse.analyse.scopes import Expr, Module, Scope


@dataclass(frozen=True, slots=True)
class External:
    """Something from a library, by its path from the import, such as `openai.OpenAI().chat`."""

    path: str
    made: Expr | None = None  # the first call on the path


@dataclass(frozen=True, slots=True)
class Namespace:
    """An imported module or package of the project. `module` is None for a folder with no `__init__.py`."""

    name: str
    importer: Module
    module: Module | None


@dataclass(frozen=True, slots=True)
class Class:
    scope: Scope


@dataclass(frozen=True, slots=True)
class Instance:
    scope: Scope
    made: Expr | None = None  # the constructor's call; without one, it may be of any subclass


@dataclass(frozen=True, slots=True)
class Super:
    scope: Scope


@dataclass(frozen=True, slots=True)
class Function:
    scope: Scope
    bound: bool = False


@dataclass(frozen=True, slots=True)
class Collection:
    """A list, dict, iterator or the like. `parts` are its values as written, `typed` what an annotation promises."""

    parts: tuple[Expr, ...] = ()
    typed: "Objects" = ()
    ordered: bool = False  # a tuple, whose parts keep their positions


Object = External | Namespace | Class | Instance | Super | Function | Collection
Objects = tuple[Object, ...]
