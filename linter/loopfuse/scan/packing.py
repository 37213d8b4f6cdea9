"""Summaries and findings as bytes, which pass between processes and through the cache unopened."""

import io
import pickle
from typing import Any


def pack(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def unpack(packed: bytes) -> Any:
    return _PlainData(io.BytesIO(packed)).load()


class _PlainData(pickle.Unpickler):
    """A second line of defence for the cache: it can build the model's records, and call nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("loopfuse.model.") and name.isidentifier():
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"the cache may hold only the data of loopfuse.model, not {module}.{name}")
