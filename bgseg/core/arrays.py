"""Names for the array types in signatures, and arrays that suit vector code."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Array = NDArray[Any]
type Image = NDArray[Any]  # uint8 BGR, (rows, columns, 3)
type Mask = NDArray[Any]  # uint8 0 or 255, (rows, columns)
type Shape = tuple[int, int]  # rows, columns
type Real = Any  # a float32 in a kernel, where a Python float would widen the arithmetic
type Lanes = Any  # sixteen float32 values or truth values in a kernel; see lanes.py
type Record = Any  # one element of a structured array in a kernel
CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def read_only(array: Array) -> Array:
    """A view for kernels, which would be compiled again for an array that differs in being writable."""
    view = array.view()
    view.flags.writeable = False
    return view
