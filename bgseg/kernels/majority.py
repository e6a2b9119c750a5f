"""The majority in a square around each pixel of a mask, which is its median."""

import numpy as np

from bgseg.core.arrays import Array, Mask, read_only
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import store, sum_of_run

STEP = 128  # columns that are summed at once


@kernel
def _vote(mask: Mask, side: int, columns: Array, votes: Array, out: Mask) -> None:
    (rows, width), reach = mask.shape, side // 2
    own, half = columns[reach : reach + width], votes.dtype.type(side * side // 2)
    for y in range(-side, rows):
        entering, leaving = mask[min(max(y + reach, 0), rows - 1)], mask[max(y - reach - 1, 0)]
        is_full = np.uint8(y >= 0)
        for x in range(width):
            own[x] += (entering[x] & 1) - (leaving[x] & is_full)
        if y >= 0:
            columns[:reach], columns[reach + width :] = own[0], own[-1]
            for x in range(0, width, STEP):
                store(sum_of_run(columns, x, STEP, side, 1), votes, x)
            row = out[y]
            for x in range(width):
                row[x] = 255 if votes[x] > half else 0


def majority(mask: Mask, side: int) -> Mask:
    """For an odd side up to 255. The border's pixels stand for those beyond it."""
    columns, votes = np.zeros((2, mask.shape[1] + STEP + side), np.min_scalar_type(side * side))
    _vote(read_only(np.ascontiguousarray(mask)), side, columns, votes, out := np.empty(mask.shape, np.uint8))
    return out
