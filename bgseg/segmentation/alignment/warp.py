"""Moving pictures between a frame and the model, by a homography and a smooth field of what it misses."""

import functools
import math

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Mask, Shape
from bgseg.core.homography import inverse, project, reach

CELL = 16  # pixels between the nodes of the mesh
STIFFNESS = 0.3  # the weight, in points, that pulls each node towards no bend at all
RIM = 4  # pixels
BENDABLE = 2.0  # pixels; a larger residual is more likely an object than a lens or a rolling shutter


@functools.lru_cache(4)
def _nodes(shape: Shape, margin: int) -> Array:
    """(row, column, xy), reaching one cell past the margin."""
    ys, xs = (np.arange(-margin - CELL, side + margin + CELL, CELL) + (CELL - 1) / 2 for side in shape)
    return np.stack(np.meshgrid(xs, ys), axis=2)


def rim(image: Image) -> Mask:
    """The outer rows and columns that are unlike the picture, such as an analogue camera's black lines."""
    mask = np.zeros(image.shape[:2], np.uint8)
    for lines, marks in ((image, mask), (image.swapaxes(0, 1), mask.T)):
        for side in (np.s_[:], np.s_[::-1]):
            *outer, inner = lines[side][: RIM + 1, ::8].sum(axis=(1, 2)).tolist()
            limit = 0.12 * inner + 3 * lines[0, ::8].size
            if unlike := [line for line, total in enumerate(outer) if abs(total - inner) > limit]:
                marks[side][: unlike[-1] + 2] = 255  # the next line is darkened too
    return mask


class Warp:
    """`homography` leads from the model to the frame, and misses `points` of the model by `residuals`."""

    def __init__(self, shape: Shape, homography: Array, points: Array, residuals: Array) -> None:
        self._shape, self.homography, self._points, self._residuals = shape, homography, points, residuals

    @functools.cached_property
    def _bend(self) -> Array:
        points, residuals = self._points, self._residuals
        weights = 1 / (1 + (residuals**2).sum(axis=1) / BENDABLE**2) ** 4
        nodes = _nodes(self._shape, 0)
        sums: Array = np.zeros((*nodes.shape[:2], 3), np.float32)
        column, row = np.clip(points // CELL + 1, 0, np.subtract(nodes.shape[1::-1], 1)).astype(int).T
        np.add.at(sums, (row, column), np.c_[residuals * weights[:, None], weights])
        sums = cv2.GaussianBlur(sums, (0, 0), 1.5) * 14  # a point then weighs 1 at its own node
        return sums[..., :2] / (sums[..., 2:] + STIFFNESS)

    def _places(self, homography: Array, bend: Array, margin: int = 0) -> Array:
        """Where each pixel comes from, as `cv2.remap` takes it."""
        more = margin // CELL
        bend = cv2.copyMakeBorder(bend, more, more, more, more, cv2.BORDER_REPLICATE)
        nodes = project(homography, _nodes(self._shape, margin)) + bend + margin
        dense = cv2.resize(nodes.clip(-1e4, 1e4).astype(np.float32), None, fx=CELL, fy=CELL)
        return dense[CELL:, CELL:][: self._shape[0] + 2 * margin, : self._shape[1] + 2 * margin]

    @functools.cached_property
    def _in_frame(self) -> Array:
        return self._places(self.homography, self._bend)

    def in_model(self, margin: int = 0) -> Array:
        """Where each pixel of the frame lies in the model, if both have this margin of whole cells."""
        return self._places(inverse(self.homography), -self._bend, margin)

    def to_model(self, picture: Array, interpolation: int = cv2.INTER_CUBIC) -> Array:
        return cv2.remap(picture, self._in_frame, None, interpolation, None, cv2.BORDER_REPLICATE)

    def to_frame(self, mask: Mask) -> Mask:
        moved, (x, y, width, height) = np.zeros(self._shape, np.uint8), cv2.boundingRect(mask)
        if width:  # most of a mask is empty
            room = math.ceil(reach(self.homography, self._shape) + 3 * BENDABLE)
            box = np.s_[max(y - room, 0) : y + height + room, max(x - room, 0) : x + width + room]
            moved[box] = cv2.remap(
                mask, self.in_model()[box], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
        return moved

    def hidden(self, blocked: Mask) -> Mask:
        """The part of the model that lies outside the frame, or behind its `blocked` pixels."""
        return cv2.remap(blocked, self._in_frame, None, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, 255)
