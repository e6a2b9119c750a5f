"""Each bit of the local binary patterns, averaged over 3x3 pixels, row by row."""

from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Real, aligned_zeros
from bgseg.kernels.jit import jit_internal
from bgseg.kernels.simd import LANES, broadcast, in_16_bits, load, select, store, sum_of_run
from bgseg.segmentation.features import lbp

NINTH = 28  # of a byte
BORDER = LANES  # around the plane: more than the widest circle, and a whole set of lanes


class Patterns(NamedTuple):
    """One thread's working memory."""

    circle: Array
    around: Array  # the rows that a circle reaches and a spare one, as float32, since each is read often
    bits: Array  # (row, point, x): three rows as a ring, from column -1 on, as 0 or NINTH


def make_patterns(points: int, radius: float, pitch: int) -> Patterns:
    return Patterns(
        lbp.circle(points, radius, pitch),
        aligned_zeros((2 * int(radius) + 4, pitch), np.float32),
        aligned_zeros((3, points, pitch), np.uint8),
    )


@jit_internal
def _note_bits(patterns: Patterns, luma: Array, y: int, margin: Real) -> None:
    circle, around, bits = patterns
    reach, pitch, ninth = len(around) // 2 - 1, luma.shape[1], in_16_bits(broadcast(NINTH))
    for at in range(0, around.size - pitch, LANES):
        store(load(luma, (BORDER + y - reach) * pitch + at), around, at)
    for point in range(len(circle)):
        taps, row = lbp.taps_of(circle[point]), bits[y % 3, point]
        for x in range(0, pitch - BORDER, LANES):
            is_set = lbp.is_brighter(around, reach * pitch + BORDER - 1 + x, taps, margin)
            store(select(is_set, ninth, 0), row, x)


@jit_internal
def describe_row(patterns: Patterns, luma: Array, y: int, resume: bool, margin: Real, out: Array) -> None:
    """Fill the last planes of `out`, shaped (chunks, planes, LANES). `resume` says that y - 1 came last."""
    for row in range(y + 1 if resume else y - 1, y + 2):
        _note_bits(patterns, luma, row, margin)
    bits, (points, pitch) = patterns.bits, patterns.bits.shape[1:]
    for point in range(points):
        for chunk in range(len(out)):
            x = point * pitch + chunk * LANES
            total = sum_of_run(bits[0], x, LANES, 3, 1) + sum_of_run(bits[1], x, LANES, 3, 1)
            at = ((chunk + 1) * out.shape[1] - points + point) * LANES
            store(total + sum_of_run(bits[2], x, LANES, 3, 1), out, at)
