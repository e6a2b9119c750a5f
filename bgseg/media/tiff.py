"""Which planes of a TIFF file are frames. A plane is a page, or pixel data stored without an IFD."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.media.tiff_metadata import StackLayout, parse_imagej_layout, parse_ome_layout
from bgseg.media.tiff_pixels import MINISBLACK, decode_page, open_tiff, translate_errors

if TYPE_CHECKING:
    from tifffile import TiffFile

SUFFIXES = (".tif", ".tiff")
DESCRIPTION_TAG = 270


def is_stack(path: Path) -> bool:
    """Return whether `path` is a TIFF file with several planes besides thumbnails, or a truncated one."""
    if path.suffix.lower() in SUFFIXES:
        with suppress(BgsegError), open_tiff(path) as file, translate_errors(path):
            has_pages = len(_list_pages(file, max_count=2)) > 1
            return has_pages or _has_broken_chain(file) or any(_count_contiguous_planes(file))
    return False


def read_layout(path: Path) -> StackLayout:
    """Return the frames of an image file. One that is not a readable TIFF file counts as one frame."""
    if path.suffix.lower() in SUFFIXES:
        with suppress(BgsegError), open_tiff(path) as file, translate_errors(path):
            return _build_layout(file)
    return StackLayout([0])


def read_plane(path: Path, file: TiffFile, layout: StackLayout, plane_index: int) -> Array:
    """Return a plane as grey or BGR. Several threads may share `file`."""
    with translate_errors(path):
        if layout.is_contiguous:
            return decode_page(path, file.pages.first, plane_index)
        with file.filehandle.lock:
            page = file.pages.get(plane_index).aspage()
        return decode_page(path, page)


def _build_layout(file: TiffFile) -> StackLayout:
    first_page = file.pages.first
    contiguous_count, declared_count = _count_contiguous_planes(file)
    plane_indices = list(range(contiguous_count)) or _list_pages(file) or [0]
    layout = StackLayout(plane_indices)
    with suppress(ValueError, TypeError, LookupError, AttributeError, SyntaxError):  # malformed metadata
        if file.imagej_metadata:
            layout = parse_imagej_layout(file.imagej_metadata, len(plane_indices), first_page.samplesperpixel)
            layout.plane_indices = [plane_indices[position] for position in layout.plane_indices]
        if file.ome_metadata:
            layout = parse_ome_layout(file.ome_metadata, file.filename, plane_indices[-1] + 1)
    if first_page.photometric == MINISBLACK and first_page.extrasamples[:1] == (0,):  # 0 is not alpha
        layout.notices.append(f"using channel 1 of {first_page.samplesperpixel}")
    layout.is_contiguous = contiguous_count > 0
    layout.is_truncated = (
        contiguous_count < declared_count or _has_broken_chain(file) or _has_lost_description(file)
    )
    return layout


def _list_pages(file: TiffFile, max_count: float = math.inf) -> list[int]:
    """Return the indices of the pages that are not thumbnails."""
    page_indices = []
    for index in range(len(file.pages)):
        is_thumbnail = False
        with suppress(Exception):  # reading the page reports the damage
            is_thumbnail = file.pages.get(index).aspage().is_reduced
        if not is_thumbnail:
            page_indices.append(index)
        if len(page_indices) >= max_count:
            break
    return page_indices


def _has_broken_chain(file: TiffFile) -> bool:
    """Return whether the last readable IFD lacks the zero offset that ends the chain."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize)


def _has_lost_description(file: TiffFile) -> bool:
    """Return whether tifffile dropped the ImageDescription as unreadable. OME-XML is at the end of a file."""
    from tifffile import TiffTag

    tags = file.pages.first.tags
    offset = max(tag.offset for tag in tags if tag.code < DESCRIPTION_TAG) + file.tiff.tagsize
    if DESCRIPTION_TAG in tags or any(tag.offset == offset for tag in tags):
        return False
    return TiffTag.fromfile(file, offset=offset, validate=False).code == DESCRIPTION_TAG


def _count_contiguous_planes(file: TiffFile) -> tuple[int, int]:
    """Return the stored and declared counts of planes that are contiguous and lack IFDs, or else zeros.

    ImageJ writes one IFD for a stack over 4 GB. Otherwise it and tifffile write the other IFDs last,
    so truncation removes those first.
    """
    page = file.pages.first
    declared_count = 0
    with suppress(ValueError, TypeError, LookupError, ArithmeticError):  # malformed metadata
        if file.imagej_metadata:
            declared_count = int(file.imagej_metadata["images"])
        elif page.shaped_description:
            declared_count = math.prod(json.loads(page.shaped_description)["shape"]) // page.size
    if declared_count < 2 or not page.is_final:
        return 0, 0
    stored_count = min(declared_count, (file.filehandle.size - page.dataoffsets[0]) // page.nbytes)
    with suppress(Exception):  # there is no readable second IFD
        is_contiguous = file.pages.get(1).offset >= page.dataoffsets[0] + declared_count * page.nbytes
        if not is_contiguous or len(file.pages) >= declared_count:
            return 0, 0
    # A page that was extracted from a stack may retain the stack's description.
    return (stored_count, declared_count) if stored_count > 1 else (0, 0)
