"""Single channels of a BGR frame, and the mirrored border that window features use."""

import numpy as np

from bgseg.core.arrays import Array
from bgseg.kernels.jit import jit_inline, jit_internal

CHANNELS = ("blue", "green", "red", "luma")
LUMA = CHANNELS.index("luma")


@jit_inline
def luma(blue: int, green: int, red: int) -> np.uint8:
    """BT.601 luma, rounded as OpenCV's BGR2GRAY does."""
    return np.uint8(np.int32(3735 * blue + 19235 * green + 9798 * red + 16384) >> 15)


@jit_internal
def read_channel(pixels: Array, channel: int, out: Array) -> None:
    """Fill `out` with one channel of a row of B, G, R pixels, or with the only one that it has."""
    width, row = len(pixels), pixels.reshape(pixels.size)
    if pixels.shape[1] == 1:
        for x in range(width):
            out[x] = row[x]
    elif channel == LUMA:
        for x in range(width):
            out[x] = luma(row[3 * x], row[3 * x + 1], row[3 * x + 2])
    else:
        shifted = row[channel:]
        for x in range(width):
            out[x] = shifted[3 * x]


@jit_inline
def mirror(index: int, size: int) -> int:
    """Reflect an index into range(size), without repeating the edge."""
    if size == 1:
        return 0
    while not 0 <= index < size:
        index = -index if index < 0 else 2 * (size - 1) - index
    return index


@jit_internal
def read_padded_channel(image: Array, y: int, channel: int, margin: int, out: Array) -> None:
    """Like `read_channel` for row y, which may lie outside the frame, with a margin at both ends."""
    read_channel(image[mirror(y, len(image))], channel, out[margin:])
    mirror_ends(out, image.shape[1], margin)


@jit_inline
def mirror_ends(out: Array, width: int, margin: int) -> None:
    """Fill the margins of a row."""
    for i in range(1, margin + 1):
        inward = i if i < width else mirror(i, width)
        out[np.uintp(margin - i)] = out[np.uintp(margin + inward)]
        out[np.uintp(margin + width - 1 + i)] = out[np.uintp(margin + width - 1 - inward)]
