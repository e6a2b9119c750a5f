"""Selecting the frames and packets of one recording or connection for a clip."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.core.frame_range import TIME_TOLERANCE, FrameRange, Timecode
from bgseg.media import pictures
from bgseg.media.clips.packet_buffer import (
    AUDIO,
    FRAME,
    PLAYABLE_CODECS,
    RECORD,
    VIDEO,
    PacketRingBuffer,
    Segment,
    clone_stream,
)
from bgseg.media.conversion import convert_frame, get_deep_format
from bgseg.media.decoded import DecodedSource
from bgseg.media.decoder import MAX_REORDER_FRAMES
from bgseg.media.levels import mapped
from bgseg.media.source import Source

MAX_KEYFRAME_LEAD_SECONDS = 5.0  # a clip whose keyframe is earlier than this is encoded
MAX_B_FRAMES = 8
MAX_PYRAMID_DEPTH = 4  # packets that a B-frame refers to, and whose frames are not yet decoded
AUDIO_DELAY_SECONDS = 0.5  # by which a container's audio packets can follow its video packets


class ClipPart:
    """The frames of `source` at `times`, which are read again. `origin` is added to give an event's times."""

    def __init__(self, source: Source, origin: float, times: Array) -> None:
        self.source = source
        self.origin = origin
        self.time_range = origin + times[0], origin + times[-1]
        self._frame_times = times
        self.media_times = times
        self.frame_interval = source.time_scale / source.fps

    def decode_images(self) -> Iterator[tuple[Image, float]]:
        """Yield each upright image with its media time."""
        span = FrameRange(Timecode(self.media_times[0], True), Timecode(self.media_times[-1], True))
        return ((frame.image, frame.time) for frame in self.source.part(span))

    def decode_image(self, time: float) -> Image | None:
        """Return the image that is nearest to `time` of an event, or None if it cannot be decoded."""
        index = int(abs(self._frame_times - (time - self.origin)).argmin())
        return next((image for image, _ in self._select_frame(index).decode_images()), None)

    def _select_frame(self, index: int) -> ClipPart:
        return ClipPart(self.source, self.origin, self._frame_times[index : index + 1])


class PacketPart(ClipPart):
    """The frames of one decoder. `records` are those of `segments`, and `selected` the clip's frames."""

    source: DecodedSource

    def __init__(
        self, source: DecodedSource, origin: float, segments: list[Segment], records: Array, selected: Array
    ) -> None:
        super().__init__(source, origin, selected["time"])
        self.media_times = selected["media_time"]
        self.video_stream, self.audio_stream = segments[0].streams
        self.segments = {segment.number: segment for segment in segments}
        self._records = records
        self._selected = selected
        self._audio = records[records["kind"] == AUDIO]
        self._frames = records[records["kind"] >= FRAME]
        packets = records[records["kind"] == VIDEO]
        times = self._get_media_times(packets)
        is_intra = np.isin(packets["index"], self._frames["index"][self._frames["is_key"]])
        is_start = packets["is_key"] & is_intra & (times <= self.media_times[0])
        first = max(np.flatnonzero(is_start), default=0)
        self._has_keyframe = is_start.any()
        self._packets = packets[first:]

    def _select_frame(self, index: int) -> ClipPart:
        segments = list(self.segments.values())
        return PacketPart(
            self.source, self.origin, segments, self._records, self._selected[index : index + 1]
        )

    def _get_media_times(self, records: Array) -> Array:
        """Return the time of the frame that has each record's `index`, or NaN."""
        frames = self._frames[np.argsort(self._frames["index"])]
        frames = frames[np.searchsorted(frames["index"], records["index"]).clip(max=len(frames) - 1)]
        return np.where(frames["index"] == records["index"], frames["media_time"], np.nan)

    def read_packets(self, records: Iterable[Any]) -> Iterator[av.Packet]:
        for number, group in itertools.groupby(records, lambda record: record["segment"]):
            with self.segments[number].path.open("rb") as file:
                for record in group:
                    file.seek(record["offset"])
                    packet = av.Packet(file.read(record["size"]))
                    packet.is_keyframe = bool(record["is_key"])
                    packet.opaque = int(record["index"])
                    yield packet

    def select_video(self) -> tuple[Array, Array] | None:
        """Return the packets to copy and their media times, or None if the frames must be encoded."""
        context = self.video_stream and self.video_stream.cctx
        if not (context and context.codec.canonical_name in PLAYABLE_CODECS and self._has_keyframe):
            return None
        packets = self._packets
        times = self._get_media_times(packets)
        is_leading = np.where(
            np.isnan(times), packets["timestamp"] < packets["timestamp"][0], times < times[0]
        )
        is_leading[MAX_REORDER_FRAMES:] = False  # an open GOP's leading frames need the previous GOP
        is_required = packets["index"] <= self._selected["index"].max()
        # B-frames that precede a required frame are included, so that the last frames are consecutive.
        count = np.flatnonzero(is_required | (times <= np.nanmax(times[is_required])))[-1] + 1
        packets, times = (array[:count][~is_leading[:count]] for array in (packets, times))
        # If the decoding ended at a B-frame, the frames that it refers to have no times yet.
        pending = np.flatnonzero(np.isnan(times))[::-1]
        is_pending = packets["index"][pending] > self._packets["index"][-1] - MAX_REORDER_FRAMES
        times[pending] = np.nanmax(times) + self.frame_interval * np.arange(1, len(pending) + 1)
        is_copyable = (
            self.media_times[0] - times[0] <= MAX_KEYFRAME_LEAD_SECONDS + TIME_TOLERANCE
            and len(pending) <= MAX_PYRAMID_DEPTH
            and is_pending.all()
            and (self._frames["kind"][np.isin(self._frames["index"], packets["index"])] == FRAME).all()
        )
        return (packets, times) if is_copyable else None

    def select_audio(self, start_time: float, end_time: float) -> tuple[Array, Array]:
        """Return the audio packets between these media times, and their media times."""
        frames = self._frames[~np.isnan(self._frames["timestamp"])]
        if not len(frames):
            return self._audio[:0], np.empty(0)
        # Each clock reset adds an offset. A packet takes the one that puts it nearest to the adjacent video.
        offsets = frames["media_time"] - frames["timestamp"]
        video_times = np.interp(self._audio["index"], np.sort(frames["index"]), frames["media_time"])
        times = np.full(len(self._audio), np.inf)
        for offset in offsets[np.unique(offsets.round(), return_index=True)[1]]:
            candidates = self._audio["timestamp"] + offset
            times = np.where(abs(candidates - video_times) < abs(times - video_times), candidates, times)
        is_included = (start_time - TIME_TOLERANCE <= times) & (times < end_time)
        return self._audio[is_included], times[is_included]

    def decode_images(self) -> Iterator[tuple[Image, float]]:
        packets = self._packets[self._packets["index"] <= self._selected["index"].max()]
        if not self.video_stream:
            packets = packets[packets["index"] >= self._selected["index"][0]]
            for packet, time in zip(self.read_packets(packets), self.media_times, strict=False):
                yield pictures.decode(Path("frame.jpg"), cv2.IMREAD_COLOR, bytes(packet)), time
            return
        times = dict(self._selected[["index", "media_time"]].tolist())
        for frame in self._decode_packets(packets):
            if (time := times.pop(frame.opaque, None)) is not None:
                assert self.source.geometry
                deep_format = self.source.levels and get_deep_format(frame)
                image = convert_frame(frame, self.source.geometry, deep_format or "bgr24")
                yield mapped(image, self.source.levels) if deep_format and self.source.levels else image, time

    def _decode_packets(self, packets: Array) -> Iterator[av.VideoFrame]:
        for extradata, group in itertools.groupby(packets, lambda p: self.segments[p["segment"]].extradata):
            context = clone_stream(self.video_stream).cctx
            context.extradata = extradata
            context.copy_opaque = True
            for packet in itertools.chain(self.read_packets(group), [None]):
                with suppress(av.FFmpegError):  # the scan has reported the damage
                    yield from context.decode(packet)


