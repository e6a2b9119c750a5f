"""How much brighter a whole frame is than the preceding ones, judged where its gradients are still theirs."""

import math

import numpy as np

from bgseg.core.arrays import Array
from bgseg.kernels.jit import kernel

GRID = (24, 32)
SAMPLES = 4  # along each side of a cell
LEAST_AGREEING = 0.25  # with fewer, it is an object that fills the view, not the light
RATE = 0.02


@kernel
def _thumbnail(luma: Array, columns: Array, out: Array) -> None:
    out[:] = 0
    for y in range(SAMPLES * GRID[0]):
        row, cells = luma[y * len(luma) // (SAMPLES * GRID[0])], out[y // SAMPLES]
        for cell in range(len(cells)):
            total = 0
            for k in range(SAMPLES):
                total += row[columns[SAMPLES * cell + k]]
            cells[cell] += total
    for y, x in np.ndindex(out.shape):
        out[y, x] = np.log(out[y, x] / np.float32(SAMPLES**2) + np.float32(2))


@kernel
def _agreeing(change: Array, out: Array) -> int:
    """The changes that are like those above and to the left. Returns their count."""
    count = 0
    for y in range(1, GRID[0]):
        for x in range(1, GRID[1]):
            out[count] = here = change[y, x]
            count += abs(here - change[y - 1, x]) + abs(here - change[y, x - 1]) < 0.1
    return count


@kernel
def _creep(scene: Array, change: Array, shift: float) -> None:
    """Towards the new light, no faster than a background model can follow."""
    for y, x in np.ndindex(scene.shape):
        own = float(change[y, x]) - shift
        scene[y, x] += RATE * min(max(own, -0.1), 0.1) + min(max(shift, -0.001), 0.001)


class Exposure:
    """`scene` is a running thumbnail of log brightness, in which a change of light is a constant."""

    def __init__(self, scene: Array, width: int) -> None:
        self._scene, self._change = scene, np.empty_like(scene)
        self._columns = (np.arange(SAMPLES * GRID[1]) * width // (SAMPLES * GRID[1])).astype(np.uintp)
        self._agreeing = np.empty((GRID[0] - 1) * (GRID[1] - 1), np.float32)

    def start(self, luma: Array) -> None:
        _thumbnail(luma, self._columns, self._scene)

    def follow(self, luma: Array) -> float:
        """The gain that brings a frame to the scene's light."""
        _thumbnail(luma, self._columns, self._change)
        self._change -= self._scene
        found, shift = self._agreeing[: _agreeing(self._change, self._agreeing)], 0.0
        if len(found) >= LEAST_AGREEING * len(self._agreeing):
            found.sort()
            shift = float(found[(len(found) - 1) // 2] + found[len(found) // 2]) / 2
        _creep(self._scene, self._change, shift)
        return math.exp(-shift)
