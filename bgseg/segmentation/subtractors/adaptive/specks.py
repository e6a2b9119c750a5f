"""Objects too small to have a shape, which the network cannot tell from rain: only their contrast speaks."""

import numpy as np

from bgseg.core.arrays import Array, Mask
from bgseg.kernels import components
from bgseg.kernels.jit import kernel
from bgseg.segmentation.subtractors.adaptive.modes import DISTANCE_SCALE
from bgseg.segmentation.subtractors.adaptive.view import above

STRONG = 3 * DISTANCE_SCALE
LEAST_AREA, LONGEST_SIDE, CLEARANCE = 4, 4, 3  # working pixels


@kernel
def _keep_isolated(evidence: Array, boxes: Array, areas: Array, chosen: Array) -> None:
    """Not the tip of something larger, nor one glint among many."""
    for label in range(len(areas)):
        left, top, right, bottom = boxes[label, 0], boxes[label, 1], boxes[label, 2], boxes[label, 3]
        if areas[label] >= LEAST_AREA and max(right - left, bottom - top) <= LONGEST_SIDE:
            differing = 0
            for y in range(max(top - CLEARANCE, 0), min(bottom + CLEARANCE, evidence.shape[0])):
                for x in range(max(left - CLEARANCE, 0), min(right + CLEARANCE, evidence.shape[1])):
                    differing += evidence[y, x] > DISTANCE_SCALE
            chosen[label] = differing <= 2.5 * areas[label]


def add(soft: Mask, evidence: Array) -> None:
    runs, areas, boxes = components.find(above(evidence, STRONG))
    _keep_isolated(evidence, boxes, areas, chosen := np.zeros(len(areas), bool))
    components.paint(soft, runs, chosen, 255)
