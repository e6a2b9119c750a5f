"""The blobs of a mask."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Mask
from bgseg.detection.boxes import Blob
from bgseg.kernels import components
from bgseg.kernels.components import LABEL, ROW, START, STOP
from bgseg.kernels.jit import kernel

MOST_BLOBS = 200
LEAST_AREA = 4  # pixels
NOTCH = 0.7  # the low column between two shapes, against the peaks beside it
NARROW, WIDE, TALL, THIN = 0.4, 1.5, 0.45, 0.13
UPRIGHT = 1.3  # each shape's height over its width


@kernel
def _moments(runs: Array, sums: Array) -> None:
    for run in runs:
        length = run[STOP] - run[START]
        sums[run[LABEL], 0] += length * (run[START] + run[STOP]) / 2
        sums[run[LABEL], 1] += length * (run[ROW] + 0.5)


def blobs_of(mask: Mask) -> list[Blob]:
    """The largest first."""
    runs, areas, boxes = components.find(mask)
    _moments(runs, sums := np.zeros((len(areas), 2)))
    order = (-areas).argsort(kind="stable")[: min(MOST_BLOBS, np.count_nonzero(areas >= LEAST_AREA))]
    found = np.column_stack([boxes[order], areas[order], sums[order] / areas[order, None]]).tolist()
    return [part for values in found for part in _parted(mask, Blob._make(values))]


def _parted(mask: Mask, blob: Blob) -> list[Blob]:
    """Two upright shapes side by side, such as people who walk together, have a low column between them."""
    left, top, right, bottom = map(int, blob[:4])
    width, height = right - left, bottom - top
    if not NARROW * height < width < WIDE * height or height < 16:
        return [blob]
    window = mask[top:bottom, left:right]
    columns = cv2.reduce(window, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
    peaks = np.minimum(np.maximum.accumulate(columns), np.maximum.accumulate(columns[::-1])[::-1])
    cut = int((peaks - columns).argmax())
    is_notch = columns[cut] <= NOTCH * peaks[cut] and peaks[cut] >= TALL * 255 * height
    if not is_notch or min(cut, width - cut) < THIN * height:
        return [blob]
    parts = [_blob_in(window[:, :cut], left, top), _blob_in(window[:, cut:], left + cut, top)]
    parts = [piece for part in parts for piece in _parted(mask, part)]
    return parts if all(part.size[1] > UPRIGHT * part.size[0] for part in parts) else [blob]


def _blob_in(window: Mask, left: int, top: int) -> Blob:
    (x, y, width, height), moments = cv2.boundingRect(window), cv2.moments(window, True)
    cx, cy = (moments[name] / moments["m00"] + 0.5 for name in ("m10", "m01"))
    return Blob(left + x, top + y, left + x + width, top + y + height, moments["m00"], left + cx, top + cy)
