"""Holes in a mask. The network is sure of a real gap, but unsure where an object matches the background."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Mask
from bgseg.kernels import components
from bgseg.kernels.components import LABEL, ROW, START, STOP
from bgseg.kernels.jit import kernel

UNSURE = 30  # the hole's mean in the soft mask


@kernel
def _fill_unsure(
    soft: Mask, runs: Array, areas: Array, boxes: Array, sums: Array, window: tuple[int, ...]
) -> None:
    """The runs are those of the background in the window. A part that reaches its border is no hole."""
    left, top, width, height = window
    for run in runs:
        box = boxes[run[LABEL]]
        if box[0] > 0 and box[1] > 0 and box[2] < width and box[3] < height:
            for x in range(left + run[START], left + run[STOP]):
                sums[run[LABEL]] += soft[top + run[ROW], x]
    for run in runs:
        if sums[run[LABEL]] > UNSURE * areas[run[LABEL]]:
            for x in range(left + run[START], left + run[STOP]):
                soft[top + run[ROW], x] = 128 + soft[top + run[ROW], x] // 2


def fill(soft: Mask) -> None:
    left, top, width, height = cv2.boundingRect(soft)
    if min(width, height) > 2:
        window = cv2.threshold(
            soft[top : top + height, left : left + width], 127, 255, cv2.THRESH_BINARY_INV
        )[1]
        runs, areas, boxes = components.find(window)
        _fill_unsure(soft, runs, areas, boxes, np.zeros(len(areas), np.int64), (left, top, width, height))
