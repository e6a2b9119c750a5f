"""Overlapping the stages of a job, with bounded memory."""

import contextlib
import math
import os
import queue
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from bgseg.core import cgroups

MAX_THREADS = 256
QUEUE_DEPTH = 3
STOP_TIMEOUT_SECONDS = 5
READER_NICENESS = 3  # half the weight; with less, other programs could starve it


def available_cores() -> int:
    """Return the core count within the CPU affinity and the cgroup CPU quota, which is rounded up."""
    quota = cgroups.read_cpu_quota() or MAX_THREADS
    return min(os.process_cpu_count() or 1, math.ceil(quota), MAX_THREADS)


def stop_signals() -> list[signal.Signals]:
    """The signals that ask a job to end in good order. A hang-up does not if `nohup` has set it aside."""
    hang_up = getattr(signal, "SIGHUP", None)
    is_heard = hang_up and signal.getsignal(hang_up) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([hang_up] if hang_up and is_heard else [])]


def ordered_map[T, U](function: Callable[[T], U], items: Iterable[T], workers: int) -> Generator[U]:
    """Like `map`, computed a few items ahead in several threads."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[U]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def lower_thread_priority() -> None:
    """Make this thread, and the decoder threads that it starts, yield to the analysis. Only Linux can."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.nice(READER_NICENESS)


def read_ahead[T](
    items: Iterable[T], wake: Callable[[], None], get_load: Callable[[T], float] = lambda _: 1 / QUEUE_DEPTH
) -> Generator[T]:
    """Yield the same items, produced in another thread.

    Args:
        wake: Ends the producer's wait for its next item, if the consumer stops early.
        get_load: Returns the fraction of the queue that an item fills.
    """
    channel: queue.SimpleQueue[tuple[float | None, Any]] = queue.SimpleQueue()  # a load of None ends it
    condition = threading.Condition()
    total_load = 0.0
    is_active = True

    def produce() -> None:
        nonlocal total_load
        lower_thread_priority()
        failure = None
        try:
            for item in items:
                load = get_load(item)
                channel.put((load, item))
                with condition:
                    total_load += load
                    while total_load > 1 and is_active:
                        condition.wait()
                if not is_active:
                    break
        except BaseException as error:
            failure = error
        channel.put((None, failure))

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    load: float | None = 0
    try:
        while load is not None:
            load, item = channel.get()
            if load is not None:
                with condition:
                    total_load -= load
                    condition.notify()
                yield item
        if item:
            raise item
    finally:
        if load is not None:
            with condition:
                is_active = False
                condition.notify()
            wake()
            producer.join(STOP_TIMEOUT_SECONDS)


class Worker:
    """Calls a function on items, in order, in another thread. Leaving it waits for all of them."""

    def __init__(self, function: Callable[[Any], Any], depth: int) -> None:
        self._function = function
        self._items: queue.Queue[Any] = queue.Queue(depth)
        self._thread = threading.Thread(target=self._work, daemon=True)

    def _work(self) -> None:
        while (item := self._items.get()) is not None:
            self._function(item)

    def put(self, item: Any) -> None:
        self._items.put(item)

    def __enter__(self) -> Worker:
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not KeyboardInterrupt:
            self._items.put(None)
            self._thread.join()
