"""An animal that rests for most of a recording is in the median picture. Once it leaves, that is a ghost."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.tracking.arena.background import MedianBackgroundModel
from bgseg.tracking.arena.changes import BLUR, Changes, changes_in, largest

DARKER, LIGHTER = range(2)  # than the background, in the order of its tolerances
CLEAR = 3.0  # times the evidence for the opposite, to say that animals are darker or lighter than the floor
GHOST, LIKELY_GHOST = 2.0, 0.4  # a ghost's lost edge over its gained edge; the same where its sign says so
LIKE_ANIMAL = 0.5  # of the animals' contrast
HALO = 0.15  # of a ghost's side: the blur and shadow around it
SPARE_GHOSTS = 100  # in a sample, beyond one for each animal


def _one_sided(
    samples: Sequence[Image], floor: MedianBackgroundModel, side: int
) -> Iterator[tuple[Image, Changes]]:
    """Only what is darker, or lighter. An animal that has moved a little would be one blob with its ghost."""
    floor.tolerate(np.where(np.arange(2) == side, floor.noise, 255))
    yield from ((sample, changes_in(sample, floor)) for sample in samples)
    floor.tolerate(floor.noise)


def _evidence(
    samples: Sequence[Image], floor: MedianBackgroundModel, count: int, side: int
) -> tuple[float, float]:
    """How much speaks for animals on this side of the floor's colour, and their contrast.

    Animals are salient, and they cover much ground, while a ghost stays in one place.
    """
    weight, contrast, covered = 0.0, 0.0, np.zeros(floor.shape, np.uint8)
    for _, changes in _one_sided(samples, floor, side):
        best = largest(changes.salience, count, floor.least_salience)
        weights = changes.salience[best]
        weight, contrast = weight + weights.sum(), contrast + weights @ changes.contrast[best]
        covered |= changes.mask(floor.shape, best)
    return weight * cv2.countNonZero(covered), contrast / max(weight, 1)


def _take_floor(
    sample: Image, changes: Changes, ghosts: Array, floor: MedianBackgroundModel, side: int
) -> None:
    haunted, toward_floor = changes.mask(floor.shape, ghosts), np.minimum if side == DARKER else np.maximum
    for label in ghosts:
        halo = BLUR + round(HALO * np.sqrt(changes.blobs.areas[label]))
        left, top, right, bottom = changes.blobs.boxes[label]
        window = np.s_[max(top - halo, 0) : bottom + halo, max(left - halo, 0) : right + halo]
        picture, shown, ghost = floor.picture[window], sample[window], haunted[window] > 0
        around = cv2.dilate(haunted[window], np.ones((2 * halo + 1,) * 2, np.uint8)) > 0
        picture[around] = toward_floor(picture, shown)[around]  # the animal may still be in the halo
        picture[ghost] = shown[ghost]


def clear_ghosts(samples: Sequence[Image], floor: MedianBackgroundModel, count: int) -> None:
    """Take the floor from the samples that show it. One in which the animal is elsewhere is enough.

    A ghost's outline is an edge in the background and not in the sample. That holds for only half of it
    where the animal lay against a wall of its own colour, or has moved by less than its length. So less
    is asked of a light blob where the animals are clearly dark, and the other way round.
    """
    evidence = [_evidence(samples, floor, count, side) for side in (DARKER, LIGHTER)]
    for side, other in ((DARKER, LIGHTER), (LIGHTER, DARKER)):
        (own, _), (opposite, contrast) = evidence[side], evidence[other]
        if own > CLEAR * opposite:
            continue
        for sample, changes in _one_sided(samples, floor, side):
            is_likely = (opposite > CLEAR * own) & (changes.contrast > LIKE_ANIMAL * contrast)
            is_ghost = changes.lost > np.where(is_likely, LIKELY_GHOST, GHOST) * changes.gained
            strengths = np.sqrt(changes.blobs.areas) * changes.lost * is_ghost
            ghosts = largest(strengths, count + SPARE_GHOSTS, floor.least_salience)
            _take_floor(sample, changes, ghosts, floor, side)
