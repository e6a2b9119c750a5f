"""What samples of a recording tell about its animals: their sizes, shape and colours."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.tracking.arena.background import MedianBackgroundModel
from bgseg.tracking.arena.bodies import IS_BODY, X, Y, bodies_of
from bgseg.tracking.arena.changes import UNIT_GAINS, Changes, changes_in, largest

SPARE_SIGHTINGS = 20  # blobs of a sample that are looked at, beyond two for each animal
PASSING = 2  # samples in which an animal on its way covers one place
LEAST_NOVELTY = 0.25  # of a place that is always covered: a resting animal, or litter
FAINTEST = 0.08  # of the usual animal's salience
SCRAP, HUDDLED = 0.3, 0.7  # of the usual area: less may be a limb; each animal of a huddle shows more
APART = 0.7  # of the evenness of the best samples
BESIDE = 0.25  # of a blob's side: a scrap so near is a piece of it
ONE_BODY = 0.92  # one body fills this much of its convex hull
USUAL_ELONGATION = 2.0
USUAL_PIXEL = 0.7  # the usual blob holds this quantile of all pixels, so that scraps count little
WHITE = 255.0  # the contrast to assume before it is known
COLOURS = 16  # taken from each body
PALETTE = (20, 80)  # percentiles of the animals' levels: their dark and their light parts
OUTLINE = 0.5  # of the difference between animal and floor: where a blurred edge truly lies
FAINT_OUTLINE = 0.7  # the same where the floor looks like the animal, and shadows come close
SIGHTING = np.dtype([(name, float) for name in ("salience", "area", "elongation", "contrast", "solidity")])


class TargetStatistics(NamedTuple):
    areas: Array  # of the animals that were found, largest first; there may be fewer than were asked for
    elongation: float
    solidity: float  # the share of its convex hull that a body fills
    contrast: float  # against the floor where they usually are
    darkest: Array  # BGR
    lightest: Array
    novelty: Array  # for each pixel, up to 1: how sure it is that a blob there has come by itself

    def parted(self, count: int) -> TargetStatistics:
        """One lumpy blob in the place of several animals is a huddle that never breaks up."""
        if len(self.areas) == 1 < count and self.solidity < ONE_BODY:
            return self._replace(areas=np.full(count, self.areas[0] / count), elongation=USUAL_ELONGATION)
        return self

    def tolerances(self, floor: Image, noise: float) -> Array:
        """For each pixel, darker and lighter: about halfway from the floor to the animals' colours."""
        levels = np.arange(256)[:, None]
        sides = [self._reach(floor, gaps) for gaps in (levels - self.darkest, self.lightest - levels)]
        gaps = np.arange(256)
        outline = np.maximum(OUTLINE * gaps, np.minimum(OUTLINE * self.contrast, FAINT_OUTLINE * gaps))
        table = np.maximum(outline, noise).clip(0, 255).astype(np.uint8)
        tolerances = []
        for side, other in (sides, sides[::-1]):
            # A side on which no animal is expected has only shadows, glints and ghosts.
            is_unexpected = side < np.maximum(other // 4, noise)
            wide = np.maximum(other, np.uint8(min(max(self.contrast, noise), 255)))
            tolerances.append(np.where(is_unexpected & (side <= other), wide, cv2.LUT(side, table)))
        return np.dstack(tolerances)

    @staticmethod
    def _reach(floor: Image, gaps: Array) -> Array:
        """The greatest of the channels' gaps, which are given by level."""
        blue, green, red = cv2.split(cv2.LUT(floor, gaps.clip(0, 255).astype(np.uint8)[:, None]))
        return np.maximum(np.maximum(blue, green), red)


def _novelty(every: Sequence[Changes], shape: tuple[int, int], least_salience: float) -> Array:
    covered = np.zeros(shape, np.uint8)
    for changes in every:
        covered += changes.mask(shape, changes.salience > least_salience) & 1
    table = (PASSING / np.arange(256).clip(PASSING)).clip(LEAST_NOVELTY)
    return cv2.LUT(covered, table.astype(np.float32))


def wholes(changes: Changes, count: int, least_salience: float) -> Array:
    """The salient blobs, but not a wing or a tail that is a blob of its own."""
    chosen = largest(changes.salience, 2 * count + SPARE_SIGHTINGS, least_salience)
    boxes, areas = changes.blobs.boxes[chosen], changes.blobs.areas[chosen]
    gaps = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:]).max(axis=2)
    return chosen[~((gaps < BESIDE * np.sqrt(areas)) & (areas[:, None] < SCRAP * areas)).any(axis=1)]


