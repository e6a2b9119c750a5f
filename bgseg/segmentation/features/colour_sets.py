"""The three-feature sets of pixel-level fusion. Every feature lies in 0..255."""

from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Lanes, Real
from bgseg.kernels.jit import jit_inline, jit_internal
from bgseg.kernels.simd import LANES, broadcast, load, minimum, select
from bgseg.segmentation.features import lbp
from bgseg.segmentation.features.planes import BLUE, GREEN, LUMA, RED
from bgseg.segmentation.fuzzy import store_four

MARGIN = 2
# A feature is a weighted sum of blue, green, red and 1.
_RED, _GREEN, _BLUE = (0, 0, 1, 0), (0, 1, 0, 0), (1, 0, 0, 0)
SUMS = {
    "rgb": (_RED, _GREEN, _BLUE),
    "rg-gradient": (_RED, _GREEN, _BLUE),
    "rg-lbp": (_RED, _GREEN, _BLUE),
    "ohta": ((1 / 3, 1 / 3, 1 / 3, 0), (-0.5, 0, 0.5, 127.5), (-0.25, 0.5, -0.25, 127.5)),
    "ycbcr": (
        (0.114, 0.587, 0.299, 0),
        (0.5, -0.331264, -0.168736, 127.5),
        (-0.081312, -0.418688, 0.5, 127.5),
    ),
}


class FeatureSpec(NamedTuple):
    sums: Array
    gradient: bool  # these two take the third feature's place
    pattern: bool
    circle: Array


def recipe(name: str, pitch: int) -> FeatureSpec:
    return FeatureSpec(
        np.array(SUMS[name], np.float32), name == "rg-gradient", name == "rg-lbp", lbp.circle(8, 1, pitch)
    )


@jit_inline
def _weighted(weights: Array, blue: Lanes, green: Lanes, red: Lanes) -> Lanes:
    return weights[0] * blue + weights[1] * green + weights[2] * red + weights[3]


@jit_inline
def _gradient(luma: Array, at: int) -> Lanes:
    pitch = luma.shape[1]
    across, down = load(luma, at + 1) - load(luma, at - 1), load(luma, at + pitch) - load(luma, at - pitch)
    return minimum(abs(across) + abs(down), 255)


@jit_inline
def _pattern_code(luma: Array, at: int, circle: Array) -> Lanes:
    code = broadcast(0)
    for point in range(len(circle)):
        code += select(lbp.is_brighter(luma, at, lbp.taps_of(circle[point]), 0), 1 << point, 0)
    return code


@jit_internal
def describe_row(recipe: FeatureSpec, planes: Array, y: int, floor: Real, out: Array) -> None:
    """Write floor + the features of row y to `out`, shaped (chunks, 4, LANES). The fourth is unused."""
    for chunk in range(len(out)):
        at = (y + MARGIN) * planes.shape[2] + MARGIN + chunk * LANES
        colour = load(planes[BLUE], at), load(planes[GREEN], at), load(planes[RED], at)
        first, second = _weighted(recipe.sums[0], *colour), _weighted(recipe.sums[1], *colour)
        if recipe.gradient:
            third = _gradient(planes[LUMA], at)
        elif recipe.pattern:
            third = _pattern_code(planes[LUMA], at, recipe.circle)
        else:
            third = _weighted(recipe.sums[2], *colour)
        store_four((first + floor, second + floor, third + floor, broadcast(1)), out[chunk])


def picture(name: str, features: Array) -> Array:
    """Back from features to BGR, or to green alone for the sets without blue."""
    if name.startswith("rg-"):
        return features[..., 1]
    sums = np.array(SUMS[name], np.float32)
    return (features - sums[:, 3]) @ np.linalg.inv(sums[:, :3]).T
