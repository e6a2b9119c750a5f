"""Fuzzy colour histograms: each colour's membership of a few clusters, averaged over a window."""

import functools

import cv2
import numpy as np

from bgseg.core.arrays import Array
from bgseg.kernels.jit import jit_internal
from bgseg.kernels.simd import LANES, load, store
from bgseg.segmentation.features.channels import mirror

STEPS = 16  # fine colours along each of blue, green and red
WHOLE = 4096  # memberships are whole numbers out of this, so that sliding sums are exact
ROUNDS = 30


def fine_colours() -> Array:
    """The BGR colour in the middle of each fine bin."""
    return (np.indices((STEPS,) * 3).reshape(3, -1).T + 0.5) * (256 / STEPS)


@functools.cache
def memberships(clusters: int, exponent: float) -> Array:
    """Fuzzy c-means in CIELab. Returns (fine colour, LANES), with columns past `clusters` empty."""
    lab = cv2.cvtColor((fine_colours()[None] / 255).astype(np.float32), cv2.COLOR_BGR2Lab)[0].astype(float)
    centres = lab[np.random.RandomState(0).choice(len(lab), clusters, replace=False)]
    for _ in range(ROUNDS):
        squares = np.maximum((lab**2).sum(1) - 2 * centres @ lab.T + (centres**2).sum(1)[:, None], 1e-9)
        closeness = (squares.min(0) / squares) ** (1 / (exponent - 1))
        shares = closeness / closeness.sum(0)
        pulls = shares**exponent
        centres = pulls @ lab / pulls.sum(1)[:, None]
    table = np.zeros((len(lab), LANES), np.float32)
    table[:, :clusters] = np.rint(shares.T * WHOLE).clip(1)  # with a 0, a model would decay into denormals
    return table


@jit_internal
def slide_down(image: Array, y: int, table: Array, bins: Array, columns: Array) -> None:
    """Move the window so that row y is its last.

    `bins` is a ring of the window's rows of fine colours, and `columns` their memberships summed down it.
    Both reach half a window past each side of the frame.
    """
    row, ring = image[mirror(y, len(image))], bins[y % len(bins)]
    width, reach = len(row) // 3, len(bins) // 2
    for x in range(len(ring)):
        at = 3 * mirror(x - reach, width)
        entering = (row[at] >> 4) * STEPS * STEPS + (row[at + 1] >> 4) * STEPS + (row[at + 2] >> 4)
        change = load(table, entering * LANES) - load(table, ring[x] * LANES)
        store(load(columns, x * LANES) + change, columns, x * LANES)
        ring[x] = entering
