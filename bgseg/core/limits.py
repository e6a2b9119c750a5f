"""The largest jobs that bgseg accepts."""

import os

from bgseg.core import cgroups
from bgseg.core.arrays import Shape
from bgseg.core.errors import BgsegError, option

MAX_SIDE = 8192
MAX_PIXELS = 8192 * 4320


class TooLargeError(BgsegError):
    """Unlike damage, this is not passed over."""


def check_frame_size(shape: Shape, name: object) -> None:
    rows, columns = shape
    if max(shape) > MAX_SIDE or rows * columns > MAX_PIXELS:
        raise TooLargeError(f"{name}: {columns}x{rows} is over the limit of 8K (8192x4320); reduce it first")


def check_memory(needed: int) -> None:
    """Refuse a model that the machine cannot hold, before the system kills the process for it."""
    if not hasattr(os, "sysconf"):  # Windows refuses the allocation itself
        return
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = min(limit, cgroups.read_memory_limit() or limit)
    if needed > 0.8 * limit:
        raise BgsegError(
            f"the model needs {needed / 1e9:.1f} GB, over the limit of 80% of this machine's "
            f"{limit / 1e9:.1f} GB of memory; use {option('scale')} or smaller parameters"
        )
