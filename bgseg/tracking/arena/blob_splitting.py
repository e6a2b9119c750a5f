"""Animals that touch: a mixture of Gaussians of known sizes, fitted to their blob's pixels."""

import numpy as np

from bgseg.core.arrays import Array
from bgseg.kernels.jit import jit_internal, kernel
from bgseg.tracking.arena.bodies import IS_BODY, X, Y, fit_box, fit_ellipse

ROUNDS = 6  # of expectation and maximisation
STARTS, FIRST_ROUNDS = 8, 24  # tries, and rounds of each, for animals whose places are not known
MOST_PIXELS = 400  # for each animal; of more, an even choice is enough
LIMB_WEIGHT = 0.1  # not 0, since a small animal beside a large one passes for its limb
RIM = 0.2  # of the density at its centre: within this an animal covers a pixel, whoever else does
IN_BOX = 0.4  # the least share of a pixel in an animal's box
FAR = 60.0  # squared standard deviations, beyond which the density falls only slowly and stays above 0


@jit_internal
def _share_out(animals: Array, pixels: Array, shares: Array) -> float:
    """Each animal's share of each pixel. Returns the log likelihood.

    Shares may add up to more than 1. Otherwise two animals that cross would push each other apart.
    """
    for index in range(len(animals)):
        animal = animals[index]
        variance = animal.usual_area / (4 * np.pi)  # of a disc of that area, along any axis
        cos, sin = np.cos(animal.angle), np.sin(animal.angle)
        for at in range(len(pixels)):
            across, down = pixels[at, X] + 0.5 - animal.x, pixels[at, Y] + 0.5 - animal.y
            along, aside = across * cos + down * sin, down * cos - across * sin
            squared = (along**2 / animal.usual_elongation + aside**2 * animal.usual_elongation) / variance
            shares[index, at] = np.exp(-min(squared, FAR) / 2) * FAR / max(squared, FAR)
    likelihood = 0.0
    for at in range(len(pixels)):
        total, weight = 0.0, 1.0 if pixels[at, IS_BODY] else LIMB_WEIGHT
        for index in range(len(animals)):
            total += shares[index, at]
        for index in range(len(animals)):
            covering = shares[index, at] ** 2 / (shares[index, at] ** 2 + RIM**2)
            shares[index, at] = weight * max(shares[index, at] / total, covering)
        likelihood += weight * np.log(total)
    return likelihood


@kernel
def _fit(animals: Array, pixels: Array, rounds: int, shares: Array) -> float:
    likelihood = 0.0
    for _ in range(rounds):
        likelihood = _share_out(animals, pixels, shares)
        for index in range(len(animals)):
            fit_ellipse(pixels, shares[index], animals[index])
    for index in range(len(animals)):
        fit_box(pixels, shares[index], IN_BOX, animals[index])
    return likelihood


def part(animals: Array, pixels: Array, is_placed: Array) -> Array:
    """The animals as they lie in the pixels. Those that `is_placed` start from where they are expected."""
    stride = len(pixels) // (MOST_PIXELS * len(animals)) + 1
    if stride > 1:  # by place and not by index, so that the choice does not shift with every pixel of noise
        is_kept = (pixels[:, X] + pixels[:, Y] * int(np.sqrt(stride) + 1)) % stride == 0
        pixels, stride = (pixels[is_kept], stride) if is_kept.any() else (pixels, 1)
    shares = np.empty((len(animals), len(pixels)))
    if is_placed.all():
        best = animals.copy()
        _fit(best, pixels, ROUNDS, shares)
    else:
        rng, tries = np.random.default_rng(0), [animals.copy() for _ in range(STARTS)]
        for start in tries:
            seeds = pixels[rng.integers(len(pixels), size=(~is_placed).sum())] + rng.random(3)
            start["x"][~is_placed], start["y"][~is_placed] = seeds[:, X], seeds[:, Y]
            start["angle"][~is_placed] = rng.uniform(0, np.pi, len(seeds))
        best = max(tries, key=lambda start: _fit(start, pixels, FIRST_ROUNDS, shares))
    best["area"] *= stride
    return best
