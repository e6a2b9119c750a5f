"""What is known of each animal, and how a frame changes it."""

import numpy as np

from bgseg.core.arrays import Array, Record
from bgseg.kernels.jit import jit_internal, kernel
from bgseg.tracking.arena.bodies import SHAPE
from bgseg.tracking.arena.identity import IDENTITY, learn_traits

NEW, HIDDEN, PARTED, ALONE = range(4)  # never seen yet; not seen now; in one blob with others; by itself
NOWHERE = -1  # the home of an animal that is in no body
ANIMAL = np.dtype(
    [
        *SHAPE,
        *IDENTITY,
        ("state", int),
        ("sightings", int),  # frames in which it was alone
        ("usual_area", float),
        ("usual_elongation", float),
        ("step_x", float),  # expected from this frame to the next
        ("step_y", float),
        ("surprise", float),  # the usual distance between where it is expected and where it is found
        ("doubt", float),  # seconds for which no blob has clearly held it
    ],
    align=True,
)
MEMORY = 5.0  # seconds over which its usual size and traits are averaged
GROWTH = 1.25  # a half-hidden animal or a neighbour's bulk counts as no more than this factor of its size
MOMENTUM = 0.15  # seconds for which it keeps its course
TRUST, PARTED_TRUST = 0.7, 0.3  # the share of a surprise that goes into the next step
SURPRISE_RATE = 0.2
ROOMY = 0.65  # of the animals' usual areas: a blob with less leaves doubt
SLIGHT = 0.4  # of the mean area of the animals in a blob: a smaller one may have left it unnoticed
MOST_DOUBT = 10.0  # seconds


@jit_internal
def _take_over(animal: Record, body: Record, variances: Array, count: int, seconds: float) -> None:
    animal.x, animal.y, animal.area, animal.angle = body.x, body.y, body.area, body.angle
    animal.left, animal.top, animal.right, animal.bottom = body.left, body.top, body.right, body.bottom
    animal.sightings += 1
    rate = max(min(seconds / MEMORY, 1.0), 1 / animal.sightings)
    animal.usual_area *= min(max(body.area / animal.usual_area, 1 / GROWTH), GROWTH) ** rate
    animal.usual_elongation += rate * (body.elongation - animal.usual_elongation)
    learn_traits(animal, body.traits, rate, variances, count)


@jit_internal
def _steer(animal: Record, expected: Record, seconds: float) -> None:
    """A leap of more than the animal's size says little about its course."""
    across, down = animal.x - expected.x, animal.y - expected.y
    surprise, side = np.hypot(across, down), np.sqrt(animal.usual_area)
    trust = (TRUST if animal.state == expected.state == ALONE else PARTED_TRUST) * min(1.0, side / surprise)
    kept = np.exp(-((seconds / MOMENTUM) ** 2) / 2)
    animal.step_x = kept * (expected.step_x + trust * across)
    animal.step_y = kept * (expected.step_y + trust * down)
    animal.surprise += SURPRISE_RATE * (min(surprise, 2 * animal.surprise + side) - animal.surprise)


@jit_internal
def _is_evident(animal: Record, body: Record, expected: Array, homes: Array, home: int) -> bool:
    guests, load = 0, 0.0
    for index in range(len(homes)):
        if homes[index] == home:
            guests, load = guests + 1, load + expected[index].usual_area
    return body.area >= ROOMY * load and animal.usual_area >= SLIGHT * load / guests


@kernel
def settle(
    animals: Array, expected: Array, bodies: Array, homes: Array, variances: Array, seconds: float
) -> None:
    """Take over the bodies of the animals that are alone, and learn from every animal's step."""
    for index in range(len(animals)):
        animal, before, home = animals[index], expected[index], homes[index]
        animal.doubt = min(animal.doubt + seconds, MOST_DOUBT)
        if home == NOWHERE:
            animal.x, animal.y = before.x - before.step_x, before.y - before.step_y
            animal.state, animal.step_x, animal.step_y = min(before.state, HIDDEN), 0.0, 0.0
            continue
        if _is_evident(animal, bodies[home], expected, homes, home):
            animal.doubt = 0.0
        if animal.state == ALONE:
            _take_over(animal, bodies[home], variances, len(animals), seconds)
        if before.state > HIDDEN:
            _steer(animal, before, seconds)
