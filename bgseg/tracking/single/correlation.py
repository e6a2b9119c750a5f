"""A correlation filter that covers only the object, and changes little from frame to frame.

This is STRCF: Li, Tian, Zuo, Zhang and Yang, CVPR 2018, with a box in place of its spatial weights.
"""

import numpy as np

from bgseg.core.arrays import Array
from bgseg.tracking.single.fourier import Fourier
from bgseg.tracking.single.spectra import accumulate, correlate

INERTIA = 15.0  # the cost of changing the filter: the paper's mu
PENALTIES = (1.0, 10.0)  # on weights outside the object, in the two rounds of ADMM: the paper's gamma
FIRST_LESSONS = 4  # on the first frame, since two rounds from nothing leave much weight outside the object
PEAK_WIDTH = 1 / 16  # of the wanted response, against the object's size
LEAST_SUPPORT = 3.1  # cells on a side, so that the filter of a thin object holds its edges


def fit(weights: Array, sample: Array, wanted: Array, stiffness: float) -> Array:
    """Change the weights, in place, to minimise |response - wanted|^2 + stiffness * |change|^2."""
    response, energy = correlate(weights, sample)
    accumulate(sample, (wanted - response) / (energy + np.float32(stiffness)), weights)
    return weights


class CorrelationFilter:
    """Starts from a square map of an odd side, whose middle holds an object of `size` cells."""

    def __init__(self, features: Array, size: Array) -> None:
        self._side = side = len(features)
        places, window = np.arange(side) - side // 2, np.hanning(side + 2)[1:-1]
        columns, rows = np.clip(np.maximum(size, LEAST_SUPPORT)[:, None] / 2 + 0.5 - abs(places), 0, 1)
        self._window, self._support = Fourier(window, window), Fourier(np.sqrt(rows), np.sqrt(columns))
        peak = np.exp(-0.5 * (places / (PEAK_WIDTH * np.sqrt(size.prod()))) ** 2)
        self._peak, self._frequencies = np.fft.fft(np.fft.ifftshift(peak)).real, np.fft.fftfreq(side)
        sample = self.sample(features)
        self._weights = np.zeros_like(sample)
        for lesson in range(FIRST_LESSONS):
            self.learn(sample, np.zeros(2), INERTIA if lesson else 0)

    def sample(self, features: Array) -> Array:
        """The spectrum of a map that fades towards its border."""
        return self._window.forward(features)

    def respond(self, sample: Array, side: int) -> Array:
        """The response at each shift, interpolated to a larger `side`. No shift is at `side // 2`."""
        spectrum, half = correlate(self._weights, sample)[0], self._side // 2
        padded = np.zeros((half + 1, side), np.complex64)
        padded[:, : half + 1], padded[:, -half:] = spectrum[:, : half + 1], spectrum[:, -half:]
        return np.fft.fftshift(np.fft.irfft2(padded, (side, side), (1, 0))) * (side / self._side) ** 2

    def learn(self, sample: Array, offset: Array, inertia: float = INERTIA) -> None:
        """The object lies `offset` cells from the middle. Moving the wanted peak there saves a new sample."""
        across, down = self._peak * np.exp(-2j * np.pi * np.outer(offset, self._frequencies))
        wanted = np.outer(down[: len(sample)], across).astype(np.complex64)
        first, second = PENALTIES
        weights, cells = self._weights, self._side**2
        free = fit(weights * (inertia / (inertia + first)), sample, wanted, cells * (inertia + first))
        confined = self._support.forward(self._support.inverse(free))
        # The second round stays near the old weights, and near the confined ones less ADMM's multiplier.
        weights *= inertia
        weights += (first + second) * confined
        weights -= first * free
        weights /= inertia + second
        fit(weights, sample, wanted, cells * (inertia + second))

    def merge(self, other: CorrelationFilter) -> None:
        """Become the mean of both."""
        self._weights = (self._weights + other._weights) / 2
