"""Frames from a network stream, across reconnections."""

import errno
import logging
import math
import time
from collections.abc import Generator
from pathlib import Path

import av
import httpx2
import numpy as np
from av.stream import Discard

from bgseg.core.errors import BgsegError, option
from bgseg.core.frame_range import FrameRange
from bgseg.core.frames import Frame
from bgseg.core.stream_url import StreamUrl
from bgseg.media.decoded import DecodedSource
from bgseg.media.decoder import VideoDecoder
from bgseg.media.frame_queue import FrameQueue
from bgseg.media.network.connection import Connection
from bgseg.media.network.deadline import STALL_SECONDS, Deadline
from bgseg.media.network.session import HTTP_ERRORS
from bgseg.media.network.tls import TlsConfig

log = logging.getLogger(__name__)
SCHEMES = ("rtsp", "rtsps", "http", "https")
QUEUE_BYTES = 200_000_000
RETRY_INTERVAL_SECONDS = 0.5
MAX_LEAD_SECONDS = 0.5  # a stream that is further ahead of real time may be a file


class NetworkStream(DecodedSource):
    """A thread receives continuously, so that a slow consumer never blocks the camera."""

    _receiver: _Receiver | None = None

    def __init__(
        self,
        address: StreamUrl,
        span: FrameRange,
        fps: float | None,
        retry: float,
        certificate_path: Path | None,
    ) -> None:
        if address.scheme not in SCHEMES or not address.has_host:
            raise BgsegError(f"{address}: is no file, and no rtsp://, http:// or https:// address of a host")
        super().__init__(str(address), None, span, fps)
        self.address = address
        self.retry_seconds = retry
        self.certificate_path = certificate_path

    def frames(self) -> Generator[Frame]:
        receiver = self._receiver = _Receiver(self)
        if self.stopped:
            return
        try:
            yield from receiver.queue.read(receiver.receive_frames)
        finally:
            receiver.stop()
            if count := receiver.queue.dropped_count:
                log.warning(
                    "%s: dropped %d frames that came faster than they were processed", self.name, count
                )

    def stop(self) -> None:
        super().stop()
        if self._receiver:
            self._receiver.stop()


