"""Sharing the rows of a frame among threads.

Serial kernels in a plain thread pool, unlike numba's `parallel=True`, survive a fork and can be
called from several threads at once.
"""

import contextlib
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any

from bgseg.core.threads import MAX_THREADS

# Below this, waking a thread costs about as much as it saves.
PIXELS_PER_THREAD = 32_000


def split(shape: tuple[int, int], threads: int) -> list[tuple[int, int]]:
    """Cut a frame's rows into one (start, stop) for each thread that is worth using."""
    rows, columns = shape
    parts = max(1, min(threads, rows, rows * columns // PIXELS_PER_THREAD))
    return list(pairwise(-(-rows * part // parts) for part in range(parts + 1)))


def parallel_for(function: Callable[..., Any], bands: list[Any], *shared: Any) -> None:
    """Call function(*shared, *band) for all the bands at once."""
    others = (
        _helpers(os.getpid()).start(function, [(*shared, *band) for band in bands[1:]]) if bands[1:] else []
    )
    try:
        function(*shared, *bands[0])
    finally:
        if others:
            wait(others)
    for other in others:
        other.result()


class _Helpers:
    def __init__(self) -> None:
        self._threads: list[int] = []
        self._pool = ThreadPoolExecutor(
            MAX_THREADS, "bgseg", lambda: self._threads.append(threading.get_native_id())
        )
        self._current_core = (
            getattr(ctypes.CDLL(None), "sched_getcpu", None) if sys.platform == "linux" else None
        )
        self._placed: tuple[int, int] | None = None

    def start(self, function: Callable[..., Any], calls: list[Any]) -> list[Future[Any]]:
        self._keep_off_our_core()
        return [self._pool.submit(function, *call) for call in calls]

    def _keep_off_our_core(self) -> None:
        """Linux likes to wake a thread on the waker's core, where the two bands would take turns.

        When other threads decode and write as well, the cores are busy, and helpers must be free to move.
        """
        is_alone = threading.active_count() == len(self._threads) + 1
        avoid = self._current_core() if self._current_core and is_alone else -1
        if self._current_core and (avoid, len(self._threads)) != self._placed:
            self._placed = avoid, len(self._threads)
            with contextlib.suppress(OSError):  # there may be no other core
                for thread in self._threads:
                    os.sched_setaffinity(thread, os.sched_getaffinity(0) - {avoid})


@functools.cache
def _helpers(process: int) -> _Helpers:
    """One set for each process, since threads do not survive a fork."""
    return _Helpers()
