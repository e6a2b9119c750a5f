"""Histograms of oriented gradients, normalised as by Felzenszwalb, Girshick, McAllester and Ramanan."""

import math

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Lanes
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES, broadcast, load, maximum, minimum, reduce_sum, store

CELL = 4  # pixels on a side
DIRECTIONS = LANES  # around the whole circle, one in each lane
ORIENTATIONS = DIRECTIONS // 2  # a direction and its opposite are one orientation
CHANNELS = DIRECTIONS + ORIENTATIONS
CLIP = 0.2  # of a normalised bin, so that no single strong edge rules
NOISE = 1e3  # the energy of a block that holds only noise, which normalising must not blow up

_ANGLES = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
_COMPASS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_NEXT_BIN = np.float32(math.cos(_ANGLES[1]))


@jit_inline
def _votes(across: Array, down: Array, x: int, compass: Array) -> Lanes:
    """The gradient of a pixel's steepest colour, shared between the two nearest directions."""
    dx = dy = steepest = np.float32(0)
    for colour in range(3):
        a, b = across[x, colour], down[x, colour]
        if a * a + b * b > steepest:
            dx, dy, steepest = a, b, a * a + b * b
    along = dx * load(compass[0]) + dy * load(compass[1])
    return maximum(along - _NEXT_BIN * np.sqrt(steepest), 0) * (1 / (1 - _NEXT_BIN))


@kernel
def _pool(across: Array, down: Array, compass: Array, cells: Array) -> None:
    """Share each pixel's votes among the four nearest cells. `cells` has a margin of one cell."""
    rows, columns = across.shape[:2]
    for y in range(rows):
        row, lower = (y + CELL // 2) // CELL, ((y + CELL // 2) % CELL + 0.5) / CELL
        carried = broadcast(0)
        for column in range(cells.shape[1]):
            votes, carried = carried, broadcast(0)
            for step in range(CELL):
                x = column * CELL - CELL // 2 + step
                if 0 <= x < columns:
                    own, right = _votes(across[y], down[y], x, compass), (step + 0.5) / CELL
                    votes += (1 - right) * own
                    carried += right * own
            above, below = cells[row, column], cells[row + 1, column]
            store(load(above) + (1 - lower) * votes, above)
            store(load(below) + lower * votes, below)


@kernel
def _fold(cells: Array, folded: Array, energies: Array) -> None:
    """Add opposite directions. The upper lanes of `folded` stay 0."""
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            for k in range(ORIENTATIONS):
                folded[row, column, k] = cells[row, column, k] + cells[row, column, k + ORIENTATIONS]
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            bins = load(folded[row, column])
            energies[row, column] = reduce_sum(bins * bins)


@kernel
def _normalise(cells: Array, gains: Array, out: Array, channel: int) -> None:
    """Scale each cell by each of the four blocks that hold it, clip, and add."""
    for row in range(len(out)):
        for column in range(out.shape[1]):
            bins, added = load(cells[row + 1, column + 1]), broadcast(0)
            for y in range(2):
                for x in range(2):
                    added += minimum(bins * gains[row + y, column + x], CLIP)
            store(added, out[row, column], channel)


def hog(patch: Image) -> Array:
    """(rows, columns, 2 * LANES) of a patch of whole cells. The channels past CHANNELS are 0."""
    rows, columns = patch.shape[0] // CELL, patch.shape[1] // CELL
    cells, folded = np.zeros((2, rows + 2, columns + 2, LANES), np.float32)
    across, down = (cv2.Sobel(patch, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
    _pool(across, down, _COMPASS, cells)
    energies = np.empty(cells.shape[:2], np.float32)
    _fold(cells, folded, energies)
    pairs = energies[1:] + energies[:-1]
    gains = 1 / np.sqrt(pairs[:, 1:] + pairs[:, :-1] + np.float32(NOISE))
    out = np.empty((rows, columns, 2 * LANES), np.float32)
    _normalise(cells, gains, out, 0)
    _normalise(folded, gains, out, DIRECTIONS)
    return out
