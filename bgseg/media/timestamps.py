"""From a decoder's timestamps to frame times that are real and strictly increasing."""

import time
from collections.abc import Generator, Iterable
from typing import NamedTuple, Self

import av
from av.container import InputContainer
from av.video.stream import VideoStream

ELEMENTARY_STREAM_FORMATS = ("h264", "hevc", "m4v", "mpegvideo", "h263", "vc1", "obu", "av1")
UNTIMED_FORMATS = ("mjpeg", "jpeg_pipe", "mpjpeg")  # FFmpeg invents their timestamps
# Their clocks start at an arbitrary value, so times count from the first decoded frame.
BROADCAST_FORMATS = ("mpegts", "mpeg", "hls", "ogg", "live_flv", "dhav")
MAX_FPS = 1000  # above this, an elementary stream's header counts clock ticks, not frames
CLOCK_RESET_SECONDS = 0.5  # a timestamp that goes back further belongs to a new clock
MIN_INTERVAL_SECONDS = 0.001
SUSPECT_GAP_SECONDS = 10.0  # a longer gap counts only if the next timestamp confirms it


class StreamInfo(NamedTuple):
    format_name: str  # the demuxer's
    fps: float | None  # None if the input declares no usable rate
    duration: float | None  # seconds
    start_time: float  # the first timestamp of any stream, in seconds
    time_base: float  # seconds for each unit of the video's timestamps

    @classmethod
    def from_stream(cls, container: InputContainer, stream: VideoStream) -> Self:
        format_name = container.format.name.partition(",")[0]
        rate = stream.average_rate or stream.guessed_rate
        if format_name in ELEMENTARY_STREAM_FORMATS:  # the demuxer's rate is a constant default
            rate = stream.codec_rate if float(stream.codec_rate or 0) <= MAX_FPS else av.AVRational(0)
        return cls(
            format_name,
            float(rate) if rate and format_name not in UNTIMED_FORMATS else None,
            container.duration / av.time_base if container.duration else None,
            (container.start_time or 0) / av.time_base,
            float(stream.time_base),
        )

    def get_timestamp(self, frame: av.VideoFrame) -> float | None:
        """Return the presentation time of `frame` on the container's clock, if the container has one."""
        is_synthetic = self.format_name in ELEMENTARY_STREAM_FORMATS + UNTIMED_FORMATS
        timestamp = frame.best_effort_timestamp
        return None if is_synthetic or timestamp is None else timestamp * self.time_base


class TimestampNormalizer:
    """Assigns times to the frames of one decoder.

    Args:
        fps: The rate of frames that have no timestamp.
        start_time: The time of the first frame, if earlier frames exist, as after a seek or a reconnection.
        connection_time: For a live input, `time.monotonic()` when its first bytes arrived.
    """

    def __init__(
        self,
        info: StreamInfo,
        fps: float,
        start_time: float | None = None,
        connection_time: float | None = None,
    ) -> None:
        self._info = info
        self._interval = 1 / fps
        self._start_time = start_time
        self._connection_time = connection_time
        self._offset: float | None = None  # from timestamps to times
        self._last_time: float | None = None

    def assign_times(self, frames: Iterable[av.VideoFrame]) -> Generator[tuple[av.VideoFrame, float]]:
        """Yield each frame with its time in seconds."""
        pending = iter(frames)
        while frame := next(pending, None):
            timestamp = self._info.get_timestamp(frame)
            while self._is_suspect(timestamp) and (following := next(pending, None)):
                next_timestamp = self._info.get_timestamp(following)
                assert timestamp is not None
                is_outlier = next_timestamp is not None and next_timestamp < timestamp - CLOCK_RESET_SECONDS
                yield frame, self._advance(None if is_outlier else timestamp)
                frame = following
                timestamp = next_timestamp
            yield frame, self._advance(timestamp)

    def _is_suspect(self, timestamp: float | None) -> bool:
        if timestamp is None or self._offset is None or self._last_time is None:
            return False
        return timestamp + self._offset - self._last_time > SUSPECT_GAP_SECONDS + self._interval

    def _advance(self, timestamp: float | None) -> float:
        if self._last_time is not None:
            frame_time = self._compute_next_time(timestamp, self._last_time)
        elif self._start_time is not None:
            frame_time = self._start_time
        elif timestamp is None or self._info.format_name in BROADCAST_FORMATS:
            frame_time = 0.0
        else:
            frame_time = max(timestamp - self._info.start_time, 0.0)
        if self._offset is None and timestamp is not None:
            self._offset = frame_time - timestamp
        self._last_time = frame_time
        return round(frame_time, 9)

    def _compute_next_time(self, timestamp: float | None, last_time: float) -> float:
        expected_time = last_time + self._interval
        if timestamp is not None and self._offset is not None:
            if timestamp + self._offset < last_time - CLOCK_RESET_SECONDS:
                self._offset = expected_time - timestamp
            frame_time = timestamp + self._offset
        elif self._connection_time is None:
            frame_time = expected_time
        else:
            arrival_time = (self._start_time or 0) + time.monotonic() - self._connection_time
            # An elementary stream keeps its own rate unless it falls behind, since a file arrives in a burst.
            is_late = arrival_time > expected_time + CLOCK_RESET_SECONDS
            frame_time = (
                arrival_time if is_late or self._info.format_name in UNTIMED_FORMATS else expected_time
            )
        return frame_time if frame_time > last_time else last_time + MIN_INTERVAL_SECONDS
