"""What the grey values of a mask or a ground-truth frame mean."""

import itertools
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

import cv2
import numpy as np

from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.evaluation.metrics import Labels

SHADOW = 127  # OpenCV's subtractors mark shadows with this
HARD_SHADOW, OUTSIDE, UNKNOWN = 50, 85, 170  # CDnet's labels
VOID, VOID_COLOUR = 255, (192, 224, 224)  # among object numbers, and in the palette of PASCAL VOC
DIM, BRIGHT = 32, 192
NEAR = 8  # how far lossy compression moves a flat area
ENOUGH_EVIDENCE = 24  # pictures that hold something


class Marks(Enum):
    """How objects are marked."""

    WHITE = "255"
    BLURRED_WHITE = "near 255"
    GREY = "one grey, such as 127"
    NUMBERS = "small numbers or colours"
    NUMBERS_AND_VOID = "small numbers, with 255 where nothing is scored"


class Coding(NamedTuple):
    """One reading for a whole series, since a 1 is an object in one series and noise in another."""

    marks: Marks = Marks.WHITE
    threshold: int = 0

    @property
    def notice(self) -> str | None:
        void = ", and 255 as not scored" if self.marks is Marks.NUMBERS_AND_VOID else ""
        reading = f"objects are not white, so values above {self.threshold} are read as foreground{void}"
        return None if self.marks is Marks.WHITE else reading

    def whitened(self, picture: Array, name: str) -> Array:
        """As grey with objects white, and CDnet's labels."""
        if self.marks is Marks.WHITE:
            grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
            if _has_object_numbers(grey):
                raise _two_scales(name)
            return grey
        if picture.ndim == 3 and _is_coloured(picture):
            picture = np.where((picture == VOID_COLOUR).all(2), VOID, picture.any(2)).astype(np.uint8)
        else:
            picture = picture if picture.ndim == 2 else picture.max(axis=2)
            if self.marks is not Marks.NUMBERS_AND_VOID and picture.max() >= BRIGHT:
                raise _two_scales(name)
        return np.where(picture == VOID, UNKNOWN, 255 * (picture > self.threshold)).astype(np.uint8)


def _two_scales(name: str) -> BgsegError:
    return BgsegError(f"{name}: both 255 and small numbers such as 1 could mark the objects; use one scale")