class ClipSource:
    """Keeps what clips need of `source`, whose times start at `origin`. Create it before the first frame."""

    def __init__(self, source: Source, scratch_directory: Path) -> None:
        self.source = source
        self.origin = 0.0
        self._times: list[float] = []  # of all analysed images, or of a video's first and last frames
        self._buffer = None
        if isinstance(source, DecodedSource):
            self._buffer = PacketRingBuffer(source, Path(tempfile.mkdtemp(dir=scratch_directory)))
            source.packet_listener = self._buffer

    @property
    def delay(self) -> float:
        """The seconds after a frame until the packets of a clip that ends with it are all buffered."""
        if not self._buffer:
            return 0.0
        reorder_delay = MAX_B_FRAMES / self.source.fps * self._buffer.has_b_frames
        return max(reorder_delay, AUDIO_DELAY_SECONDS / self.source.time_scale * self._buffer.has_audio)

    def advance(self, frame_time: float) -> None:
        if self._buffer:
            del self._times[1:]
        self._times.append(frame_time)

    def evict(self, time: float) -> None:
        """Release the footage before `time`."""
        if self._buffer:
            self._buffer.evict(time - self.origin)

    def select_parts(self, start_time: float, end_time: float) -> Iterator[ClipPart]:
        """Return the parts between these times as they are now. Any thread may iterate over them."""
        start = max(start_time - self.origin, self._times[0]) - TIME_TOLERANCE
        end = min(end_time - self.origin, self._times[-1]) + TIME_TOLERANCE
        if start > end:
            return iter(())
        if self._buffer:
            return self._load_parts(self._buffer.snapshot(start, end + self.delay), start, end)
        times = np.array([time for time in self._times if start <= time <= end])
        return iter([ClipPart(self.source, self.origin, times)] if len(times) else [])

    def _load_parts(self, segments: list[Segment], start: float, end: float) -> Iterator[ClipPart]:
        assert isinstance(self.source, DecodedSource)
        if error := next((segment.error for segment in segments if segment.error), None):
            raise error
        for _, iterator in itertools.groupby(segments, lambda segment: id(segment.streams)):
            group = list(iterator)
            records = np.concatenate(
                [np.fromfile(s.path.with_suffix(".index"), RECORD, s.record_count) for s in group]
            )
            frames = records[
                (records["kind"] >= FRAME) & (start <= records["time"]) & (records["time"] <= end)
            ]
            if len(frames):
                yield PacketPart(self.source, self.origin, group, records, frames)

    def close(self) -> None:
        if self._buffer:
            self._buffer.close()
