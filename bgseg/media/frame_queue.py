"""The frames of a pipe or a stream that wait for their reader, and which of them a slow reader loses."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator

from bgseg.core.frames import Frame

MAX_LAG_SECONDS = 0.3  # a frame this far behind the stream's clock may be dropped
LAG_TIMEOUT_SECONDS = 1.0  # dropping starts once the lag has not shrunk for this long
STARTUP_FRAME_COUNT = 12  # these may wait for the kernels to compile


class FrameQueue:
    """Runs a producer in a daemon thread, so that `stop` never has to wait for a blocked read.

    Attributes:
        dropped_count: The frames that were dropped because the reader was too slow.
    """

    def __init__(self, max_bytes: int) -> None:
        self.dropped_count = 0
        self.is_stopped = False
        self._max_bytes = max_bytes
        self._condition = threading.Condition()
        self._entries: deque[tuple[Frame, float]] = deque()  # each with its due time
        self._has_ended = False
        self._error: Exception | None = None
        self._read_count = 0
        self._is_dropping = False
        self._min_lag: tuple[float, float] | None = None  # when the lag was smallest, and that lag

    def read(self, produce: Callable[[], None]) -> Generator[Frame]:
        """Yield the frames that `produce` puts, until it returns or `stop` is called. Its error is raised."""
        threading.Thread(target=self._run_producer, args=(produce,), daemon=True).start()
        try:
            while frame := self._get():
                yield frame
            if self._error and not self.is_stopped:
                raise self._error
        finally:
            self.stop()

    def _run_producer(self, produce: Callable[[], None]) -> None:
        try:
            produce()
        except Exception as error:
            self._error = error
        with self._condition:
            self._has_ended = True
            self._condition.notify_all()

    def stop(self) -> None:
        with self._condition:
            self.is_stopped = True
            self._entries.clear()
            self._condition.notify_all()

    def sleep(self, seconds: float) -> None:
        """Wait for `seconds`, or until `stop`."""
        with self._condition:
            self._condition.wait_for(lambda: self.is_stopped, seconds)

    def put(self, frame: Frame, due_time: float = math.inf) -> None:
        """Add a frame that is due at `due_time` of `time.monotonic()`. By default it is never dropped."""
        with self._condition:
            while len(self._entries) * 3 * math.prod(frame.shape) > self._max_bytes:
                if self._is_oldest_stale():
                    self._drop_oldest()
                else:
                    self._condition.wait(0.05)
            if not self.is_stopped:
                self._entries.append((frame, due_time))
                self._condition.notify_all()

    def _get(self) -> Frame | None:
        with self._condition:
            self._condition.wait_for(lambda: self._entries or self._has_ended or self.is_stopped)
            self._is_dropping = self._is_dropping or self._is_falling_behind()
            while self._is_dropping and len(self._entries) > 1 and self._is_oldest_stale():
                self._drop_oldest()
            self._condition.notify_all()
            return self._entries.popleft()[0] if self._entries else None

    def _is_falling_behind(self) -> bool:
        """A backlog that is shrinking, as after the kernels have loaded, costs no frames."""
        now = time.monotonic()
        lag = now - self._entries[0][1] if len(self._entries) > 1 else 0
        self._read_count += 1
        if lag <= MAX_LAG_SECONDS or self._read_count <= STARTUP_FRAME_COUNT:
            self._min_lag = None
            return False
        if self._min_lag is None or lag < self._min_lag[1]:
            self._min_lag = now, lag
        return now - self._min_lag[0] > LAG_TIMEOUT_SECONDS

    def _is_oldest_stale(self) -> bool:
        return time.monotonic() - self._entries[0][1] > MAX_LAG_SECONDS

    def _drop_oldest(self) -> None:
        self._entries.popleft()
        self.dropped_count += 1
