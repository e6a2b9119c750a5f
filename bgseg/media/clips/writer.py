"""Writing a clip and checking it."""

import heapq
import itertools
from pathlib import Path

import av
import numpy as np

from bgseg.core import files, paths
from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.core.frame_range import TIME_TOLERANCE
from bgseg.media.clips.audio import AudioRun, add_audio_stream
from bgseg.media.clips.parts import ClipPart, PacketPart
from bgseg.media.clips.video import copy_video, encode_video
from bgseg.media.decoder import open_container

MP4_OPTIONS = {"movflags": "+faststart"}
type Selection = tuple[PacketPart, Array, Array]  # a part, the packets to copy, and their media times


def write_clip(parts: list[ClipPart], path: Path, start_time: float, end_time: float) -> None:
    """Join `parts` in an MP4 file, for the event between these times.

    Raises BgsegError, and does not create `path`, if the clip lacks frames of `parts` or of the event.
    """
    first_time, last_time = (parts[0].time_range[0], parts[-1].time_range[1]) if parts else (np.inf, 0)
    if first_time > start_time + TIME_TOLERANCE or last_time < end_time - TIME_TOLERANCE:
        raise BgsegError(f"{path}: the buffered frames do not cover the event")
    selections = _select_copies(parts)
    # MP4 may refuse packets that can still be decoded, and audio that cannot be written costs no video.
    attempts = list(itertools.product([selections, []] if selections else [[]], (True, False)))
    with files.replacing(path) as partial:
        for number, (copies, has_audio) in enumerate(attempts, 1):
            try:
                return _check_clip(partial, _mux_parts(parts, copies, has_audio, partial))
            except (av.FFmpegError, ValueError, BgsegError) as error:
                if number == len(attempts) or isinstance(error, OSError):
                    raise BgsegError(f"{path}: {getattr(error, 'strerror', error)}") from None


def _select_copies(parts: list[ClipPart]) -> list[Selection]:
    """Return a selection for each part if all can be copied into one stream, or else none."""
    selections = []
    parameters = set()
    for part in parts:
        if not isinstance(part, PacketPart) or not (selection := part.select_video()):
            return []
        selections.append((part, *selection))
        common = part.video_stream.cctx.name, part.source.geometry, part.source.sample_aspect_ratio
        parameters |= {(*common, part.segments[number].extradata) for number in set(selection[0]["segment"])}
    return selections if len(parameters) == 1 else []


def _mux_parts(parts: list[ClipPart], copies: list[Selection], has_audio: bool, path: Path) -> int:
    """Write each part directly after the previous one. Return the expected number of frames."""
    part_times = [times for *_, times in copies] or [part.media_times for part in parts]
    shifts = []
    audio_runs = []
    duration = 0.0
    for part, times in zip(parts, part_times, strict=True):
        shifts.append(duration - times[0])
        end_time = times.max() + part.frame_interval
        duration = end_time + shifts[-1]
        if has_audio and isinstance(part, PacketPart):
            records, audio_times = part.select_audio(times[0], end_time)
            audio_runs += [AudioRun(part, records, audio_times + shifts[-1])] if len(records) else []
    with av.open(str(paths.absolute(path)), "w", "mp4", container_options=MP4_OPTIONS) as output:
        if copies:
            times = np.concatenate([times + shift for times, shift in zip(part_times, shifts, strict=True)])
            video = copy_video(output, [copy[0] for copy in copies], [copy[1] for copy in copies], times)
        else:
            video = encode_video(output, parts, shifts)
        audio = add_audio_stream(output, audio_runs)
        for packet in heapq.merge(video, audio, key=lambda p: (p.dts or 0) * float(p.time_base)):
            output.mux(packet)
    return sum(map(len, part_times))


def _check_clip(path: Path, min_frame_count: int) -> None:
    """Count the packets that no edit list hides, and decode the first frame."""
    frame_count = 0
    first_frames: list[av.VideoFrame] = []
    with open_container(path) as container:
        for packet in container.demux(container.streams.video[0]):
            frame_count += bool(packet.size) and not packet.is_discard
            first_frames = first_frames or packet.decode()
    if frame_count < min_frame_count:
        raise BgsegError(f"it has {frame_count} frames, expected at least {min_frame_count}")
    if not first_frames or first_frames[0].pts:
        raise BgsegError("its first frame cannot be decoded")
