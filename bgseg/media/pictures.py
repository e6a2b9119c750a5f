"""Single images. Python does the file I/O, because OpenCV's own hides errors."""

import io
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from bgseg.core.arrays import Array, Mask, Shape
from bgseg.core.errors import BgsegError
from bgseg.core.files import write_whole
from bgseg.core.limits import check_frame_size
from bgseg.media import jpeg, tiff_pixels

WRITABLE = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# Masks are long runs, which need no filter.
_MASK_PNG = (cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)


def decode(path: Path, flags: int, data: bytes | None = None) -> Array:
    """Decode `data` or the file at `path`, with `cv2.imread`'s `flags`. The size is checked first."""
    data = path.read_bytes() if data is None else data
    if data.startswith(tiff_pixels.SIGNATURES):
        return tiff_pixels.read_tiff(path, flags)
    try:
        image = jpeg.decode_jpeg(path, data, flags) if data.startswith(jpeg.SIGNATURE) else None
        if image is None:
            check_frame_size(read_declared_shape(data) or (0, 0), path)
            image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error, ValueError, SyntaxError, OSError:
        image = None
    if image is None:
        raise BgsegError(f"{path}: not a readable image")
    check_frame_size(image.shape[:2], path)
    return image


def read_declared_shape(data: bytes) -> Shape | None:
    """Return the size in the header, or None if Pillow cannot parse it."""
    from PIL import Image, PngImagePlugin

    file = io.BytesIO(data)
    with suppress(SyntaxError, ValueError, OSError, struct.error):
        if data.startswith(_PNG_SIGNATURE):  # IHDR only: Pillow rejects ancillary chunks that OpenCV ignores
            file.seek(len(_PNG_SIGNATURE))
            stream = PngImagePlugin.PngStream(file)
            stream.call(*stream.read())
            return stream.im_size[::-1]
        Image.init()
        for name in ("JPEG", "BMP", "PPM", "WEBP", "JPEG2000"):
            open_image, accepts = Image.OPEN[name]  # `Image.open` would apply Pillow's own size limit
            if accepts and accepts(data[:16]):
                return open_image(file, "").size[::-1]
    return None


def decode_deep(path: Path) -> Array:
    """Return the image as grey or BGR, at its stored bit depth."""
    return decode(path, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)


def read_grey(path: Path) -> Array:
    return decode(path, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)


def encode(picture: Array, suffix: str = ".png", *options: int) -> bytes:
    if suffix == ".png" and picture.ndim == 2:
        options += _MASK_PNG
    return cv2.imencode(suffix, picture, options)[1].tobytes()


def write_picture(path: Path, picture: Array) -> None:
    write_whole(path, encode(picture, path.suffix.lower()))


def one_bit_png(mask: Mask) -> bytes:
    """A mask as a PNG of one bit per pixel. OpenCV's encoder takes several times as long."""
    return _png(np.packbits(mask, axis=1), mask.shape[1], 1)


def palette_png(indices: Array, palette: Array) -> bytes:
    """A PNG of a few BGR colours, which OpenCV cannot write as such."""
    return _png(indices, indices.shape[1], 8, b"PLTE" + palette[:, ::-1].tobytes())


def _png(rows: Array, width: int, bits: int, *palette: bytes) -> bytes:
    lines = np.zeros((len(rows), 1 + rows.shape[1]), np.uint8)  # each starts with its filter type, 0
    lines[:, 1:] = rows
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = (
        b"IHDR" + struct.pack(">IIBB3x", width, len(rows), bits, 3 if palette else 0),
        *palette,
        b"IDAT" + packer.compress(lines.data) + packer.flush(),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return _PNG_SIGNATURE + b"".join(framed)
