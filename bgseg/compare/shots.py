"""One frame under all the settings, kept small until it is known to be worth showing."""

import functools
import zlib
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from bgseg.core.arrays import Array, Mask
from bgseg.core.frames import Frame
from bgseg.evaluation.metrics import Labels
from bgseg.media.pictures import palette_png
from bgseg.sinks.pages import data_url, file_url

PICTURE_SIDE = 480
# BGR of background, false alarm, miss, hit and not scored. Orange and blue suit colour-blind readers.
VERDICTS = np.array([(0, 0, 0), (0, 159, 230), (233, 150, 50), (255, 255, 255), (70, 70, 70)], np.uint8)
HIT, NOT_SCORED = 3, 4


def _size(picture: Array) -> list[int]:
    factor = min(PICTURE_SIDE / max(picture.shape), 1)
    return [max(round(side * factor), 1) for side in picture.shape[1::-1]]


def _small(plane: Array) -> Array:
    return cv2.resize(plane, _size(plane), interpolation=cv2.INTER_NEAREST)


def _thumbnail(image: Array) -> Array:
    """OpenCV takes means quickly only when it halves, so it halves as often as it can."""
    width, height = _size(image)
    while image.shape[1] >= 2 * width and len(image) >= 2 * height:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height))


class Shot:
    def __init__(self, frame: Frame, masks: Sequence[Mask], labels: Labels | None) -> None:
        self._image = data_url(_thumbnail(frame.image), False)
        codes = np.array([_small(mask) & 1 for mask in masks])
        if labels:
            inside, outside = (
                _small(plane.view(np.uint8)) for plane in (labels.foreground, labels.background)
            )
            codes = np.where(inside | outside, codes + 2 * inside, np.uint8(NOT_SCORED))
        else:
            codes *= HIT
        self._shape, self._codes = codes.shape, zlib.compress(codes.tobytes(), 1)

    @functools.cached_property
    def pictures(self) -> list[str]:
        """The frame, and then each setting's verdicts."""
        codes: Any = np.frombuffer(zlib.decompress(self._codes), np.uint8).reshape(self._shape)
        return [self._image, *(file_url(palette_png(plane, VERDICTS), "png") for plane in codes)]

    @property
    def size(self) -> int:
        return sum(map(len, self.pictures))
