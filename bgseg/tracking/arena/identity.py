"""Animals that have met may have been taken for each other. Once they are apart, their traits tell."""

import numpy as np

from bgseg.core.arrays import Array, Record
from bgseg.kernels.jit import jit_inline, jit_internal, kernel
from bgseg.tracking.arena.bodies import TRAITS

IDENTITY = [
    ("usual_traits", float, TRAITS),
    ("recent_traits", float, TRAITS),  # the mean since it last shared a blob
    ("apart", int),  # frames since then
]
LEAST_SPREAD, FIRST_SPREAD = 0.03, 0.1  # the standard deviation of a trait about an animal's usual value
OUTLIER = 3.0  # standard deviations
SUSPICION = 3.0  # seconds after a meeting in which the two may still be exchanged
CERTAIN = 2.5  # the log likelihood ratio that it takes
LEAST_FRAMES = 3  # apart, before an animal's traits count


@jit_inline
def unlikeness(traits: Array, usual: Array, variances: Array) -> float:
    """The negative log likelihood that an animal of these usual traits shows these."""
    total = 0.0
    for trait in range(TRAITS):
        total += (traits[trait] - usual[trait]) ** 2 / variances[trait] / 2
    return total


@jit_internal
def learn_traits(animal: Record, traits: Array, rate: float, variances: Array, count: int) -> None:
    """The herd shares its variances. So size counts for much in fish, and little in rodents, which rear."""
    animal.apart += 1
    for trait in range(TRAITS):
        animal.recent_traits[trait] += (traits[trait] - animal.recent_traits[trait]) / animal.apart
        deviation = traits[trait] - animal.usual_traits[trait]
        if animal.sightings > 1:
            limit = OUTLIER * np.sqrt(variances[trait])
            deviation = min(max(deviation, -limit), limit)
            variances[trait] += rate / count * (deviation**2 + LEAST_SPREAD**2 - variances[trait])
        animal.usual_traits[trait] += rate * deviation


@kernel
def most_confused(animals: Array, met: Array, variances: Array, time: float) -> tuple[int, int]:
    """The two that have just met and most surely look like each other; twice the same if none do."""
    most, pair = CERTAIN, (0, 0)
    for first in range(len(animals)):
        for second in range(first):
            one, other = animals[first], animals[second]
            if time - met[first, second] <= SUSPICION and min(one.apart, other.apart) >= LEAST_FRAMES:
                evidence = unlikeness(one.recent_traits, one.usual_traits, variances)
                evidence += unlikeness(other.recent_traits, other.usual_traits, variances)
                evidence -= unlikeness(one.recent_traits, other.usual_traits, variances)
                evidence -= unlikeness(other.recent_traits, one.usual_traits, variances)
                if evidence > most:
                    most, pair = evidence, (first, second)
    return pair
