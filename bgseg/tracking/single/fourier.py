"""Fourier transforms of all of a small map's channels at once.

A map is (rows, columns, channels). Its spectrum is (rows // 2 + 1, 2, columns, channels): real parts, then
imaginary ones. At this size, products with the transform's matrices are quicker than an FFT, and they
can leave out the cells that a filter does not cover.
"""

import numpy as np

from bgseg.core.arrays import Array
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import LANES, broadcast, load, store


@kernel
def _multiply(matrix: Array, stack: Array, out: Array) -> None:
    """out[n] = matrix @ stack[n]. Four rows share each load, and the last four may overlap those before."""
    for n in range(len(stack)):
        for x in range(0, stack.shape[2], LANES):
            for start in range(0, len(matrix), 4):
                row = min(start, len(matrix) - 4)
                a = b = c = d = broadcast(0)
                first, second, third, fourth = matrix[row], matrix[row + 1], matrix[row + 2], matrix[row + 3]
                for k in range(matrix.shape[1]):
                    values = load(stack[n, k], x)
                    a += first[k] * values
                    b += second[k] * values
                    c += third[k] * values
                    d += fourth[k] * values
                store(a, out[n, row], x)
                store(b, out[n, row + 1], x)
                store(c, out[n, row + 2], x)
                store(d, out[n, row + 3], x)


def product(matrix: Array, stack: Array) -> Array:
    """matrix @ stack, on one thread. The matrix has four rows or more, and the stack's rows fill lanes."""
    out = np.empty((len(stack), len(matrix), stack.shape[2]), np.float32)
    _multiply(matrix, stack, out)
    return out


class Fourier:
    """Between a square map's spectrum and some of its rows and columns, at least four of each.

    `rows` and `columns` are weights, which apply in both directions. Those of 0 are left out.
    The middle cell is the origin, so the side must be odd.
    """

    def __init__(self, rows: Array, columns: Array) -> None:
        side = len(rows)
        places = np.arange(side) - side // 2
        waves = np.exp(-2j * np.pi * np.outer(np.arange(side), places) / side)
        down, across = (waves * rows)[: side // 2 + 1, rows > 0], (waves * columns)[:, columns > 0]
        down = np.stack([down.real, down.imag], 1).reshape(side + 1, -1)
        across = np.block([[across.real, -across.imag], [across.imag, across.real]])
        # Each frequency but 0 also stands for its negative.
        up = down.T * np.where(np.arange(side + 1) < 2, 1, 2) / side**2
        self._down, self._across, self._up, self._back = (
            np.ascontiguousarray(matrix, np.float32) for matrix in (down, across, up, across.T)
        )

    def forward(self, cells: Array) -> Array:
        rows, columns, channels = cells.shape
        halfway = product(self._down, cells.reshape(1, rows, -1)).reshape(-1, 2 * columns, channels)
        return product(self._across, halfway).reshape(len(halfway), 2, -1, channels)

    def inverse(self, spectrum: Array) -> Array:
        frequencies, channels = len(spectrum), spectrum.shape[3]
        halfway = product(self._back, spectrum.reshape(frequencies, -1, channels))
        cells = product(self._up, halfway.reshape(1, 2 * frequencies, -1))
        return cells.reshape(len(self._up), -1, channels)
