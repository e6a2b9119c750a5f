"""The recent packets of an input, in files that are deleted as they age."""

import contextlib
import io
import math
import re
import shutil
import struct
import threading
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.video.frame import PictureType

from bgseg.core.frames import Frame
from bgseg.media import pictures
from bgseg.media.conversion import convert_frame
from bgseg.media.decoded import DecodedSource
from bgseg.media.decoder import VideoDecoder

PLAYABLE_CODECS = ("h264", "hevc", "av1", "vp9")
# Frames of other codecs are buffered as JPEG: their packets are too large, or need state such as a palette.
BUFFERED_CODECS = (
    *PLAYABLE_CODECS,
    *"vp8 mpeg1video mpeg2video mpeg4 msmpeg4v3 h263 flv1 wmv2 wmv3 vc1 mjpeg dvvideo prores ffv1".split(),
)
MIN_SEGMENT_SECONDS = 2.0
WRITE_BUFFER_BYTES = 1 << 20
VIDEO, AUDIO, FRAME, UNCOPYABLE_FRAME = range(4)  # the last has another size, or is not 4:2:0
# `index` is that of a video packet: its own, a frame's, or the last one before an audio packet. `is_key`
# marks key packets and intra frames. `timestamp` is in seconds on the container's clock, or NaN.
_FIELDS = {"kind": "B", "is_key": "?", "index": "q", "time": "d", "media_time": "d"}
_FIELDS |= {"timestamp": "d", "size": "q", "segment": "q", "offset": "q"}
RECORD = np.dtype(list(_FIELDS.items()))
_RECORD_STRUCT = struct.Struct("=" + "".join(_FIELDS.values()))
_HEVC_PARAMETER_SET = re.compile(rb"\0\0\x01[\x40\x42\x44]\x01.*?(?=\0+\0\x01)", re.DOTALL)


def clone_stream(stream: Any) -> Any:
    """Return a stream with the codec parameters of `stream` and a new decoder. It outlives the container."""
    clone = av.open(io.BytesIO(), "w", format="null").add_stream_from_template(stream, opaque=True)
    clone.cctx.codec_tag = stream.cctx.codec_tag
    return clone


@dataclass(eq=False)
class Segment:
    """A file of payloads that starts at a keyframe, and a file of `RECORD`s that describe them."""

    number: int
    path: Path
    streams: tuple[Any, Any]  # video and audio, or None; one tuple for each decoder
    extradata: bytes | None
    first_index: int
    previous_time: float  # of the last frame that was decoded before its first packet
    start_time: float = math.inf  # of its first frame, once that is decoded
    record_count: int = 0
    size: int = 0
    error: OSError | None = None


