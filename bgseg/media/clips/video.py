"""A clip's video track, from copied packets or from encoded images."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter

from bgseg.core.arrays import Array
from bgseg.media.clips.parts import ClipPart, PacketPart

TIME_BASE = Fraction(1, 90000)
BT709 = 1


def copy_video(
    output: OutputContainer, parts: list[PacketPart], records: list[Array], times: Array
) -> Iterator[av.Packet]:
    """Add a stream, and return the packets of each part's `records`, with `times` as their times."""
    source = parts[0].source
    geometry = source.geometry
    assert geometry
    stream = output.add_stream_from_template(parts[0].video_stream, opaque=True)
    stream.time_base = TIME_BASE
    stream.cctx.extradata = parts[0].segments[records[0]["segment"][0]].extradata
    stream.cctx.height, stream.cctx.width = geometry.coded_shape  # a short probe may not have found them
    ratio = Fraction(source.sample_aspect_ratio).limit_denominator(10000)
    stream.cctx.sample_aspect_ratio = 1 / ratio if geometry.is_transposed else ratio
    if stream.cctx.name == "hevc":
        stream.cctx.codec_tag = "hvc1"  # Safari does not play the default, hev1
    x, y = (
        -1 << 16 if is_flipped else 1 << 16 for is_flipped in (geometry.flips_columns, geometry.flips_rows)
    )
    matrix = (0, y, 0, x, 0) if geometry.is_transposed else (x, 0, 0, 0, y)
    stream.set_display_matrix([*matrix, 0, 0, 0, 1 << 30])
    pts = np.rint(times * TIME_BASE.denominator).astype(np.int64)
    duration = round(parts[-1].frame_interval / TIME_BASE)
    reorder_depth = (np.arange(len(pts)) - pts.argsort().argsort()).max()
    dts = np.r_[duration * np.arange(-reorder_depth, 0), np.sort(pts)][: len(pts)]
    packets = itertools.chain.from_iterable(map(PacketPart.read_packets, parts, records, strict=True))

    def set_timing(packet: av.Packet, pts: int, dts: int) -> av.Packet:
        packet.stream = stream
        packet.time_base = TIME_BASE
        packet.pts = int(pts)
        packet.dts = int(dts)
        packet.duration = duration
        return packet

    return map(set_timing, packets, pts, dts, strict=True)


def encode_video(output: OutputContainer, parts: list[ClipPart], shifts: list[float]) -> Iterator[av.Packet]:
    """Add an H.264 stream, and return its packets. Each part's shift is added to its media times."""
    images = (
        (image, time + shift)
        for part, shift in zip(parts, shifts, strict=True)
        for image, time in part.decode_images()
    )
    if (first := next(images, None)) is None:
        return iter(())
    rows, columns = first[0].shape[:2]
    rate = Fraction(1 / parts[-1].frame_interval).limit_denominator(100000)
    stream = output.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"}, time_base=TIME_BASE)
    context = stream.cctx
    context.height = rows + rows % 2  # 4:2:0 needs even sizes
    context.width = columns + columns % 2
    context.time_base = TIME_BASE
    context.colorspace = BT709
    context.thread_type = "AUTO"
    context.sample_aspect_ratio = Fraction(parts[0].source.sample_aspect_ratio).limit_denominator(10000)

    def encode_images() -> Iterator[av.Packet]:
        reformatter = VideoReformatter()
        for image, time in itertools.chain([first], images):
            padded: Array = cv2.copyMakeBorder(image, 0, rows % 2, 0, columns % 2, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(padded, "bgr24")
            frame = reformatter.reformat(
                frame, format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
            )
            frame.time_base = TIME_BASE
            frame.pts = round(time / TIME_BASE)
            frame.duration = round(1 / rate / TIME_BASE)
            yield from stream.encode(frame)
        yield from stream.encode(None)

    return encode_images()
