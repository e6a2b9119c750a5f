"""The colours that tell an object from its surroundings. Unlike a filter, they outlast a change of shape.

As in Staple: Bertinetto, Valmadre, Golodetz, Miksik and Torr, CVPR 2016.
"""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image

LEVELS = 16  # of each of blue, green and red
RATE = 0.04
MARGIN = 0.2  # of the box's shorter side: its rim, which is often background
RARE = 1e-3  # a colour with a smaller share than this says little


def bins_of(patch: Image) -> Array:
    levels = (patch // (256 // LEVELS)).astype(np.int32)
    return (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2]


def _histogram(bins: Array, centre: Array, size: Array) -> Array:
    corner = np.rint(centre - size / 2)
    corners = np.maximum([corner, corner + np.maximum(np.rint(size), 1)], 0)
    (left, top), (right, bottom) = corners.astype(int).tolist()
    return np.bincount(bins[top:bottom, left:right].ravel(), minlength=LEVELS**3)


class ColourModel:
    """Starts from a square of bins with an even side, whose middle holds an object of `size` pixels."""

    def __init__(self, bins: Array, size: Array) -> None:
        self._size = np.maximum(np.rint(size).astype(int), 1)
        self._shares = np.zeros((2, LEVELS**3), np.float32)  # in the object, and around it
        self.learn(bins, np.zeros(2), 1)

    def respond(self, bins: Array) -> Array:
        """The mean likelihood, from 0 to 1, in a box at each shift. No shift is at half the side."""
        inside, around = self._shares
        means = cv2.blur((inside / (inside + around + RARE)).take(bins), (self._size | 1).tolist())
        return cv2.blur(means, (2, 2))  # the middle of an even side lies between pixels

    def learn(self, bins: Array, offset: Array, rate: float = RATE) -> None:
        """The object lies `offset` pixels from the middle."""
        centre, size = len(bins) / 2 + offset, self._size
        inside = _histogram(bins, centre, size - MARGIN * size.min())
        around = _histogram(bins, centre, size + size.mean()) - _histogram(bins, centre, size)
        for shares, counts in zip(self._shares, (inside, around), strict=True):
            shares += rate * (counts / max(counts.sum(), 1) - shares)
