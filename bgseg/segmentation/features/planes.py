"""A frame as separate planes with a mirrored border, from which kernels load lanes."""

import numpy as np

from bgseg.core.arrays import Array, Image, Shape, read_only
from bgseg.kernels import parallel
from bgseg.kernels.jit import jit_internal, kernel
from bgseg.kernels.simd import LANES, chunks
from bgseg.segmentation.features.channels import CHANNELS, luma, mirror, mirror_ends

BLUE, GREEN, RED, LUMA = range(len(CHANNELS))


@jit_internal
def _split(row: Array, blue: Array, green: Array, red: Array, grey: Array) -> None:
    for x in range(len(row) // 3):
        b, g, r = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        blue[x], green[x], red[x], grey[x] = b, g, r, luma(b, g, r)


@kernel
def _fill(image: Array, margin: int, planes: Array, start: int, stop: int) -> None:
    for y in range(start, stop):
        pixels = image[mirror(y - margin, len(image))]
        rows = planes[BLUE, y], planes[GREEN, y], planes[RED, y], planes[LUMA, y]
        _split(
            pixels.reshape(pixels.size),
            rows[0][margin:],
            rows[1][margin:],
            rows[2][margin:],
            rows[3][margin:],
        )
        for row in rows:
            mirror_ends(row, len(pixels), margin)


class Planes:
    """Pixel (y, x) of a channel is `array[channel, margin + y, margin + x]`."""

    def __init__(self, shape: Shape, margin: int, threads: int) -> None:
        rows, pitch = shape[0] + 2 * margin, chunks(shape[1]) * LANES + 2 * margin
        self.margin, self.pitch = margin, pitch
        self.array = np.zeros((len(CHANNELS), rows, pitch), np.uint8)
        self._bands = parallel.split((rows, pitch), threads)

    def fill(self, image: Image) -> Array:
        parallel.parallel_for(_fill, self._bands, read_only(image), self.margin, self.array)
        return self.array
