"""Animals that never leave their place: spots of the background that stand out from the floor around them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Mask
from bgseg.kernels.components import LABEL, ROW, START, STOP
from bgseg.tracking.arena.background import MedianBackgroundModel
from bgseg.tracking.arena.calibration import FAINTEST, PASSING, TargetStatistics, wholes
from bgseg.tracking.arena.changes import BLUR, Changes, changes_in, largest

WINDOWS = (0.04, 0.12, 0.36)  # of the frame's shorter side: a median over one hides what is much smaller
MEDIAN_SIDE = 15  # a window is reduced to this many pixels
COMPACT, ISOLATED = 0.25, 0.25  # the least share of its box that a spot fills; its lost edge over its gained
SPARE_SPOTS = 10  # for each window, beyond one for each animal
RIM = 0.2  # of a spot's side: its blurred edge, its legs and the root of its tail
STIRRING = 0.3  # of the samples
SPECK = 0.15  # of the best spot's area: less is dust that glints
ALIKE = 2.0  # the factor by which a still spot's area and contrast may differ from the animals'


class Spot(NamedTuple):
    window: tuple[slice, slice]
    mask: Mask  # in the window, with the rim
    floor: Image  # what would be there without it
    area: int
    contrast: float
    salience: float


def _surroundings(picture: Image, side: float) -> Image:
    shrink = min(MEDIAN_SIDE / side, 1)
    size = [max(round(length * shrink), 1) for length in picture.shape[1::-1]]
    small = cv2.medianBlur(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), MEDIAN_SIDE)
    return cv2.resize(small, picture.shape[1::-1])


def spots_in(floor: MedianBackgroundModel, count: int) -> list[Spot]:
    """The most salient first. None lies on another."""
    found = []
    for share in WINDOWS:
        side = max(share * min(floor.shape), MEDIAN_SIDE)
        around = MedianBackgroundModel(_surroundings(floor.picture, side), floor.watched, 2 * floor.noise)
        changes = changes_in(floor.picture, around)
        areas, boxes = changes.blobs.areas, changes.blobs.boxes
        sides = boxes[:, 2:] - boxes[:, :2]
        fits = (sides.max(axis=1) < 2 * side) & (areas > COMPACT * sides.prod(axis=1))
        fits &= (boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < floor.shape[::-1]).all(axis=1)
        fits &= changes.lost < ISOLATED * changes.gained
        for label in largest(changes.salience * fits, count + SPARE_SPOTS, floor.least_salience):
            rim, (left, top, right, bottom) = BLUR + round(RIM * np.sqrt(areas[label])), boxes[label]
            window = np.s_[max(top - rim, 0) : bottom + rim, max(left - rim, 0) : right + rim]
            mask = cv2.dilate(changes.mask(floor.shape, label)[window], np.ones((2 * rim + 1,) * 2))
            facts = areas[label], changes.contrast[label], changes.salience[label]
            found.append(Spot(window, mask, around.picture[window].copy(), *facts))
    taken, spots = np.zeros(floor.shape, bool), []
    for spot in sorted(found, key=lambda spot: -spot.salience):
        if taken[spot.window][spot.mask > 0].mean() < 0.5:
            taken[spot.window] |= spot.mask > 0
            spots.append(spot)
    return spots


def _touched(changes: Changes, owners: Array, none: int) -> Array:
    """For each blob, the first of the spots on which it lies."""
    runs, touched = changes.blobs.runs, np.full(len(changes.contrast), none)
    for columns in (runs[:, START], runs[:, STOP] - 1):
        np.minimum.at(touched, runs[:, LABEL], owners[runs[:, ROW], columns])
    return touched


def stirring(
    spots: Sequence[Spot], samples: Sequence[Image], floor: MedianBackgroundModel, count: int
) -> list[Spot]:
    """The spots at which something often moves, as a tail does, while the animals are never all elsewhere."""
    owners = np.full(floor.shape, len(spots), np.int16)
    for index, spot in reversed(list(enumerate(spots))):
        owners[spot.window] = index
    motion, seen = np.zeros((len(samples), len(spots) + 1)), []
    for sample, row in zip(samples, motion, strict=True):
        changes = changes_in(sample, floor)
        touched, areas = _touched(changes, owners, len(spots)), changes.blobs.areas
        np.maximum.at(row, touched, np.sqrt(areas) * (changes.gained + changes.lost))
        whole = wholes(changes, count, floor.least_salience)
        seen.append((changes.salience[whole], touched[whole]))
    usual = np.quantile(motion[:, :-1], 1 - STIRRING, axis=0)
    stirred = np.flatnonzero(usual > floor.least_salience).tolist()
    # In each sample, the salience of the last of the animals if they were all elsewhere.
    away = [np.sort(np.pad(salience[~np.isin(on, stirred)], (count, 0)))[-count] for salience, on in seen]
    rival = np.sort(away)[-PASSING:][0]
    tied = [spots[i] for i in stirred if rival < max(usual[i] / 2, FAINTEST * spots[i].salience)]
    return [spot for spot in tied[:count] if spot.area > SPECK * tied[0].area]


def like_animals(spots: Sequence[Spot], look: TargetStatistics | None, most: int) -> list[Spot]:
    if not look:
        return list(spots[:most])
    least_area, most_area = look.areas.min() / ALIKE, look.areas.max() * ALIKE
    alike = [s for s in spots if least_area < s.area < most_area and s.contrast > look.contrast / ALIKE]
    return alike[:most] if len(alike) <= 2 * most else []  # more are a pattern of the floor


def paint_over(spots: Sequence[Spot], floor: MedianBackgroundModel) -> None:
    for spot in spots:
        floor.picture[spot.window][spot.mask > 0] = spot.floor[spot.mask > 0]