def find_coding(pictures: Iterable[Array], is_truth: bool, name: str) -> Coding:
    """A series is grey only if none of its pictures is white, since 127 is otherwise a shadow."""
    seen: Counter[Marks] = Counter()
    level = 0
    for picture in pictures:
        if (marks := _marks_of(picture, is_truth)) is Marks.BLURRED_WHITE:
            return Coding()
        if marks is Marks.GREY:
            level = max(level, DIM + int(_histogram(picture)[DIM:].argmax()))
        if marks:
            seen[marks] += 1
        if seen.total() - seen[Marks.GREY] >= ENOUGH_EVIDENCE:
            break
    if seen[Marks.NUMBERS_AND_VOID]:
        if not is_truth:
            raise _two_scales(name)
        return Coding(Marks.NUMBERS_AND_VOID)
    if seen[Marks.WHITE] or not seen:
        return Coding()
    return Coding(Marks.GREY, level // 2) if seen[Marks.GREY] else Coding(Marks.NUMBERS)


def _marks_of(picture: Array, is_truth: bool) -> Marks | None:
    """None if the picture does not tell."""
    if picture.ndim == 3:
        if _is_coloured(picture):
            is_palette = len(np.unique(picture[..., 1])) <= 64  # and no photograph
            return Marks.NUMBERS if is_palette else Marks.BLURRED_WHITE
        picture = np.ascontiguousarray(picture[..., 1])
    values = set(np.flatnonzero(_histogram(picture)).tolist()) - {0}
    if not values or (is_truth and values <= {HARD_SHADOW, OUTSIDE, UNKNOWN}):
        return None
    if max(values) >= BRIGHT:
        if _has_object_numbers(picture):
            return Marks.NUMBERS_AND_VOID
        return Marks.WHITE if len(values) <= 2 * NEAR else Marks.BLURRED_WHITE
    if values <= {HARD_SHADOW, OUTSIDE, SHADOW, UNKNOWN}:
        return Marks.GREY
    if len(values) <= 2 * NEAR and (min(values) >= DIM or max(values) < 2 * DIM or _are_levels(values)):
        return Marks.NUMBERS
    if _within(picture, 2 * DIM, BRIGHT) > picture.size / 2 and len(values) > 4 * NEAR:
        return Marks.BLURRED_WHITE  # a photograph, which is refused when it is read
    return Marks.GREY if max(values) >= 2 * DIM else None  # compressed, or only its noise


def _histogram(picture: Array) -> Array:
    grey = picture if picture.ndim == 2 else picture[..., 1]
    return cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()


def _is_coloured(picture: Array) -> bool:
    return any(cv2.absdiff(a, b).max() > 64 for a, b in itertools.combinations(cv2.split(picture), 2))


def _are_levels(values: set[int]) -> bool:
    """Whether no two values are neighbours, as those of compression's noise are."""
    return not any(value + 1 in values for value in values if value >= DIM)


def _has_object_numbers(grey: Array) -> bool:
    """Whether small numbers form solid areas in a picture that is free of compression's noise."""
    small = cv2.inRange(grey, np.array(1), np.array(DIM - 1))
    if not (count := cv2.countNonZero(small)) or _within(grey, DIM, VOID - 1):
        return False
    return cv2.countNonZero(cv2.erode(small, np.ones((3, 3), np.uint8))) > count / 4


def _within(picture: Array, low: int, high: int) -> int:
    return cv2.countNonZero(cv2.inRange(picture, np.array(low), np.array(high)))


def _has_plateau(picture: Array, levels: tuple[int, ...], name: str) -> bool:
    """Whether the middle greys gather at these levels, unlike those of blurred edges."""
    middle = _within(picture, 64, BRIGHT - 1)
    if not middle:
        return False
    if sum(_within(picture, level - NEAR, level + NEAR) for level in levels) > 0.3 * len(levels) * middle:
        return True
    if middle > picture.size / 2:
        raise BgsegError(f"{name}: is mostly shades of grey, so it is no mask; threshold it first")
    return False


def foreground_of(mask: Array, name: str) -> Array:
    """Shadows are background, also after lossy compression."""
    return mask >= BRIGHT if _has_plateau(mask, (SHADOW,), name) else mask > SHADOW


def labels_of(truth: Array, name: str) -> Labels:
    foreground, background = truth == 255, (truth == 0) | (truth == HARD_SHADOW)
    if (foreground | background | (truth == OUTSIDE) | (truth == UNKNOWN)).all():
        return Labels(foreground, background)
    if _has_plateau(truth, (OUTSIDE, UNKNOWN), name):  # CDnet's labels, compressed: take the nearest
        return Labels(truth > (UNKNOWN + 255) // 2, truth < (HARD_SHADOW + OUTSIDE) // 2)
    return Labels(truth > SHADOW, truth <= SHADOW)


def without_alpha(picture: Array) -> Array:
    """Of a picture with transparency, whichever holds the mask: its colours or its opacity."""
    if picture.shape[2:] != (4,):
        return picture
    colours, alpha = np.ascontiguousarray(picture[..., :3]), np.ascontiguousarray(picture[..., 3])
    if alpha.min() == alpha.max():  # some tools leave the fourth channel of a plain mask at 0
        return colours if alpha.any() or _is_drawn(colours.reshape(-1, 3)) else alpha
    return colours * (alpha > 0)[..., None] if _is_drawn(colours[alpha > 0]) else alpha


def _is_drawn(pixels: Array) -> bool:
    """Whether these are flat objects on black."""
    return len(np.unique(pixels)) <= NEAR and bool((pixels == 0).all(1).any() and pixels.any())
