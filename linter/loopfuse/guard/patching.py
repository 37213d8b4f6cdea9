"""Applies a hook to a library: now if it is loaded, or else when it is imported."""

from __future__ import annotations

import sys
from functools import update_wrapper
from typing import TYPE_CHECKING, Any

from .process import Contained, lock, share

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from importlib.machinery import ModuleSpec

COROUTINE_FLAG = 0x80
_claimed: set[str] = share("hooked", set())


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace `owner.name` with the decorated function, which is passed the original first."""

    def replace(hook: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def call(*args: Any, **options: Any) -> Any:
            return hook(original, *args, **options)

        async def acall(*args: Any, **options: Any) -> Any:
            return await hook(original, *args, **options)

        setattr(owner, name, update_wrapper(acall if hook.__code__.co_flags & COROUTINE_FLAG else call, original))

    return replace


def install(hooks: Mapping[str, Callable[[Any], None]]) -> None:
    """Hook each module once, however many copies of the guard ask."""
    if _claimed.issuperset(hooks):
        return
    with lock:
        watcher = _Watcher({name: hook for name, hook in hooks.items() if name not in _claimed})
        sys.meta_path.insert(0, watcher)
        for name in list(watcher.hooks):
            if sys.modules.get(name):
                watcher.apply(name)
        _claimed.update(hooks)


class _Watcher:
    """An import finder that finds nothing itself, and applies a hook once a module has run."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self.hooks = hooks

    def apply(self, name: str) -> None:
        with Contained(f"what goes through {name} is not counted: cannot hook it"):
            if hook := self.hooks.pop(name, None):
                hook(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.hooks:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        for finder in later:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec and spec.loader:
                spec.loader = _Loader(spec.loader, self)
                return spec  # type: ignore[no-any-return]
        return None


class _Loader:
    def __init__(self, loader: Any, watcher: _Watcher) -> None:
        self._loader, self._watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        spec = module.__spec__
        module.__loader__ = spec.loader = self._loader
        self._loader.exec_module(module)
        self._watcher.apply(spec.name)
