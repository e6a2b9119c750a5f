"""A part of a frame, at the size that a filter works on."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image

COARSE_STEP = 1.5  # frame pixels between samples, above which one sample for each pixel would alias


def halved(patch: Image) -> Image:
    return cv2.resize(patch, None, None, 0.5, 0.5, cv2.INTER_AREA)


def cut(image: Image, centre: Array, extent: Array, size: Array) -> Image:
    """`extent` pixels around `centre`, resampled to `size`; all are (across, down). The border repeats.

    The cost depends on `size` alone, so a large frame or object takes no longer.
    """
    is_coarse = (extent / size).max() > COARSE_STEP
    samples = 2 * size if is_coarse else size
    step = extent / samples
    placing = np.column_stack([np.diag(step), centre - (extent - step + 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(image, placing, samples.tolist(), None, flags, cv2.BORDER_REPLICATE)
    return halved(patch) if is_coarse else patch
