"""How much an object has grown: a correlation filter along a ladder of scales.

This is DSST's scale filter: Danelljan, Häger, Khan and Felsberg, BMVC 2014.
"""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.tracking.single.fourier import product
from bgseg.tracking.single.hog import CELL, hog
from bgseg.tracking.single.patches import cut
from bgseg.tracking.single.spectra import accumulate, correlate

RUNGS, STEP = 17, 0.04  # scales, and the logarithm of each against the next
CONTEXT = 1.25  # a rung's extent against the box, so that it holds the object's outline
AREA, SIDES = 768, (2, 16)  # of a rung in pixels, and its least and most cells on a side
VIEW = 2  # the extent from which the rungs are cut, against the middle one
PEAK_WIDTH = 1.3  # of the wanted response, in rungs
FINENESS = 16  # responses between two rungs
RATE, RIDGE = 0.025, 0.01

_PLACES, _FREQUENCIES = np.arange(RUNGS) - RUNGS // 2, np.arange(RUNGS // 2 + 1)
_GROWTHS = STEP * np.linspace(_PLACES[0], _PLACES[-1], FINENESS * (RUNGS - 1) + 1)


def _waves(growth: Array | float) -> Array:
    return np.exp(-2j * np.pi * np.multiply.outer(growth, _FREQUENCIES) / (STEP * RUNGS))


class ScaleFilter:
    """A growth is the logarithm of a ratio of sizes."""

    def __init__(self, image: Image, centre: Array, size: Array) -> None:
        self._rung = CELL * np.clip(np.rint(size * np.sqrt(AREA / size.prod()) / CELL), *SIDES).astype(int)
        places = np.dstack(np.meshgrid(*(np.arange(side) - (side - 1) / 2 for side in self._rung)))
        ladder = np.vstack([places * np.exp(STEP * place) for place in _PLACES])
        self._ladder = (ladder + (VIEW * self._rung - 1) / 2).astype(np.float32)
        waves = _waves(STEP * _PLACES).T
        self._peak = (waves @ np.exp(-0.5 * (_PLACES / PEAK_WIDTH) ** 2)).real
        # What all rungs share is left out, since under the window it would always vote for no growth.
        window = np.hanning(RUNGS + 2)[1:-1]
        waves = window * (waves - np.average(waves, 1, window, keepdims=True))
        self._forward = np.ascontiguousarray(
            np.hstack([waves.real, waves.imag]).reshape(-1, RUNGS), np.float32
        )
        # Each frequency but 0 also stands for its negative.
        self._inverse = _waves(-_GROWTHS) * np.where(_FREQUENCIES, 2, 1)
        sample = self.sample(image, centre, size)
        self._weights, self._energy = np.zeros_like(sample), np.zeros(len(sample))
        self.learn(sample, 0, 1)

    def sample(self, image: Image, centre: Array, size: Array) -> Array:
        """The spectrum along the ladder, with all the features of a rung as channels."""
        view = cut(image, centre, VIEW * CONTEXT * size, VIEW * self._rung)
        rungs = hog(cv2.remap(view, self._ladder, None, cv2.INTER_LINEAR))
        return product(self._forward, rungs.reshape(1, RUNGS, -1)).reshape(len(_FREQUENCIES), 2, 1, -1)

    def growth(self, sample: Array) -> float:
        spectrum = correlate(self._weights, sample)[0][:, 0] / (self._energy + RIDGE)
        response = (self._inverse * spectrum).real.sum(1)
        return float(_GROWTHS[response.argmax()]) if response.max() > 0 else 0

    def learn(self, sample: Array, growth: float, rate: float = RATE) -> None:
        self._energy += rate * (correlate(self._weights, sample)[1][:, 0] - self._energy)
        self._weights *= 1 - rate
        accumulate(sample, (rate * self._peak * _waves(growth)).astype(np.complex64)[:, None], self._weights)