class PacketRingBuffer:
    """A `PacketListener` that writes to `directory`. Memory holds only one `Segment` for each file."""

    def __init__(self, source: DecodedSource, directory: Path) -> None:
        self.has_b_frames = False
        self.has_audio = False
        self._source = source
        self._directory = directory
        self._lock = threading.Lock()
        self._segments: deque[Segment] = deque()
        self._undecoded: deque[Segment] = deque()  # those with no `start_time` yet
        self._files: list[BinaryIO] = []
        self._last_time = 0.0
        self._is_closed = False

    def begin(self, decoder: VideoDecoder) -> None:
        audio = next((stream for stream in decoder.container.streams.audio if stream.cctx), None)
        video = decoder.stream if decoder.stream.cctx.codec.canonical_name in BUFFERED_CODECS else None
        self._streams: tuple[Any, Any] = video and clone_stream(video), audio and clone_stream(audio)
        self._kinds = {stream.index: kind for stream, kind in ((video, VIDEO), (audio, AUDIO)) if stream}
        self._info = decoder.info
        self._extradata = decoder.stream.cctx.extradata
        self._is_hevc = decoder.stream.cctx.name == "hevc"
        self._index = -1
        self._audio_duration = 0.0
        self._audio_timestamp = math.nan
        self.has_audio = audio is not None
        self._start_segment()

    def add_packet(self, packet: av.Packet) -> None:
        if (kind := self._kinds.get(packet.stream_index)) is None:
            return
        timestamp = None if packet.pts is None else packet.pts * float(packet.time_base)
        if kind == VIDEO:
            if packet.has_sidedata("new_extradata"):
                self._extradata = bytes(packet.get_sidedata("new_extradata"))
            elif self._is_hevc and packet.is_keyframe:  # the MP4 muxer removes in-band parameter sets
                parameter_sets = _HEVC_PARAMETER_SET.findall(memoryview(packet)[:4096])
                self._extradata = b"".join(parameter_sets) or self._extradata
            self._advance_index(packet.opaque, packet.is_keyframe)
        else:
            timestamp = self._complete_audio_timestamp(packet, timestamp)
        self._append(packet, timestamp, kind, packet.is_keyframe, self._index, 0, 0)

    def _complete_audio_timestamp(self, packet: av.Packet, timestamp: float | None) -> float:
        """Audio that starts after the probe has no parameters, and in MPEG-TS only some timestamps."""
        if not self._audio_duration:
            with contextlib.suppress(av.FFmpegError):
                frames = self._streams[1].cctx.decode(packet)  # this also sets the parameters
                self._audio_duration = sum(frame.samples / frame.sample_rate for frame in frames)
        self._audio_timestamp = (
            self._audio_timestamp + self._audio_duration if timestamp is None else timestamp
        )
        return self._audio_timestamp

    def add_frame(self, frame: Frame, decoded: av.VideoFrame, media_time: float) -> None:
        geometry = self._source.geometry
        assert geometry
        is_before_span = self._source.span.start.offset(frame.number, frame.time) < 0
        index = decoded.opaque if isinstance(decoded.opaque, int) else -1
        if not self._streams[0]:
            self._advance_index(index := frame.number, is_keyframe=True)
        if not self._streams[0] and not is_before_span:
            # Not `frame.image`, which would stay cached in each frame of the look-ahead.
            image = frame.image if frame.picture.has_image else convert_frame(decoded, geometry)
            self._append(pictures.encode(image, ".jpg"), None, VIDEO, True, index, 0, 0)
        is_copyable = (
            decoded.height,
            decoded.width,
        ) == geometry.coded_shape and "420p" in decoded.format.name
        kind = FRAME if is_copyable else UNCOPYABLE_FRAME
        is_intra = decoded.pict_type == PictureType.I or not self._streams[0]
        self._append(b"", self._info.get_timestamp(decoded), kind, is_intra, index, frame.time, media_time)
        self.has_b_frames |= decoded.pict_type == PictureType.B
        self._last_time = frame.time
        while self._undecoded and (
            self._undecoded[0].first_index <= index or self._undecoded[0].streams is not self._streams
        ):
            self._undecoded.popleft().start_time = frame.time
        if is_before_span:  # the analysis, which evicts otherwise, does not get this frame
            self.evict(frame.time)

    def _advance_index(self, index: Any, is_keyframe: bool) -> None:
        self._index = index
        is_full = self._last_time >= self._segment.previous_time + MIN_SEGMENT_SECONDS
        if (is_keyframe and is_full) or self._extradata != self._segment.extradata:
            self._start_segment()

    def _start_segment(self) -> None:
        with self._lock:
            self._close_files()
            number = self._segments[-1].number + 1 if self._segments else 0
            path = self._directory / str(number)
            self._segment = Segment(
                number, path, self._streams, self._extradata, self._index, self._last_time
            )
            self._segments.append(self._segment)
            self._undecoded.append(self._segment)
            try:
                for file_path in () if self._is_closed else (path, path.with_suffix(".index")):
                    self._files.append(file_path.open("wb", WRITE_BUFFER_BYTES))
            except OSError as error:
                self._segment.error = error

    def _append(self, payload: av.Packet | bytes, timestamp: float | None, *fields: float) -> None:
        """Write a `RECORD` that starts with `fields`. A write error fails clips, but not the decoding."""
        segment = self._segment
        with self._lock:
            if self._is_closed or segment.error:
                return
            try:
                size = self._files[0].write(payload)
                fields += (math.nan if timestamp is None else timestamp, size, segment.number, segment.size)
                self._files[1].write(_RECORD_STRUCT.pack(*fields))
                segment.size += size
                segment.record_count += 1
            except OSError as error:
                segment.error = error

    def _close_files(self) -> None:
        while self._files:
            try:
                self._files.pop().close()
            except OSError as error:
                self._segment.error = error

    def snapshot(self, start_time: float, end_time: float) -> list[Segment]:
        """Return copies of the segments that the frames between these times need, flushed to disk."""
        with self._lock:
            try:
                for file in self._files:
                    file.flush()
            except OSError as error:
                self._segment.error = error
            segments = [replace(segment) for segment in self._segments if segment.previous_time <= end_time]
        first = max((i for i, segment in enumerate(segments) if segment.start_time <= start_time), default=0)
        return segments[max(first - 1, 0) :]

    def evict(self, time: float) -> None:
        """Delete the segments before that of `time`, but for one: audio and open GOPs can start in it."""
        with self._lock:
            while len(self._segments) > 2 and self._segments[2].start_time <= time:
                path = self._segments.popleft().path
                with contextlib.suppress(OSError):
                    path.unlink()
                    path.with_suffix(".index").unlink()

    def close(self) -> None:
        """Delete all files. A decoding thread that is still running writes no more."""
        with self._lock:
            self._is_closed = True
            self._close_files()
            shutil.rmtree(self._directory, ignore_errors=True)
