"""Centres that stand quite still while their animals rest, so that noise adds no distance."""

import numpy as np

from bgseg.core.arrays import Array
from bgseg.kernels.jit import kernel

LEEWAY, LEAST_LEEWAY = 0.05, 1.0  # in sides of the animal's area, and in pixels
SETTLING = 0.5  # seconds within the leeway, after which it rests
CENTRE = np.dtype([(name, float) for name in ("x", "y", "anchor_x", "anchor_y", "since")])


def centres_for(count: int) -> Array:
    return np.full(count, np.inf, CENTRE)


@kernel
def steady(centres: Array, animals: Array, time: float) -> None:
    """A moving animal's centre is given as it is measured, with no lag."""
    for index in range(len(animals)):
        centre, animal = centres[index], animals[index]
        leeway = max(LEEWAY * np.sqrt(animal.usual_area), LEAST_LEEWAY)
        if np.isinf(centre.anchor_x):  # it rests until it is seen to move
            centre.x, centre.y, centre.anchor_x, centre.anchor_y = animal.x, animal.y, animal.x, animal.y
            centre.since = -np.inf
        if np.hypot(animal.x - centre.anchor_x, animal.y - centre.anchor_y) > leeway:
            centre.anchor_x, centre.anchor_y, centre.since = animal.x, animal.y, time
        if time - centre.since < SETTLING:
            centre.x, centre.y = animal.x, animal.y
