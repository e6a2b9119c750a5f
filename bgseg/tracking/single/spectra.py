"""Products of spectra with many channels, which are laid out as in fourier.py."""

import numpy as np

from bgseg.core.arrays import Array
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import LANES, broadcast, load, reduce_sum, store


@kernel
def _correlate(weights: Array, sample: Array, response: Array, energy: Array) -> None:
    for v in range(len(sample)):
        for u in range(sample.shape[2]):
            real = imaginary = power = broadcast(0)
            for k in range(0, sample.shape[3], LANES):
                a, b = load(weights[v, 0, u], k), load(weights[v, 1, u], k)
                c, d = load(sample[v, 0, u], k), load(sample[v, 1, u], k)
                real += a * c + b * d
                imaginary += a * d - b * c
                power += c * c + d * d
            response[v, u], energy[v, u] = complex(reduce_sum(real), reduce_sum(imaginary)), reduce_sum(power)


@kernel
def accumulate(sample: Array, shares: Array, weights: Array) -> None:
    """weights += conj(shares) * sample, with one share for all the channels of a frequency."""
    for v in range(len(sample)):
        for u in range(sample.shape[2]):
            a, b = shares[v, u].real, shares[v, u].imag
            for k in range(0, sample.shape[3], LANES):
                c, d = load(sample[v, 0, u], k), load(sample[v, 1, u], k)
                store(load(weights[v, 0, u], k) + a * c + b * d, weights[v, 0, u], k)
                store(load(weights[v, 1, u], k) + a * d - b * c, weights[v, 1, u], k)


def correlate(weights: Array, sample: Array) -> tuple[Array, Array]:
    """Sums over the channels: of conj(weights) * sample, the response, and of |sample|^2, the energy."""
    response, energy = np.empty(sample.shape[::2], np.complex64), np.empty(sample.shape[::2], np.float32)
    _correlate(weights, sample, response, energy)
    return response, energy
