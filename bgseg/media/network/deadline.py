"""Timeouts of network reads."""

import time

STALL_SECONDS = 5.0  # socket timeout, and the longest interval between frames
KEYFRAME_SECONDS = 30.0  # timeout for the first frame, and for the next HLS segment
MAX_SECONDS = 1e9


class Deadline:
    """The time by which the next frame must arrive. Any thread may cancel it.

    PyAV converts its `timeout` to float before each read, so passing a Deadline also bounds a series
    of reads that return only audio.
    """

    def __init__(self) -> None:
        self.is_cancelled = False
        self.restart(KEYFRAME_SECONDS)

    def restart(self, timeout: float) -> None:
        self.timeout = min(timeout, MAX_SECONDS)
        self._expiry_time = time.monotonic() + self.timeout

    def __float__(self) -> float:
        """Return the remaining seconds."""
        return 0.0 if self.is_cancelled else max(self._expiry_time - time.monotonic(), 0.0)

    def check_expiry(self) -> None:
        if not float(self):
            raise TimeoutError(f"no picture came for {self.timeout:.0f} s")
