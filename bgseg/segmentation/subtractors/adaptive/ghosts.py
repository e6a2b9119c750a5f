"""Ghosts: where the model holds an object that has left. Only the background has their outlines."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Mask
from bgseg.kernels import components
from bgseg.kernels.components import LABEL, ROW, START, STOP
from bgseg.kernels.jit import kernel
from bgseg.segmentation.subtractors.adaptive.view import FIXED_POINT_SCALE, MARGIN, Y, above

STILL_MS = 250  # how long a region must stand before it is judged
# Sums over a region's outline. An edge is lost if only the background has it, and new if only the frame does.
OUTLINE = np.dtype([(name, np.float32) for name in ("length", "lost", "new")])
LEAST_LOST, STRONGEST = 8, 60  # grey levels; one sharp edge must not outvote the rest
LEAST_OUTLINE = 2.5  # times the root of the area, which is about two thirds of a disc's outline
ACROSS = 2  # contrast is taken between pixels this far to each side
SMALL = np.ones((3, 3), np.uint8)


@kernel
def _sum_outlines(
    runs: Array, regions: Mask, avoid: Mask, frame: Array, background: Array, sums: Array
) -> None:
    """Stretches of outline that face the frame's border, or a pixel of `avoid`, are left out."""
    rows, columns = regions.shape
    for run in runs:
        y, region = run[ROW], sums[run[LABEL]]
        for x in range(max(run[START], ACROSS + 1), min(run[STOP], columns - ACROSS - 1)):
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                is_inner = ACROSS < y < rows - ACROSS - 1
                if is_inner and not regions[y + dy, x + dx] and not avoid[y + 3 * dy, x + 3 * dx]:
                    row, column, down, right, surplus = MARGIN + y, MARGIN + x, ACROSS * dy, ACROSS * dx, 0.0
                    for channel in range(3):
                        outer, inner = (
                            (channel, row + down, column + right),
                            (channel, row - down, column - right),
                        )
                        learnt = abs(background[outer] - background[inner]) / FIXED_POINT_SCALE
                        surplus += (1 if channel == Y else 2) * (learnt - abs(frame[outer] - frame[inner]))
                    region["length"] += 1
                    region["lost"] += min(max(surplus, 0), STRONGEST)
                    region["new"] += min(max(-surplus, 0), STRONGEST)


def find(differing: Mask, still: Array, frame: Array, background: Array, ratio: float) -> Mask:
    """The still parts of `differing` whose lost edges outweigh the new ones by `ratio`."""
    standing: Mask = differing & above(still, STILL_MS - 1)
    standing = cv2.morphologyEx(cv2.morphologyEx(standing, cv2.MORPH_CLOSE, SMALL), cv2.MORPH_OPEN, SMALL)
    runs, areas, _ = components.find(standing)
    edges, ghosts = np.zeros(len(areas), OUTLINE), np.zeros_like(standing)
    _sum_outlines(runs, standing, differing, frame, background, edges)
    has_left = (edges["lost"] > ratio * edges["new"]) & (edges["lost"] > LEAST_LOST * edges["length"])
    has_left &= edges["length"] > np.maximum(LEAST_OUTLINE * np.sqrt(areas), 8)
    components.paint(ghosts, runs, has_left, 255)
    return cv2.dilate(ghosts, SMALL, iterations=2) if has_left.any() else ghosts