class _Receiver:
    """The state of one iteration of `source`. After `stop`, its thread ends when the current read does."""

    def __init__(self, source: NetworkStream) -> None:
        self.queue = FrameQueue(QUEUE_BYTES)
        self._source = source
        self._tls = TlsConfig(source.certificate_path)
        self._deadline = Deadline()
        self._last_frame: Frame | None = None
        self._last_arrival_time = time.monotonic()
        self._first_frame: Frame | None = None  # of the latest connection
        self._exceeded_real_time = False

    def stop(self) -> None:
        self.queue.stop()
        self._deadline.is_cancelled = True

    def receive_frames(self) -> None:
        source = self._source
        retry_seconds = source.retry_seconds
        loss_time = time.monotonic()
        while not self.queue.is_stopped:
            previous_frame = self._last_frame
            with Connection(source.address, self._tls, self._deadline) as connection:
                error = self._read_connection(connection)
            if error is None or self.queue.is_stopped:
                return
            cause = self._describe_error(error)
            if self._last_frame and self._last_frame is not previous_frame:
                loss_time = time.monotonic()
                message = "%s: lost after frame %d (%s); trying for %g s"
                log.warning(message, source.name, self._last_frame.number, cause, retry_seconds)
            elapsed = time.monotonic() - loss_time
            if not self._last_frame and (
                "refused" not in cause or elapsed >= min(retry_seconds, STALL_SECONDS)
            ):
                raise BgsegError(f"{source.name}: cannot be read: {cause}")
            if elapsed >= retry_seconds:
                source.report_damage(
                    f"did not come back within {retry_seconds:g} s; {option('retry')} waits longer"
                )
                return
            self.queue.sleep(RETRY_INTERVAL_SECONDS)

    def _read_connection(self, connection: Connection) -> Exception | None:
        """Queue its frames. Return the error that closed it early, or None if the stream has ended."""
        try:
            decoder = VideoDecoder(connection.open_container(), self._source.name, is_low_latency=True)
        except (av.FFmpegError, BgsegError, *HTTP_ERRORS) as error:
            if isinstance(error, BgsegError) and not self._last_frame:
                raise
            return next(iter(connection.read_errors + connection.segment_errors), error)
        previous_frame = self._last_frame
        if self.queue.is_stopped or not self._queue_frames(connection, decoder):
            return None
        errors = [*connection.read_errors, decoder.read_error]
        read_error = next(filter(None, errors), None)
        if not self._first_frame or not self._last_frame or self._last_frame is previous_frame:
            return read_error or OSError(decoder.error or "it holds no frames")
        duration = (
            self._last_frame.time - self._first_frame.time + 2 / self._source.fps
        ) * self._source.time_scale
        is_complete = bool(decoder.info.duration and abs(duration - decoder.info.duration) < 1)
        if not (connection.is_file or is_complete or connection.has_declared_end(decoder.read_error)):
            return read_error or ConnectionError("the connection closed")
        cause = (
            self._describe_error(read_error)
            if read_error and not is_complete
            else connection.find_damage(decoder)
        )
        if cause and not self._source.damage:
            self._source.report_damage(f"damaged or cut short ({cause})")
        return None

    def _queue_frames(self, connection: Connection, decoder: VideoDecoder) -> bool:
        """Return True at EOF, and False after `stop`, at the end of the span, or if a file repeats."""
        source = self._source
        source.attach_decoder(decoder)
        for program in decoder.container.programs:  # HLS would download every variant
            if decoder.stream not in program.streams:
                program.discard = Discard.all
        first_number = 1
        start_time = None
        if self._last_frame:
            outage_seconds = (connection.start_time or time.monotonic()) - self._last_arrival_time
            first_number = self._last_frame.number + 1
            start_time = self._last_frame.time + max(outage_seconds, 1 / source.fps)
        for frame in source.create_frames(decoder, decoder, first_number, start_time, connection.start_time):
            self._last_arrival_time = now = time.monotonic()
            if frame.number == first_number:
                if self._is_repeated_file(frame):
                    return False
                self._first_frame = frame
                self._exceeded_real_time = False
                clock_offset = now - frame.time * source.time_scale
            self._last_frame = frame
            due_time = max(clock_offset + frame.time * source.time_scale, now)
            self._exceeded_real_time |= bool(connection.start_time) and due_time > now + MAX_LEAD_SECONDS
            self._report_segment_errors(connection)
            self.queue.put(frame, math.inf if connection.is_file or decoder.info.duration else due_time)
            if self.queue.is_stopped or source.span.end.offset(frame.number, frame.time) >= 0:
                return False
            self._deadline.restart(connection.get_frame_timeout(decoder.info.fps))
        self._report_segment_errors(connection)
        return not self.queue.is_stopped

    def _is_repeated_file(self, first_frame: Frame) -> bool:
        """A file without a length ends like a drop, but exceeds real time and starts identically."""
        if not self._exceeded_real_time or not self._first_frame:
            return False
        return np.array_equal(first_frame.image, self._first_frame.image)

    def _report_segment_errors(self, connection: Connection) -> None:
        while connection.segment_errors and not self.queue.is_stopped:
            cause = self._describe_error(connection.segment_errors.pop(0))
            self._source.report_damage(f"an HLS segment is missing or incomplete ({cause})")

    def _describe_error(self, error: Exception) -> str:
        """Return the cause without secrets. `strerror` omits the URL that PyAV's exceptions quote."""
        if isinstance(error, av.error.ContainerTimeoutError):
            return f"no picture came for {self._deadline.timeout:.0f} s"
        if isinstance(error, httpx2.TimeoutException) or getattr(error, "errno", None) == errno.ETIMEDOUT:
            return f"nothing came for {STALL_SECONDS:g} s"
        if isinstance(error, av.error.InvalidDataError | av.error.ArgumentError | EOFError):
            return "it is not a video, or its data is damaged"
        return self._source.address.hide(
            getattr(error, "strerror", None) or str(error) or type(error).__name__
        )
