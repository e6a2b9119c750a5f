"""The frame as planes of brightness and colour, each with a margin."""

import numpy as np
from numpy.typing import DTypeLike

from bgseg.core.arrays import Array, Lanes, Mask, Shape, aligned_zeros
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES, chunks, load, select, store
from bgseg.segmentation.features.planes import BLUE, LUMA, RED

MARGIN = 2 * LANES  # around every working plane, for neighbours, and for ground that has just left the view
Y, CR, CB = range(3)
FIXED_POINT_SCALE = 128  # what is learnt is kept in these steps of a grey level


def above(plane: Array, level: float) -> Mask:
    flags = (plane > int(level)).view(np.uint8)
    return np.negative(flags, flags)  # 1 becomes 255


class Grid:
    """The working size, and planes of that size with their margin."""

    def __init__(self, shape: Shape) -> None:
        self.shape = rows, columns = shape
        self.tiles = chunks(rows), chunks(columns)
        self.padded = rows + 2 * MARGIN, self.tiles[1] * LANES + 2 * MARGIN
        self.inside = np.s_[..., MARGIN : MARGIN + rows, MARGIN : MARGIN + columns]
        self.computed = np.s_[..., MARGIN:-MARGIN, MARGIN:-MARGIN]  # kernels run up to whole lanes
        self.filling = np.s_[..., MARGIN + columns : -MARGIN]  # the columns by which they overrun
        self.tiled = np.s_[MARGIN : MARGIN + self.tiles[0] * LANES, MARGIN:-MARGIN]  # up to whole tiles

    def plane(self, dtype: DTypeLike, *count: int) -> Array:
        return aligned_zeros((*count, *self.padded), dtype)


@jit_inline
def gradient(plane: Array, at: int) -> tuple[Lanes, Lanes]:
    pitch = plane.shape[1]
    return load(plane, at + 1) - load(plane, at - 1), load(plane, at + pitch) - load(plane, at - pitch)


@kernel
def extend(plane: Array, known: Array) -> None:
    """Repeat the border once where the margin is not `known`, so that the gradient sees no edge there."""
    for y in range(MARGIN, len(plane) - MARGIN):
        for outer, inner in ((MARGIN - 1, MARGIN), (-MARGIN, -MARGIN - 1)):
            plane[y, outer] = plane[y, outer if known[y, outer] else inner]
    for outer, inner in ((MARGIN - 1, MARGIN), (-MARGIN, -MARGIN - 1)):
        for x in range(0, plane.shape[1], LANES):
            store(
                select(load(known[outer], x) > 0, load(plane[outer], x), load(plane[inner], x)),
                plane[outer],
                x,
            )


@kernel
def describe(planes: Array, frame: Array) -> None:
    """Y, Cr and Cb."""
    pitch = planes.shape[2]
    for y in range(MARGIN, planes.shape[1] - MARGIN):
        for at in range(y * pitch + MARGIN, (y + 1) * pitch - MARGIN, LANES):
            brightness = load(planes[LUMA], at)
            store(brightness, frame[Y], at)
            store(0.713 * (load(planes[RED], at) - brightness), frame[CR], at)
            store(0.564 * (load(planes[BLUE], at) - brightness), frame[CB], at)