def _sightings(
    sample: Image, changes: Changes, floor: MedianBackgroundModel, novelty: Array, count: int
) -> tuple[Array, Array]:
    """The blobs most like animals, at most `count` and the best first, and some colours of each."""
    salience, chosen = changes.salience, wholes(changes, count, floor.least_salience)
    bodies = bodies_of(changes.blobs, chosen, sample, floor.picture, UNIT_GAINS, WHITE)
    found, colours = np.zeros(len(chosen), SIGHTING), np.zeros((len(chosen), COLOURS, 3))
    for index, label in enumerate(chosen):
        pixels = bodies.pixels_of(index)
        body = pixels[pixels[:, IS_BODY] > 0]
        some = body[np.linspace(0, len(body) - 1, colours.shape[1]).astype(int)]
        colours[index] = sample[some[:, Y], some[:, X]]
        hull = cv2.convexHull(np.ascontiguousarray(body[:, :IS_BODY]))
        solidity = len(body) / (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1)
        # A wall or a rim that has shifted leaves a long, sharp crescent, which solidity tells from a body.
        weighed = salience[label] * solidity * novelty[some[:, Y], some[:, X]].mean()
        elongation = bodies.records["elongation"][index]
        found[index] = weighed, len(body), elongation, changes.contrast[label], solidity
    best = (-found["salience"]).argsort(kind="stable")[:count]
    return found[best], colours[best]


def _apportioned(areas: Array, count: int) -> Array:
    """The animals' areas from the blobs', largest first. A blob of twice the usual area is two animals."""
    usual = areas[np.searchsorted(areas.cumsum(), USUAL_PIXEL * areas.sum())]
    shares = (areas >= SCRAP * usual).astype(int)
    while shares.sum() < count and (parts := areas / (shares + 1)).max() >= HUDDLED * usual:
        shares[parts.argmax()] += 1
    whole = np.repeat(areas / shares.clip(1), shares)
    return np.sort(np.concatenate([whole, areas[shares == 0]])[:count])[::-1]


def look_of(samples: Sequence[Image], floor: MedianBackgroundModel, count: int) -> TargetStatistics | None:
    """From relit samples. None if they show no animal."""
    floor.tolerate(floor.noise)
    least = floor.least_salience
    every = [changes_in(sample, floor) for sample in samples]
    novelty = _novelty(every, floor.shape, least)
    seen = [_sightings(*pair, floor, novelty, count) for pair in zip(samples, every, strict=True)]
    seen = [(found, colours) for found, colours in seen if len(found)]
    if 2 * len(seen) < len(samples):
        return None
    # The animals are apart in those samples whose blobs are most alike.
    saliences = np.array([np.pad(found["salience"], (0, count - len(found))) for found, _ in seen])
    evenness = (saliences[:, -1] / saliences[:, (count - 1) // 2].clip(least)).clip(FAINTEST)
    is_apart = evenness >= APART * np.sort(evenness)[-PASSING:][0]
    ranks = np.median(saliences[is_apart], axis=0)
    number = int((ranks >= FAINTEST * np.median(ranks[ranks >= FAINTEST * ranks[0]])).sum())
    apart = [(f[:number], c[:number]) for (f, c), keep in zip(seen, is_apart, strict=True) if keep]
    by_size = np.median([np.sort(f["area"])[::-1] for f, _ in apart if len(f) == number], axis=0)
    found, colours = (np.concatenate(part) for part in zip(*apart, strict=True))
    areas, elongation = _apportioned(by_size, count), float(np.median(found["elongation"]))
    darkest, lightest = np.percentile(colours.reshape(-1, 3), PALETTE, axis=0)
    contrast, solidity = np.median(found["contrast"]), np.median(found["solidity"])
    return TargetStatistics(areas, elongation, float(solidity), float(contrast), darkest, lightest, novelty)
