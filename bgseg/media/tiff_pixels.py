"""Opening a TIFF file with tifffile, and converting its pages to upright grey, BGR or BGRA arrays."""

import logging
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.core.limits import check_frame_size
from bgseg.media.orientation import ORIENTATION_TAG, apply_orientation

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_SAMPLE_COUNT = 16  # per pixel; with the frame size limit, it bounds the memory of a decoded page
# Values of the PhotometricInterpretation tag
MINISWHITE, MINISBLACK, RGB, PALETTE, CMYK, YCBCR, CFA = 0, 1, 2, 3, 5, 6, 32803
JPEG_COMPRESSIONS = (6, 7)


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Raise BgsegError for a malformed file, on which tifffile and its codecs raise many exception types."""
    try:
        yield
    except BgsegError, MemoryError:
        raise
    except Exception as error:
        raise BgsegError(f"{path}: not a readable image") from error


def open_tiff(path: Path) -> TiffFile:
    import tifffile

    logging.getLogger("tifffile").disabled = True  # damage is reported by the source
    with translate_errors(path):
        # These vendor formats would make tifffile load every page on opening.
        file = tifffile.TiffFile(path, is_lsm=False, is_ndpi=False, is_scanimage=False)
    file.filehandle.set_lock(True)
    return file


def read_tiff(path: Path, flags: int) -> Array:
    """Read the first page that is not a thumbnail, with the channels that `cv2.imread` gives for `flags`."""
    with open_tiff(path) as file, translate_errors(path):
        page = next((page for page in file.pages if not page.aspage().is_reduced), file.pages.first).aspage()
        image = decode_page(path, page, keep_alpha=flags in (cv2.IMREAD_UNCHANGED, cv2.IMREAD_ANYDEPTH))
        if flags != cv2.IMREAD_ANYDEPTH or image.ndim == 2:
            return image
        if image.shape[2] == 4 and image.dtype == np.uint8:  # transparent pixels of a region are outside it
            image = cv2.cvtColor(image, cv2.COLOR_RGBA2mRGBA)
        luma = image[..., :3] @ (0.114, 0.587, 0.299)
        return luma if image.dtype.kind == "f" else np.rint(luma).astype(image.dtype)


def decode_page(path: Path, page: TiffPage, plane_index: int = 0, keep_alpha: bool = False) -> Array:
    """Decode `page`, or the plane that is stored without an IFD `plane_index` planes after its data."""
    check_frame_size((page.imagelength, page.imagewidth), path)
    handle = page.parent.filehandle
    if not page.size or page.samplesperpixel * page.imagedepth > MAX_SAMPLE_COUNT:
        raise ValueError(f"unsupported page shape {page.shape}")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > handle.size:
        raise ValueError("the page's data is truncated")
    is_rgb = page.photometric == RGB or (page.photometric == YCBCR and page.compression in JPEG_COMPRESSIONS)
    orientation = page.tags.valueof(ORIENTATION_TAG)
    if not is_rgb and page.photometric not in (MINISWHITE, MINISBLACK, PALETTE, CMYK, CFA):
        import imagecodecs  # libtiff converts CIELAB, LogLuv and YCbCr, which tifffile returns as stored

        with mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ) as data:
            image = imagecodecs.tiff_decode(data, index=page.index, asrgb=True)
        # libtiff applies the flips of an orientation, but not its transposition.
        return apply_orientation(image[..., 2::-1], {5: 5, 6: 7, 7: 5, 8: 7}.get(orientation))
    if plane_index:
        with handle.lock:
            handle.seek(page.dataoffsets[0] + plane_index * page.nbytes)
            stored = handle.read_array(np.dtype(page.dtype).newbyteorder(page.parent.byteorder), page.size)
    else:
        stored = page.asarray(maxworkers=1)
    samples = np.moveaxis(stored.reshape(page.shaped)[:, 0], 0, 2).reshape(*page.shaped[2:4], -1)
    return apply_orientation(_convert_samples(samples, page, is_rgb, keep_alpha), orientation)


def _convert_samples(samples: Array, page: TiffPage, is_rgb: bool, keep_alpha: bool) -> Array:
    if page.photometric == PALETTE and page.colormap is not None:
        colours = page.colormap >> (8 if page.colormap.max() > 255 else 0)  # some writers store 8-bit values
        return colours[::-1].T.astype(np.uint8).take(samples[..., 0], axis=0)
    if page.photometric == CMYK:
        return (~samples[..., 2::-1] * (~samples[..., 3:4] / np.iinfo(samples.dtype).max)).astype(
            samples.dtype
        )
    bit_depth = page.bitspersample
    if isinstance(bit_depth, int) and bit_depth < 8:
        samples = samples * np.uint8(255 // (2**bit_depth - 1))
    elif bit_depth in (10, 12, 14):
        samples = samples << (16 - bit_depth)
    channels = [2, 1, 0] if is_rgb else [0]
    if keep_alpha and samples.shape[2] > len(channels) and (is_rgb or any(page.extrasamples[:1])):
        channels = [2, 1, 0, 3] if is_rgb else [0, 0, 0, 1]
    image = np.stack([samples[..., channel] for channel in channels], axis=2)
    if page.photometric == MINISWHITE:
        image[..., :3] = 1 - image[..., :3] if image.dtype.kind == "f" else ~image[..., :3]
    return image[..., 0] if len(channels) == 1 else image
