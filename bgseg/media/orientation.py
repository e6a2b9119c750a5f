"""The Orientation tag of TIFF and EXIF."""

import numpy as np

from bgseg.core.arrays import Array

ORIENTATION_TAG = 274


def apply_orientation(image: Array, orientation: object) -> Array:
    """Return `image` upright and contiguous. An `orientation` outside 2 to 8 has no effect."""
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    row_step = -1 if orientation in (3, 4, 7, 8) else 1
    column_step = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(image[::row_step, ::column_step])
