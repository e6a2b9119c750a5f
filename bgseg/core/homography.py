"""Homographies: 3x3 maps of (x, y), which relate any two views of a camera that turns or zooms."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Shape

IDENTITY = np.eye(3)
IDENTITY.flags.writeable = False


def shift(right: float, down: float) -> Array:
    return np.array([[1, 0, right], [0, 1, down], [0, 0, 1]], float)


def inverse(homography: Array) -> Array:
    return cv2.invert(homography)[1]  # numpy's checks outweigh the work on so small a matrix


def project(homography: Array, points: Array) -> Array:
    """A point behind the camera lands far outside any frame."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / np.maximum(mapped[..., 2:], 1e-6)


def corners(shape: Shape) -> Array:
    return np.array([(0, 0), (shape[1], 0), (0, shape[0]), shape[::-1]], float)


def reach(homography: Array, shape: Shape) -> float:
    """The most pixels by which it moves a corner of the frame, along x or y."""
    points = corners(shape)
    return float(np.abs(project(homography, points) - points).max())
