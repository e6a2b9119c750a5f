"""What it costs to take a body for an animal: negative log likelihoods, roughly."""

import numpy as np

from bgseg.core.arrays import Array, Record
from bgseg.kernels.jit import jit_inline, jit_internal, kernel
from bgseg.tracking.arena.animal import HIDDEN, NEW
from bgseg.tracking.arena.bodies import BRIGHTNESS, X, Y
from bgseg.tracking.arena.identity import unlikeness

UNSEEN = 9.0  # for taking no body
FARTHEST = UNSEEN - 0.7  # a free body that fits well is taken at any distance
DISTANCE = 1.5  # for the log of the squared distance, in reaches
SIZE, SIZE_LEEWAY = 4.0, 0.15  # for the log of the ratio of areas
TRAIT, MOST_TRAIT = 0.3, 3.0  # low, since one frame says little of an animal's traits
SHARING, CROWDING = 1.5, 4.0  # for being in another's blob, and for each animal's area that this lacks
FAMILIAR = 0.7  # for the log of the novelty of a place that it has to leap to
REACH, SPEED = 0.25, 3.0  # in sides of its area, and in those a second
SEARCH = 8.0  # by this many reaches a second the search for an animal in doubt widens
PROBES = 128  # pixels of a blob among which the nearest is sought


@jit_internal
def _gap(animal: Record, body: Record, pixels: Array) -> float:
    """From where the animal is expected to the nearest pixel."""
    across = max(body.left - animal.x, animal.x - body.right, 0.0)
    down = max(body.top - animal.y, animal.y - body.bottom, 0.0)
    if across**2 + down**2 > 4 * animal.usual_area:
        return np.sqrt(across**2 + down**2)
    least = np.inf
    for index in range(body.start, body.stop, (body.stop - body.start) // PROBES + 1):
        least = min(
            least, (pixels[index, X] + 0.5 - animal.x) ** 2 + (pixels[index, Y] + 0.5 - animal.y) ** 2
        )
    return np.sqrt(least)


@jit_inline
def _travel(distance: float, reach: float) -> float:
    """A heavy tail, since animals dart. Beyond the farthest cost the nearer still wins."""
    cost = DISTANCE * np.log1p((distance / reach) ** 2)
    return min(cost, FARTHEST + 0.01 * cost)


@kernel
def price(
    animals: Array,
    bodies: Array,
    pixels: Array,
    novelty: Array,
    palette: tuple[float, float],
    variances: Array,
    seconds: float,
    usual_area: float,
    costs: Array,
) -> None:
    """The costs of each animal for the places in the bodies; `costs` is (animal, body, place)."""
    for row in range(len(animals)):
        animal = animals[row]
        reach = np.sqrt(animal.usual_area) * (REACH + SPEED * seconds) + animal.surprise
        for column in range(len(bodies)):
            body = bodies[column]
            excess = np.log(body.area / animal.usual_area)
            own = min(1.0, animal.usual_area / body.area) ** 2  # how far the blob's centre is the animal's
            misfit = SIZE * max(-excess - SIZE_LEEWAY, 0.0)
            distance, leap = 0.0, 1.0
            if animal.state != NEW:
                gap = _gap(animal, body, pixels)
                distance = gap + own * max(np.hypot(body.x - animal.x, body.y - animal.y) - gap, 0.0)
                leap = gap**2 / (gap**2 + 4 * reach**2)
            if animal.sightings:
                unlike = unlikeness(body.traits, animal.usual_traits, variances)
            else:  # all that is known is how bright the animals were in the survey
                brightness = body.traits[BRIGHTNESS]
                outside = max(palette[0] - brightness, brightness - palette[1], 0.0)
                unlike = outside**2 / variances[BRIGHTNESS] / 2
            misfit += own * min(TRAIT * unlike, MOST_TRAIT)
            misfit -= leap * FAMILIAR * np.log(novelty[int(body.y), int(body.x)])
            too_large = leap * min(SIZE * max(excess - SIZE_LEEWAY, 0.0), SHARING + 1)
            costs[row, column, 0] = (
                misfit + too_large + _travel(distance, reach * (1 + SEARCH * animal.doubt))
            )
            for place in range(1, costs.shape[2]):
                lack = max(animal.usual_area + place * usual_area - body.area, 0.0) / usual_area
                crowding = CROWDING * lack * (1 + (animal.state == HIDDEN))
                costs[row, column, place] = misfit + SHARING + crowding + _travel(distance, reach)
