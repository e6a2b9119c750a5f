"""Circular local binary patterns (Ojala, Pietikäinen and Mäenpää 2002), sampled bilinearly."""

import numpy as np

from bgseg.core.arrays import Array, Lanes, Real, Record
from bgseg.kernels.jit import jit_inline
from bgseg.kernels.simd import broadcast, load

# A point on the circle: the four pixels around it, as offsets in a plane, and their weights.
POINT = np.dtype([("offset", np.intp, 4), ("weight", np.float32, 4)])
type Taps = tuple[tuple[int, ...], tuple[Real, ...]]
STEPS = 32  # with positions in these steps of a pixel, float32 sums are exact and a flat area sets no bit


def circle(points: int, radius: float, pitch: int) -> Array:
    """Point 0 lies to the right, and the others follow anticlockwise. They reach int(radius) + 1 pixels."""
    table = np.zeros(points, POINT)
    for point, angle in zip(table, 2 * np.pi * np.arange(points) / points, strict=True):
        steps = np.rint(np.array([-np.sin(angle), np.cos(angle)]) * radius * STEPS)
        (top, left), (down, right) = np.divmod(steps, STEPS)
        point["offset"] = top * pitch + left + np.array([0, 1, pitch, pitch + 1])
        point["weight"] = np.outer([STEPS - down, down], [STEPS - right, right]).ravel() / STEPS**2
    return table


@jit_inline
def taps_of(point: Record) -> Taps:
    """A copy in registers. From the table, a loop that stores anything would read it again and again."""
    at, share = point.offset, point.weight
    return (at[0], at[1], at[2], at[3]), (share[0], share[1], share[2], share[3])


@jit_inline
def is_brighter(plane: Array, index: int, taps: Taps, margin: Real) -> Lanes:
    """One bit of the pattern of the pixels from `index` on, counted through the whole plane."""
    (offsets, weights), sample = taps, broadcast(0)
    if weights[0] == 1:  # on a pixel, as half of the usual points are
        return load(plane, index + offsets[0]) > load(plane, index) + margin
    for k in range(4):
        sample += weights[k] * load(plane, index + offsets[k])
    return sample > load(plane, index) + margin
