"""What the correlation filter sees of each cell: gradients, brightness and colour."""

import math

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.tracking.single.hog import CHANNELS, hog

GRADIENT_ENERGY, COLOUR_ENERGY = 31.0, 5.5  # of a mean cell, so that contrast changes no response
TONES, TONE_WIDTH, MEAN_TONE = (32, 128, 224), 45, 0.4  # dark, middling and bright, as soft bins
VIVID = 20  # the chroma from which a colour counts nearly in full


def _colour_table() -> Array:
    """Eight channels by level: brightness, the three tones, and each sign of Cr and of Cb."""
    levels = np.arange(256)
    tones = [np.exp(-0.5 * ((levels - tone) / TONE_WIDTH) ** 2) - MEAN_TONE for tone in TONES]
    chroma = np.tanh((levels - 128) / VIVID)
    signs = chroma.clip(0), (-chroma).clip(0)
    return np.stack([levels / 255 - 0.5, *tones, *signs, *signs], 1).astype(np.float32)[:, None]


_TABLE, _PLANES = _colour_table(), [0, 0, 0, 0, 1, 1, 2, 2]


def _normalised(cells: Array, energy: float) -> Array:
    count = cells.shape[0] * cells.shape[1]
    cells *= math.sqrt(energy * count / (cv2.norm(cells.reshape(count, -1), cv2.NORM_L2SQR) + 1))
    return cells


def features_of(patch: Image, means: Image) -> Array:
    """(rows, columns, channels), from a patch and the mean colour of each of its cells."""
    features = _normalised(hog(patch), GRADIENT_ENERGY)
    colours = cv2.LUT(cv2.cvtColor(means, cv2.COLOR_BGR2YCrCb).take(_PLANES, 2), _TABLE)
    features[..., CHANNELS:] = _normalised(colours, COLOUR_ENERGY)
    return features
