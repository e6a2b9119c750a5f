"""Finding the damage in a container that FFmpeg's demuxers skip without an error or a flag."""

import struct
from collections.abc import Callable
from typing import BinaryIO

from bgseg.media.decoder import VideoDecoder

TRUNCATED = "the file ends before its declared length"
INVALID_STRUCTURE = "the container's structure is invalid"
MAX_PADDING_BYTES = 1 << 16
_EBML_SEGMENT = b"\x18\x53\x80\x67"
_EBML_CLUSTER = b"\x1f\x43\xb6\x75"


def find_container_error(decoder: VideoDecoder, file: BinaryIO, size: int) -> str | None:
    """Return what is wrong with a container that `decoder` has read to its end.

    Args:
        file: The container's bytes from the start. For a pipe, only the first part is available.
        size: The container's length in bytes.
    """
    format_name = decoder.info.format_name
    if format_name in ("mov", "avi") and decoder.packet_count < len(decoder.stream.index_entries):
        return "its index lists frames that are missing"
    return _CHECKS[format_name](file, size) if format_name in _CHECKS else None


def _check_riff(file: BinaryIO, size: int) -> str | None:
    position = 0
    while len(header := file.read(8)) == 8 and header.startswith(b"RIFF"):
        (length,) = struct.unpack("<I", header[4:])
        if length == 0xFFFFFFFF:  # written to a pipe, with no length
            break
        position = file.seek(position + 8 + length + length % 2)
    return TRUNCATED if position > size + 1 else None


def _check_matroska(file: BinaryIO, size: int) -> str | None:
    """Follow the lengths of the EBML elements, inside the first segment and its clusters."""
    position = 0
    end = size
    while position < end and (header := file.read(12)):
        id_length = 9 - header[0].bit_length()
        size_length = 9 - header[id_length].bit_length() if id_length < len(header) else 9
        if id_length > 4 or size_length > 8:
            return INVALID_STRUCTURE if len(header) == 12 else None
        unknown_length = (1 << 7 * size_length) - 1
        length = int.from_bytes(header[id_length : id_length + size_length]) & unknown_length
        position += id_length + size_length
        if length != unknown_length and position + length > size:
            return TRUNCATED
        if header.startswith(_EBML_SEGMENT):
            end = min(position + length, size)
        elif not header.startswith(_EBML_CLUSTER):
            position += length
        file.seek(position)
    return None


def _check_flv(file: BinaryIO, size: int) -> str | None:
    """Each tag has an 11-byte header, and is followed by its length in 4 bytes."""
    position = file.seek(13)
    while len(header := file.read(4)) == 4:
        if header[0] & 0x1F not in (8, 9, 18):  # audio, video and script data
            return INVALID_STRUCTURE
        position = file.seek(position + 11 + int.from_bytes(header[1:]) + 4)
    return TRUNCATED if position > size + 4 else None


def _check_gif(file: BinaryIO, size: int) -> str | None:
    """The trailer is the last byte, apart from zero padding."""
    start = file.seek(max(size - MAX_PADDING_BYTES, 0))
    tail = file.read(size - start)
    is_available = len(tail) == size - start
    return TRUNCATED if is_available and not tail.rstrip(b"\0").endswith(b"\0;") else None


_CHECKS: dict[str, Callable[[BinaryIO, int], str | None]] = {
    "avi": _check_riff,
    "matroska": _check_matroska,
    "flv": _check_flv,
    "gif": _check_gif,
}
