"""How kernels are compiled. docs/architecture.md says how to write and debug one."""

import os
from collections.abc import Callable
from typing import Any

import numba

from bgseg.kernels import cache

type Constant = tuple[int, ...]  # see `constant`
CHECK_BOUNDS = os.environ.get("BGSEG_CHECK_BOUNDS", "0") not in ("", "0")

# Without numba's runtime a kernel cannot allocate, and taking a row of an array costs no atomic
# reference count, for which threads would queue. Division vectorises only with numpy's error model.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "fastmath": {"contract"}}
_OPTIONS["boundscheck"] = CHECK_BOUNDS


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    cache.attach(compiled, CHECK_BOUNDS)
    return compiled


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a per-pixel function. It is always inlined, so that its values stay in registers."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def constant(number: int) -> Constant:
    """A small number that a kernel reads with `len`. It is compiled in, so loops unroll and branches go."""
    return (0,) * number
