"""Keeping compiled kernels between runs. This is the only code that leans on numba's private classes."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import numba

from bgseg.core.files import write_whole
from bgseg.core.source_digest import compute_source_digest

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    if chosen := os.environ.get("BGSEG_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or os.path.expanduser("~/.cache")) / "bgseg"


@functools.cache
def _announce() -> None:
    log.info("compiling for this machine; later runs reuse the result from %s", cache_folder())


def attach(dispatcher: Any, options: object) -> None:
    """Give a kernel of this package a cache. If numba has changed, it has none, and each run compiles."""
    function = getattr(dispatcher, "py_func", None)
    with contextlib.suppress(Exception):
        from numba.core.caching import NullCache

        if function and function.__module__.startswith("bgseg.") and isinstance(dispatcher._cache, NullCache):
            kind = type("Cache", (_Cache, NullCache), {})
            dispatcher._cache = kind(f"{function.__module__}.{function.__name__}", options)


class _Cache:
    """One checksummed file per compiled function, named after everything that it depends on.

    numba's own cache misses a changed helper in another file, raises when no folder is writable,
    trusts damaged files, and has an index for which two first runs can race. Here any failure is a miss.
    """

    def __init__(self, name: str, options: object) -> None:
        self._name, self._options = name, options

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = numba.__version__, sys.version_info
        # Of every module, since helpers and constants from other modules are compiled into a kernel.
        key = (compute_source_digest(), str(signature), codegen.magic_tuple(), self._options, versions)
        return cache_folder() / f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"

    def load_overload(self, *arguments: Any, **_: Any) -> Any:
        with contextlib.suppress(Exception):
            from numba.core.compiler import CompileResult

            signature, context = arguments
            stored = self._path(signature, context.codegen()).read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                return CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        _announce()
        return None

    def save_overload(self, *arguments: Any, **_: Any) -> None:
        with contextlib.suppress(Exception):
            from numba.core import serialize

            signature, result = arguments
            code, path = serialize.dumps(result._reduce()), self._path(signature, result.codegen)
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            write_whole(path, hashlib.sha256(code).digest() + code)
