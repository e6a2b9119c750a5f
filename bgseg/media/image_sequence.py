"""Frames from a directory of images, or from the planes of a TIFF stack."""

import itertools
from collections.abc import Generator, Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bgseg.core import subsampling
from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.core.frame_range import FrameRange
from bgseg.core.frames import Frame
from bgseg.core.limits import TooLargeError
from bgseg.core.threads import available_cores, ordered_map
from bgseg.media import listing, pictures, tiff
from bgseg.media.source import Source
from bgseg.media.tiff_metadata import StackLayout
from bgseg.media.tiff_pixels import open_tiff

if TYPE_CHECKING:
    from tifffile import TiffFile

MAX_DECODERS = 4


class Plane(NamedTuple):
    file: Path
    stack: StackLayout | None  # None for a file that is read as a single image
    plane_index: int


class ImageSequenceSource(Source):
    def __init__(self, path: Path, span: FrameRange, fps: float | None) -> None:
        super().__init__(str(path), path, span, fps)
        files, others = listing.footage_in(path) if path.is_dir() else ([path], [])
        if not files:
            raise BgsegError(f"{path}: holds no images; a folder of videos is for the command `bgseg batch`")
        if others:
            self.report(f"left out {len(others)} images unlike {files[0].name}: {listing.listed(others)}")
        layouts = [tiff.read_layout(file) for file in files]
        self._planes = [
            Plane(file, None if layout.plane_indices == [0] and not layout.is_truncated else layout, index)
            for file, layout in zip(files, layouts, strict=True)
            for index in layout.plane_indices
        ]
        for notice in dict.fromkeys(notice for layout in layouts for notice in layout.notices):
            self.report(notice)
        interval = next((layout.interval for layout in layouts if layout.interval), None)
        if interval and not fps:
            self.fps = 1 / interval
            self._times = list(_compute_times(layouts, interval))
        else:
            self._times = [index / self.fps for index in range(len(self._planes))]
        has_stacks = len(self._planes) > len(files)
        self._files = files
        self.images = [] if has_stacks else files
        self._numbers = range(1, len(self._planes) + 1) if has_stacks else listing.frame_numbers(files)
        self._choose(span)

    @property
    def files(self) -> list[Path | int]:
        return [*super().files, *self._files]

    def _choose(self, span: FrameRange) -> None:
        entries = zip(self._planes, self._numbers, self._times, strict=True)
        self.span = span
        self._selected = [
            (plane, number, time) for plane, number, time in entries if span.holds(number, time)
        ]
        self.numbers = [number for _, number, _ in self._selected]
        self.expected = len(self._selected)

    def samples(self) -> Generator[Frame]:
        return self._second_reading(ImageSequenceSource._read_subsampled)

    def _read_subsampled(self) -> Generator[Frame]:
        self._selected = list(subsampling.subsample_exponentially(self._selected))
        return self.frames()

    def frames(self) -> Generator[Frame]:
        shape = None
        images = _read_planes(plane for plane, _, _ in self._selected)
        for ((file, stack, index), number, time), image in zip(self._selected, images, strict=True):
            if stack and stack.is_truncated and index == stack.plane_indices[-1]:
                self.report_damage(f"{file.name} is truncated, so any of its frames after {number} are lost")
            if image is None:
                name = f"a page of {file.name}" if stack else file.name
                self.report_damage(f"{name} is not a readable image, so frame {number} is lost")
                continue
            shape = shape or image.shape[:2]
            if image.shape[:2] != shape:
                raise BgsegError(
                    f"{file}: frame {number} is {image.shape[1]}x{image.shape[0]} but those before it are "
                    f"{shape[1]}x{shape[0]}; move it away or resize it"
                )
            yield Frame(
                self.in_8_bits(
                    image, lambda: _read_planes(subsampling.subsample_exponentially(self._planes))
                ),
                number,
                time,
            )
        if self._selected and shape is None:
            raise BgsegError(f"{self.name}: none of its images can be read")


def _compute_times(layouts: list[StackLayout], default_interval: float) -> Generator[float]:
    """Yield each frame's time. A file starts one interval after the last frame of the previous file."""
    start = 0.0
    for layout in layouts:
        interval = layout.interval or default_interval
        times = layout.times or [index * interval for index in range(len(layout.plane_indices))]
        yield from (round(start + time, 9) for time in times)
        start += times[-1] + interval


def _read_planes(planes: Iterable[Plane]) -> Generator[Array | None]:
    """Yield each plane's image, or None if it is unreadable. A stack is opened once for all its planes."""
    for path, group in itertools.groupby(planes, lambda plane: plane.stack and plane.file):
        with open_tiff(path) if path else nullcontext() as file:
            yield from ordered_map(partial(_read_plane, file), group, min(available_cores(), MAX_DECODERS))


def _read_plane(file: TiffFile | None, plane: Plane) -> Array | None:
    try:
        if file and plane.stack:
            return tiff.read_plane(plane.file, file, plane.stack, plane.plane_index)
        return pictures.decode_deep(plane.file)
    except TooLargeError:
        raise
    except BgsegError, OSError:
        return None
