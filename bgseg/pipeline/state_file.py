"""Serialization of the tracking and event stages, so that a later process can resume between two frames.

A state file is a cache, not a stored format: only the code that wrote it loads it. It is a NumPy .npz
archive with a pickled object graph. Arrays are stored outside the pickle, and the unpickler resolves only
the stages' own classes, so a modified file cannot call other functions.
"""

import io
import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bgseg.core import files
from bgseg.core.errors import BgsegError
from bgseg.core.source_digest import compute_source_digest

ALLOWED_MODULE_PREFIXES = (
    "bgseg.analytics.",
    "bgseg.core.frames",
    "bgseg.detection.",
    "bgseg.pipeline.",
    "bgseg.segmentation.scaling",
    "bgseg.tracking.",
)
ALLOWED_CLASSES = {("builtins", "complex"), ("builtins", "slice"), ("collections", "deque")}


class _StatePickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, references: Mapping[Any, object]) -> None:
        super().__init__(file)
        self._reference_names = {id(value): name for name, value in references.items()}
        self._array_names: dict[int, str] = {}
        self.arrays: dict[str, Any] = {}

    def persistent_id(self, value: Any) -> tuple[str, Any] | None:
        if id(value) in self._reference_names:
            return "reference", self._reference_names[id(value)]
        if isinstance(value, np.random.Generator):
            return "generator", value.bit_generator.state
        if not isinstance(value, np.ndarray | np.generic):
            return None
        name = self._array_names.setdefault(id(value), f"array{len(self.arrays)}")
        self.arrays[name] = value
        if isinstance(value, np.generic):
            return "scalar", name
        return "array" if value.flags.writeable else "read-only array", name


class _StateUnpickler(pickle.Unpickler):
    def __init__(self, arrays: Mapping[str, Any], resolve_reference: Callable[[Any], object]) -> None:
        super().__init__(io.BytesIO(arrays["objects"].tobytes()))
        self._arrays = arrays
        self._resolve_reference = resolve_reference

    def persistent_load(self, identifier: tuple[str, Any]) -> Any:
        kind, key = identifier
        if kind == "reference":
            return self._resolve_reference(key)
        if kind == "generator":
            generator = np.random.default_rng()
            generator.bit_generator.state = key
            return generator
        array = self._arrays[key]
        array.flags.writeable = kind == "array"
        return array[()] if kind == "scalar" else array

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in ALLOWED_CLASSES or module.startswith(ALLOWED_MODULE_PREFIXES):
            value = super().find_class(module, name)
            if isinstance(value, type) and value.__module__ == module:
                return value
        raise pickle.UnpicklingError(f"{module}.{name} is not allowed in a state file")


def write_state(path: Path, state: object, references: Mapping[Any, object]) -> None:
    """Write `state` to `path`. Of the objects in `references`, only their keys are stored."""
    buffer = io.BytesIO()
    pickler = _StatePickler(buffer, references)
    pickler.dump(state)
    objects = np.frombuffer(buffer.getvalue(), np.uint8)
    with files.replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, digest=compute_source_digest(), objects=objects, **pickler.arrays)


def read_state(path: Path, resolve_reference: Callable[[Any], object]) -> Any | None:
    """Return the state in `path`, or None if the file does not exist or other code wrote it.

    Raises:
        BgsegError: The file is damaged.
    """
    if not path.exists():
        return None
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            if archive["digest"] != compute_source_digest():
                return None
            return _StateUnpickler(dict(archive), resolve_reference).load()
    except Exception as error:  # zipfile, numpy and pickle raise many exception types for damaged bytes
        raise BgsegError(f"{path}: state file is damaged ({error})") from None
