"""Labelled boxes, and their overlap. A box is x, y, w and h."""

from pathlib import Path

import numpy as np

from bgseg.core.arrays import Array


def iou(a: Array, b: Array) -> Array:
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    return shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)


def mot_truth(sequence: Path) -> Array:
    """Rows of frame, id and 0-based box, less those that MOTChallenge says to ignore."""
    rows = np.loadtxt(sequence / "gt" / "gt.txt", delimiter=",")
    rows[:, 2:4] -= 1  # MOTChallenge coordinates are 1-based
    return rows[rows[:, 6] != 0, :6]
