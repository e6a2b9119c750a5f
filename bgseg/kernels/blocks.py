"""The means of square blocks of pixels."""

import numpy as np

from bgseg.core.arrays import Array, Image, Shape, read_only
from bgseg.kernels import parallel
from bgseg.kernels.jit import Constant, constant, kernel
from bgseg.kernels.simd import LANES, broadcast, load_uint, store, sum_of_run


@kernel
def _block_means(
    image: Array, side: int, small: Array, start: int, stop: int, columns: Array, means: Array
) -> None:
    length, last = image.shape[1], small.shape[1] - 3
    # Halves are rounded as OpenCV's INTER_AREA does: up for blocks of four pixels, and otherwise to even.
    nudge = np.float32(0.1 * (side == 2))
    for y in range(start, stop):
        scale = np.float32(1 / (side * side))
        columns[:] = 0
        for row in range(y * side, (y + 1) * side):
            source = image[min(row, len(image) - 1)]
            for x in range(length):
                columns[x] += source[x]
        for x in range(length, (last + 3) * side):
            columns[x] = columns[x - 3]
        # A block from every pixel on is quicker to average than only those that are kept.
        for x in range(0, last * side + 3, LANES):
            store(broadcast(sum_of_run(columns, x, LANES, side, 3)) * scale + nudge, means, x)
        for x in range(0, last, 3):  # four bytes are one move, and the next pixel covers the fourth
            store(load_uint(means, x * side, 4), small[y], x)
        store(load_uint(means, last * side, 3), small[y], last)


def block_means(image: Image, side: int, shape: Shape, threads: int) -> Image:
    """Return the means of blocks of up to 16x16 pixels. The last row and column pad incomplete blocks."""
    rows, columns = shape
    small = np.empty((rows, columns, 3), np.uint8)
    parts = parallel.split((rows, columns), threads)
    room = 3 * side * columns + LANES
    work = [(*band, np.empty(room, np.uint16), np.empty(room, np.uint8)) for band in parts]
    parallel.parallel_for(_block_means, work, image.reshape(len(image), -1), side, small.reshape(rows, -1))
    return small


@kernel
def _downsample_plane(plane: Array, factor: Constant, sums: Array, small: Array) -> None:
    """small[y, x] = mean(plane[two rows of block y, factor * x : factor * (x + 1)]), rounded."""
    row_count, column_count = small.shape
    for y in range(row_count):
        upper = plane[(4 * y + 1) * len(plane) // (4 * row_count)]
        lower = plane[(4 * y + 3) * len(plane) // (4 * row_count)]
        for x in range(len(sums)):
            sums[x] = np.uint16(upper[x]) + np.uint16(lower[x])
        small_row = small[y]
        for x in range(column_count):
            total = np.uint16(len(factor))
            for offset in range(len(factor)):
                total = np.uint16(total + sums[len(factor) * x + offset])
            small_row[x] = total // np.uint16(2 * len(factor))


def downsample_plane(plane: Array, factor: int, shape: Shape) -> Array:
    """Compute `core.frames.downsample` for a contiguous uint8 `plane`, with blocks of `factor` columns.

    Columns beyond `factor * shape[1]` are padding, and are ignored.
    """
    small = np.empty(shape, np.uint8)
    _downsample_plane(read_only(plane), constant(factor), np.empty(factor * shape[1], np.uint16), small)
    return small
