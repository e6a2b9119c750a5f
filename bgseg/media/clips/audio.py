"""A clip's audio track: AAC without gaps, since browsers ignore gaps in audio timestamps."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer

from bgseg.core.arrays import Array
from bgseg.media.clips.packet_buffer import clone_stream
from bgseg.media.clips.parts import PacketPart

MAX_SYNC_ERROR_SECONDS = 0.05


class AudioRun(NamedTuple):
    part: PacketPart
    records: Array
    times: Array  # in the clip


def add_audio_stream(output: OutputContainer, runs: list[AudioRun]) -> Iterator[av.Packet]:
    """Add a stream if `runs` hold audio, and return its packets. AAC without gaps is copied."""
    frame, _ = next(_decode_runs(runs), (None, 0))
    if frame is None:
        return iter(())
    contexts = [run.part.audio_stream.cctx for run in runs]
    parameters = {(c.name, c.extradata, c.sample_rate, c.layout.name) for c in contexts}
    duration = frame.samples / frame.sample_rate
    times = np.concatenate([run.times for run in runs])
    max_error = abs(times - duration * np.arange(len(times))).max()
    is_aac = parameters == {("aac", contexts[0].extradata, frame.sample_rate, frame.layout.name)}
    if is_aac and max_error <= duration + MAX_SYNC_ERROR_SECONDS:
        stream = output.add_stream_from_template(runs[0].part.audio_stream, opaque=True)
        stream.cctx.sample_rate = frame.sample_rate
        stream.cctx.layout = frame.layout
        return _copy_packets(stream, runs, frame)
    rate = frame.sample_rate if frame.sample_rate in (av.Codec("aac", "w").audio_rates or ()) else 48000
    layout = "mono" if frame.layout.nb_channels == 1 else "stereo"
    return _encode_runs(output.add_stream("aac", rate, layout=layout), runs)


def _copy_packets(stream: av.AudioStream, runs: list[AudioRun], frame: av.AudioFrame) -> Iterator[av.Packet]:
    first_pts = max(round(runs[0].times[0] * frame.sample_rate), 0)
    for index, packet in enumerate(packet for run in runs for packet in run.part.read_packets(run.records)):
        packet.stream = stream
        packet.time_base = Fraction(1, frame.sample_rate)
        packet.pts = packet.dts = first_pts + index * frame.samples
        packet.duration = frame.samples
        yield packet


def _decode_runs(runs: list[AudioRun]) -> Iterator[tuple[av.AudioFrame, float]]:
    for part, records, times in runs:
        context = clone_stream(part.audio_stream).cctx
        for packet, time in zip(part.read_packets(records), times, strict=True):
            with suppress(av.FFmpegError):  # a damaged packet becomes silence
                for frame in context.decode(packet):
                    yield frame, time
                    time += frame.samples / frame.sample_rate


def _encode_runs(stream: av.AudioStream, runs: list[AudioRun]) -> Iterator[av.Packet]:
    rate = stream.cctx.sample_rate
    layout = stream.cctx.layout
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
    sample_count = 0

    def encode_frame(frame: av.AudioFrame) -> list[av.Packet]:
        nonlocal sample_count
        frame.time_base = Fraction(1, rate)
        frame.pts = sample_count
        sample_count += frame.samples
        return list(stream.encode(frame))

    for frame, time in _decode_runs(runs):
        gap = round(time * rate) - sample_count
        if gap < -MAX_SYNC_ERROR_SECONDS * rate:
            continue
        for remaining in (
            range(gap, 0, -rate) if gap > MAX_SYNC_ERROR_SECONDS * rate or not resamplers else ()
        ):
            samples = np.zeros((layout.nb_channels, min(remaining, rate)), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, "fltp", layout.name)
            silence.sample_rate = rate
            yield from encode_frame(silence)
        key = frame.format.name, frame.layout.name, frame.sample_rate
        for converted in resamplers.setdefault(key, av.AudioResampler("fltp", layout, rate)).resample(frame):
            yield from encode_frame(converted)
    yield from stream.encode(None)
