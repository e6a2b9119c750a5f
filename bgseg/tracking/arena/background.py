"""The arena without its animals, and what differs from it in a frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Mask, read_only
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES, broadcast, load, maximum, reduce_any

PROBES = 1000  # pixels on which light and noise are measured
MOST_GAIN = 4.0
DARK = 4.0  # added to both sides of a ratio of levels, which near black would be mere noise
GAIN_STEPS = 256  # for each doubling, in the histogram of ratios
SIGMAS, LEAST_TOLERANCE = 4.0, 7.0  # a difference below both is noise
SIGMA_PER_MAD = 1.48
LEAST_SALIENCE = 3.0  # of a blob that may be an animal, in tolerances of the noise


@kernel
def _median_row(rows: Array, median: Array, trial: Array, below: Array) -> None:
    """Bit by bit from the highest: the greatest level that at most half of the values lie below."""
    median[:] = 0
    for bit in range(7, -1, -1):
        for x in range(len(median)):
            trial[x], below[x] = median[x] | (1 << bit), 0
        for index in range(len(rows)):
            row = rows[index]
            for x in range(len(median)):
                below[x] += row[x] < trial[x]
        for x in range(len(median)):
            median[x] = trial[x] if below[x] <= len(rows) // 2 else median[x]


def median_of(images: Sequence[Image]) -> Image:
    """Of at most 255 pictures, with no second copy of them."""
    median = np.empty_like(images[0])
    trial, below = np.empty((2, median[0].size), np.uint8)
    for y, row in enumerate(median):
        _median_row(np.array([image[y].ravel() for image in images]), row.ravel(), trial, below)
    return median


@kernel
def _median_ratios(
    image: Array, floor: Array, probes: Array, logs: Array, counts: Array, steps: Array
) -> None:
    middle = counts.shape[1] // 2
    for probe in probes:
        for channel in range(3):
            step = logs[floor[probe, channel]] - logs[image[probe, channel]]
            counts[channel, middle + min(max(step, -middle), middle)] += 1
    for channel in range(3):
        step, passed = -1, 0
        while 2 * passed < len(probes):
            step += 1
            passed += counts[channel, step]
        steps[channel] = step - middle


_LOGS = np.rint(GAIN_STEPS * np.log2(np.arange(256) + DARK)).astype(np.int32)
_RATIOS = 2 * round(GAIN_STEPS * np.log2(MOST_GAIN)) + 1


@jit_inline
def _is_quiet(row: Array, floor: Array, gains: Array, start: int, least: np.float32) -> bool:
    """Whether sixteen pixels all lie within the least of their tolerances, as nearly all do."""
    largest = broadcast(0)
    for part in range(0, 3 * LANES, LANES):
        largest = maximum(
            largest, abs(load(row, start + part) * load(gains, part) - load(floor, start + part))
        )
    return not reduce_any(largest > least)


@kernel
def _differ(image: Array, floor: Array, gains: Array, tolerances: Array, least: Array, mask: Mask) -> None:
    width = mask.shape[1]
    for y in range(len(mask)):
        row, under = image[y], floor[y]
        for start in range(0, width, LANES):
            if start + LANES <= width and _is_quiet(
                row, under, gains, 3 * start, np.float32(least[y, start // LANES])
            ):
                continue
            for x in range(start, min(start + LANES, width)):
                for channel in range(3):
                    difference = row[3 * x + channel] * gains[channel] - np.float32(under[3 * x + channel])
                    if difference < -np.float32(tolerances[y, x, 0]) or difference > tolerances[y, x, 1]:
                        mask[y, x] = 255


class MedianBackgroundModel:
    """A picture of the background, and by how much each pixel may be darker or lighter than it."""

    def __init__(self, picture: Image, watched: Mask | None, noise: float = LEAST_TOLERANCE) -> None:
        self.picture, self.watched, self.noise = picture.copy(), watched, noise
        self.shape = picture.shape[0], picture.shape[1]
        places = np.arange(picture.size // 3) if watched is None else np.flatnonzero(watched)
        self._probes = np.sort(np.random.default_rng(0).choice(places, PROBES))
        self.tolerate(noise)

    @property
    def least_salience(self) -> float:
        return LEAST_SALIENCE * self.noise

    def tolerate(self, levels: Array | float) -> None:
        """One number, or for each pixel two: darker and lighter."""
        self._tolerances = np.empty((*self.shape, 2), np.uint8)
        self._tolerances[:] = np.minimum(levels, 255)
        starts = np.arange(0, 2 * self.shape[1], 2 * LANES)
        self._least = np.minimum.reduceat(self._tolerances.reshape(self.shape[0], -1), starts, axis=1)

    def gains(self, image: Image) -> Array:
        """For each channel, the factor that brings a frame to the light of the background."""
        steps, counts = np.empty(3, np.float32), np.zeros((3, _RATIOS), np.int32)
        _median_ratios(
            read_only(image.reshape(-1, 3)), self.picture.reshape(-1, 3), self._probes, _LOGS, counts, steps
        )
        return np.exp2(steps / GAIN_STEPS)

    def relit(self, image: Image) -> Image:
        return cv2.transform(image, np.diag(self.gains(image)))

    def measure_noise(self, images: Sequence[Image]) -> None:
        """Tolerate the noise of these relit pictures, and no more."""
        levels = np.array([image.reshape(-1, 3)[self._probes] for image in images], np.float32)
        deviations = np.abs(levels - self.picture.reshape(-1, 3)[self._probes])
        self.noise = max(SIGMAS * SIGMA_PER_MAD * float(np.median(deviations)), LEAST_TOLERANCE)
        self.tolerate(self.noise)

    def differences(self, image: Image, gains: Array) -> Mask:
        mask, rows = np.zeros(self.shape, np.uint8), self.shape[0]
        floor, pattern = self.picture.reshape(rows, -1), np.tile(gains, LANES)
        _differ(read_only(image.reshape(rows, -1)), floor, pattern, self._tolerances, self._least, mask)
        return mask if self.watched is None else cv2.bitwise_and(mask, self.watched, mask)

    def learn(self, image: Image, rate: float, spared: Mask) -> None:
        """Follow light that changes in places, and take in what is left lying."""
        blend = cv2.addWeighted(self.picture, 1 - rate, self.relit(image), rate, 0)
        cv2.copyTo(blend, cv2.bitwise_not(spared), self.picture)
