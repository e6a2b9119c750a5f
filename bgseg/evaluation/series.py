"""Numbered masks or ground-truth frames, from images, a video or arrays."""

import functools
import itertools
import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError, ParameterError, option
from bgseg.core.frame_range import FrameRange
from bgseg.core.frames import is_one_picture
from bgseg.evaluation.values import Coding, find_coding, without_alpha
from bgseg.media import listing, pictures
from bgseg.media.numbering import read_numbering
from bgseg.media.video import MaskVideoFile

log = logging.getLogger(__name__)
Entry = tuple[int, Callable[[], Array]]  # a frame's number, and how to get it as grey with objects white
SAMPLING_STEP = 64


class Series(ABC):
    def __init__(self, name: object, files: list[Path], is_truth: bool) -> None:
        self.name, self.files, self._is_truth = str(name), files, is_truth
        self.damage: list[str] = []
        self.is_counted = False  # its names hold no frame numbers, so it can have no gaps

    @abstractmethod
    def entries(self) -> Generator[Entry]:
        """In rising order. Images are decoded only when asked for, by any thread."""

    @abstractmethod
    def _samples(self) -> Generator[Array]: ...

    @functools.cached_property
    def coding(self) -> Coding:
        with closing(self._samples()) as samples:
            coding = find_coding(samples, self._is_truth, self.name)
        if coding.notice:
            log.info("%s: %s", self.name, coding.notice)
        return coding


class Images(Series):
    def __init__(self, path: Path, files: list[Path], is_truth: bool, frames: Sequence[Path]) -> None:
        super().__init__(path, files, is_truth)
        numbers = listing.numbers_among(files, frames) or listing.named_numbers(files)
        self.is_counted = numbers is None
        self._numbered = sorted(zip(numbers or itertools.count(1), files, strict=False))

    def entries(self) -> Generator[Entry]:
        for number, file in self._numbered:
            yield number, functools.partial(_load, file, self.coding)

    def _samples(self) -> Generator[Array]:
        for phase in range(SAMPLING_STEP):
            yield from map(_decode, self.files[::-1][phase::SAMPLING_STEP])


def _load(file: Path, coding: Coding) -> Array:
    return coding.whitened(_decode(file), str(file))


def _decode(file: Path) -> Array:
    is_jpeg = file.suffix.lower() in (".jpg", ".jpeg")  # it has no alpha, but may have a rotation
    picture = pictures.decode(file, cv2.IMREAD_ANYCOLOR if is_jpeg else cv2.IMREAD_UNCHANGED)
    return _as_bytes(picture)


def _as_bytes(picture: Array) -> Array:
    picture = without_alpha(picture * np.uint8(255) if picture.dtype == bool else picture)
    if picture.dtype == np.uint8:
        return picture
    scale = 255 if picture.dtype.kind == "f" and picture.max() <= 1 else 1 / 257 if picture.max() > 255 else 1
    return np.rint(picture * scale).astype(np.uint8)


class Video(Series):
    def __init__(self, path: Path, is_truth: bool, first_frame: int | None) -> None:
        super().__init__(path, [path], is_truth)
        self._numbering, self._first = read_numbering(path), first_frame

    def entries(self) -> Generator[Entry]:
        tagged = self._numbering if self._first is None else None
        numbers: Iterator[int] = iter(tagged or itertools.count(1 if self._first is None else self._first))
        coding = self.coding
        for number, picture in zip(numbers, self._samples(), strict=False):
            yield number, functools.partial(coding.whitened, picture, f"{self.name}, frame {number}")

    def _samples(self) -> Generator[Array]:
        rows, columns = self._numbering.shape if self._numbering else (None, None)  # MP4 is padded
        source = MaskVideoFile(self.files[0], FrameRange(), None)
        self.damage = source.damage
        with closing(iter(source)) as frames:
            for frame in frames:
                yield without_alpha(frame.image[:rows, :columns])


class Arrays(Series):
    """One picture, an iterable of them with None for a gap, or a mapping from frame numbers."""

    def __init__(self, given: Any, is_truth: bool, first_frame: int | None) -> None:
        super().__init__("the ground truth" if is_truth else "the masks", [], is_truth)
        if is_one_picture(given):
            given = [given]
        if not isinstance(given, Iterable):
            raise ParameterError(f"{self.name} must be a path or arrays, not {type(given).__name__}")
        self.is_counted = not isinstance(given, Mapping)
        first = 1 if first_frame is None else first_frame
        numbered = (
            ((key, given[key]) for key in sorted(given))
            if isinstance(given, Mapping)
            else enumerate(given, first)
        )
        self._rest = (pair for pair in numbered if self._is_picture(*pair))
        self._sampled: deque[tuple[int, Any]] = deque()  # a generator can be read only once

    def _is_picture(self, number: int, item: Any) -> bool:
        self.is_counted &= item is not None
        return item is not None

    def _picture(self, item: Any) -> Array:
        picture = np.asarray(getattr(item, "image", item))
        if (
            picture.ndim < 2
            or picture.shape[2:] not in ((), (1,), (3,), (4,))
            or picture.dtype.kind not in "buif"
        ):
            found = f"{picture.dtype} of shape {picture.shape}"
            raise ParameterError(f"{self.name} must be arrays of shape (rows, columns), not {found}")
        return _as_bytes(np.array(picture[..., 0] if picture.shape[2:] == (1,) else picture, order="C"))

    def _samples(self) -> Generator[Array]:
        for number, item in self._rest:
            self._sampled.append((number, picture := self._picture(item)))
            yield picture

    def entries(self) -> Generator[Entry]:
        coding = self.coding
        sampled = (self._sampled.popleft() for _ in range(len(self._sampled)))
        for number, picture in itertools.chain(sampled, ((n, self._picture(item)) for n, item in self._rest)):
            yield number, functools.partial(coding.whitened, picture, f"{self.name}, frame {number}")


def open_masks(given: Any, first_frame: int | None = None, frames: Sequence[Path] = ()) -> Series:
    """From a path or from arrays. Images that are named after `frames` take their numbers."""
    return _open(given, False, first_frame, frames)


def open_truth(given: Any, frames: Sequence[Path] = ()) -> Series:
    return _open(given, True, None, frames)


def _open(path: Any, is_truth: bool, first_frame: int | None, frames: Sequence[Path]) -> Series:
    if not isinstance(path, Path):
        return Arrays(path, is_truth, first_frame)
    if not path.exists():
        raise BgsegError(f"{path}: no such file or folder")
    if not path.is_dir() and path.suffix.lower() not in listing.IMAGE_SUFFIXES:
        return Video(path, is_truth, first_frame)
    if first_frame is not None:
        raise ParameterError(
            f"{path}: images are numbered by their names; {option('first_frame')} is for videos"
        )
    files = listing.files_in(path, listing.IMAGE_SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise BgsegError(f"{path}: holds no images")
    preferred = [file for file in files if (listing.is_truth(file) if is_truth else file.name[:3] == "bin")]
    return Images(path, listing.dominant_series(preferred or files), is_truth, frames)
