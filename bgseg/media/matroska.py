"""Just enough Matroska to hand ffmpeg pictures with their times, which a raw pipe cannot carry."""

import struct
from fractions import Fraction

from bgseg.core.arrays import Shape

PNG, GREY, BGR, I420 = b"MPNG", b"Y800", b"BGR\x18", b"I420"
_UNKNOWN_SIZE = b"\xff"


def _head(tag: str, size: int) -> bytes:
    return bytes.fromhex(tag) + (1 << 56 | size).to_bytes(8)


def _element(tag: str, *parts: bytes | int) -> bytes:
    body = b"".join(part.to_bytes(8) if isinstance(part, int) else part for part in parts)
    return _head(tag, len(body)) + body


def header(fourcc: bytes, shape: Shape, fps: float, sample_aspect_ratio: Fraction) -> bytes:
    rows, columns = shape
    video = [_element("b0", columns), _element("ba", rows)]
    if sample_aspect_ratio != 1:  # DisplayWidth and DisplayHeight
        video.append(_element("54b0", columns * sample_aspect_ratio.numerator))
        video.append(_element("54ba", rows * sample_aspect_ratio.denominator))
    if fourcc == PNG:
        bitmap = struct.pack("<IiiHH4s20x", 40, columns, rows, 1, 1, fourcc)
        codec = _element("86", b"V_MS/VFW/FOURCC") + _element("63a2", bitmap)
    else:
        codec = _element("86", b"V_UNCOMPRESSED")
        video.append(_element("2eb524", fourcc))
    number, kind, frame_duration = _element("d7", 1), _element("83", 1), _element("23e383", round(1e9 / fps))
    tracks = _element("1654ae6b", _element("ae", number, kind, frame_duration, codec, _element("e0", *video)))
    in_microseconds = _element("1549a966", _element("2ad7b1", 1000))
    document = _element("1a45dfa3", _element("4282", b"matroska"))
    return document + bytes.fromhex("18538067") + _UNKNOWN_SIZE + in_microseconds + tracks


def frame_header(size: int, time: float) -> bytes:
    """What goes before a picture of `size` bytes: a cluster that holds one keyframe."""
    inside = _element("e7", round(time * 1e6)) + _head("a3", 4 + size) + b"\x81\x00\x00\x80"
    return _head("1f43b675", len(inside) + size) + inside
