"""The grey levels by which a frame may differ from the background only because the camera moved."""

import cv2
import numpy as np

from bgseg.core.arrays import Array

LEAST_SMEAR = 2.5  # pixels a frame
EXPOSURES = 0.5, 1  # shares of the time between two frames
BETTER, OBJECT = 0.85, 20  # how much better a smeared background must fit, in errors up to this many levels


def at_edges(background: Array, slack: float) -> Array:
    """For an error of `slack` pixels."""
    gradients = (cv2.Sobel(background, cv2.CV_16S, x, 1 - x, ksize=1) for x in (1, 0))
    across, down = (cv2.convertScaleAbs(part, alpha=slack / 2) for part in gradients)  # they span two pixels
    return cv2.add(across, down)


def from_smear(background: Array, seen: Array, move: Array) -> Array | None:
    """None if the frame is sharp, though it came by a `move` of (x, y) pixels."""
    if np.abs(move).max() < LEAST_SMEAR:
        return None

    def error(picture: Array) -> float:
        return float(np.minimum(cv2.absdiff(picture, seen)[::3], OBJECT).mean())

    sizes = (np.rint(share * np.abs(move).clip(max=60) / 2).astype(int) * 2 + 1 for share in EXPOSURES)
    smeared = min((cv2.blur(background, size.tolist()) for size in sizes), key=error)
    if error(smeared) > BETTER * error(background):
        return None
    return cv2.dilate(cv2.absdiff(smeared, background), np.ones((3, 3), np.uint8))
