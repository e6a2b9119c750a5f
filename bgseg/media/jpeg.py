"""JPEG decoding with simplejpeg, which raises libjpeg's warnings. OpenCV prints them and returns garbage."""

import io
import re
import warnings
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from bgseg.core.arrays import Array
from bgseg.core.limits import check_frame_size
from bgseg.media.orientation import ORIENTATION_TAG, apply_orientation

SIGNATURE = b"\xff\xd8"
MAX_UNCOUNTED_BYTES = 8  # libjpeg's bit buffer, which its count of extraneous bytes omits
_HEADER_WARNINGS = ("JFIF revision", "Adobe color transform", "Invalid SOS parameters")

warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # it warns of malformed EXIF


def decode_jpeg(path: Path, data: bytes, flags: int) -> Array | None:
    """Decode as `cv2.imdecode` does with `flags`. Raise ValueError if the image data is corrupt.

    Return None if simplejpeg does not support the header, as with non-standard chroma subsampling.
    """
    import simplejpeg

    try:
        row_count, column_count, stored_space, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    except ValueError, KeyError:
        return None
    check_frame_size((row_count, column_count), path)
    is_grey = stored_space == "Gray" and flags != cv2.IMREAD_COLOR
    is_grey |= not flags & (cv2.IMREAD_COLOR | cv2.IMREAD_ANYCOLOR)
    space = "CMYK" if stored_space in ("CMYK", "YCCK") else "GRAY" if is_grey else "BGR"
    try:
        image = simplejpeg.decode_jpeg(data, space)
    except ValueError as error:
        if not _is_harmless(str(error), data):
            raise
        image = _decode_leniently(data, space)
    if space == "CMYK":  # OpenCV's formula; the stored values are inverted
        black = image[..., 3:].astype(np.uint16)
        image = (black - ((255 - image[..., 2::-1]) * black >> 8)).astype(np.uint8)
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if is_grey else image
    return apply_orientation(image.reshape(image.shape[:2]) if is_grey else image, _read_orientation(data))


def _is_harmless(message: str, data: bytes) -> bool:
    """Return whether libjpeg's `message` describes a header quirk or padding, both common in camera files."""
    if not (match := re.search(r"(\d+) extraneous bytes before marker 0x(\w\w)", message)):
        return any(warning in message for warning in _HEADER_WARNINGS)
    byte_count, marker = int(match[1]), int(match[2], 16)
    if byte_count <= MAX_UNCOUNTED_BYTES or not 0xD0 <= marker <= 0xD9:  # not RSTn or EOI: within the header
        return True
    # Corrupt data also ends a scan early. Padding is a run of zeros of which the decoder consumed none.
    scans = data.split(bytes([0xFF, marker]))[:-1]
    padding_sizes = (len(scan) - len(scan.rstrip(b"\0")) for scan in scans)
    return any(0 <= size - byte_count <= MAX_UNCOUNTED_BYTES for size in padding_sizes)


def _decode_leniently(data: bytes, space: str) -> Array:
    """Pillow ignores libjpeg's warnings. simplejpeg raises those of the header even with `strict=False`."""
    from PIL import JpegImagePlugin

    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    if space == "CMYK":
        return ~np.array(image)
    return np.array(image.convert("L")) if space == "GRAY" else np.array(image.convert("RGB"))[..., ::-1]


def _read_orientation(data: bytes) -> object:
    from PIL import Image, JpegImagePlugin

    with suppress(Exception):  # malformed EXIF raises many types, and does not affect the pixels
        exif = Image.Exif()
        exif.load(JpegImagePlugin.JpegImageFile(io.BytesIO(data)).info["exif"])
        return exif.get(ORIENTATION_TAG)
    return None
