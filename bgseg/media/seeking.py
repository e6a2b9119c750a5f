"""Starting late in a long file without decoding what comes before, and still numbering frames exactly."""

import bisect
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import av

from bgseg.core.frame_range import Timecode
from bgseg.media.decoder import MAX_REORDER_FRAMES, VideoDecoder
from bgseg.media.timestamps import CLOCK_RESET_SECONDS, TimestampNormalizer

MIN_SKIPPED_FRAMES = 100  # fewer are decoded, which is as quick
CHECKED_FRAME_COUNT = 6


class SeekPoint(NamedTuple):
    """A keyframe."""

    packet_index: int
    pts: int
    number: int
    time: float


def find_seek_point(decoder: VideoDecoder, start: Timecode) -> tuple[SeekPoint, av.VideoFrame] | None:
    """Return the last keyframe before `start` and the file's first frame, by counting packets.

    Returns None unless timestamps show the order of the frames, and each packet is seen to be one frame.
    """
    info = decoder.info
    timestamps: list[int] = []
    keyframes: list[tuple[int, int]] = []  # packet index and PTS

    def record_packets() -> Iterator[av.Packet]:
        for packet in decoder.demux():
            if packet.pts is None:
                timestamps.clear()
                return
            if not packet.is_discard:
                timestamps.append(packet.pts)
                keyframes.extend([(decoder.packet_count - 1, packet.pts)] * packet.is_keyframe)
            yield packet

    packets = record_packets()
    first_frames = list(itertools.islice(decoder.decode(packets), CHECKED_FRAME_COUNT))
    if len(first_frames) < CHECKED_FRAME_COUNT or not timestamps or not info.fps:
        return None
    if first_frames[0].format.has_palette:  # any skipped packet can carry the palette
        return None
    first_pts = min(timestamps)
    _, first_time = next(TimestampNormalizer(info, info.fps).assign_times(first_frames))

    def to_time(pts: int) -> float:
        return first_time + (pts - first_pts) * info.time_base

    for _ in packets:
        if start.offset(len(timestamps), to_time(timestamps[-1])) > 0:
            break
    for _ in itertools.islice(packets, MAX_REORDER_FRAMES):
        pass
    ordered = sorted(set(timestamps))
    max_reorder_seconds = max(MAX_REORDER_FRAMES / info.fps, CLOCK_RESET_SECONDS)
    steps = (after - before for before, after in itertools.pairwise(timestamps))
    has_clock_reset = min(steps, default=0) * info.time_base < -max_reorder_seconds
    is_one_to_one = ordered[:CHECKED_FRAME_COUNT] == [frame.best_effort_timestamp for frame in first_frames]
    if has_clock_reset or len(ordered) < len(timestamps) or not is_one_to_one or decoder.error:
        return None
    for packet_index, pts in reversed(keyframes):
        point = SeekPoint(packet_index, pts, bisect.bisect_left(ordered, pts) + 1, to_time(pts))
        if start.offset(point.number, point.time) <= 0:
            return (point, first_frames[0]) if point.number > MIN_SKIPPED_FRAMES else None
    return None
