"""What differs from the background in one sample, while nothing is known about the animals."""

from typing import Any, NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image, Mask
from bgseg.kernels import components
from bgseg.kernels.components import LABEL, ROW, START, STOP, Components
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.tracking.arena.background import MedianBackgroundModel

UNIT_GAINS = np.ones(3, np.float32)
CUT = 0.45  # of a blob's contrast; shadows and reflections mostly stay below it
BLUR = 2  # pixels to either side of an outline, between which its step is measured
CONTRAST, GAINED, LOST = range(3)
Place = tuple[Any, Any]  # row and column


class Changes(NamedTuple):
    blobs: Components
    contrast: Array  # the mean difference of each blob
    gained: Array  # the mean step across its outline that the sample has and the background lacks
    lost: Array  # and the other way round

    @property
    def salience(self) -> Array:
        """Large and sharp things stand out, and patches of light do not.

        Lost edges count only half, since an animal hides the edge of a wall against which it lies.
        """
        return np.sqrt(self.blobs.areas) * (self.gained - self.lost / 2)

    def mask(self, shape: tuple[int, ...], chosen: Array) -> Mask:
        mask, is_chosen = np.zeros(shape, np.uint8), np.zeros(len(self.contrast), bool)
        is_chosen[chosen] = True
        components.paint(mask, self.blobs.runs, is_chosen, 255)
        return mask


@jit_inline
def _apart(a: Array, b: Array) -> np.int64:
    """Between two colours, in the channel that differs most."""
    most = np.int64(0)
    for channel in range(3):
        most = max(most, abs(np.int64(a[channel]) - np.int64(b[channel])))
    return most


@kernel
def _cut(runs: Array, sample: Image, floor: Image, sums: Array, mask: Mask) -> None:
    """A blob's contrast is its mean difference weighted by the square, so a faint halo counts little."""
    for run in runs:
        for x in range(run[START], run[STOP]):
            difference = _apart(sample[run[ROW], x], floor[run[ROW], x])
            sums[run[LABEL], 0] += difference**2
            sums[run[LABEL], 1] += difference**3
    for run in runs:
        least = CUT * sums[run[LABEL], 1] / sums[run[LABEL], 0]
        for x in range(run[START], run[STOP]):
            if _apart(sample[run[ROW], x], floor[run[ROW], x]) < least:
                mask[run[ROW], x] = 0


@kernel
def _add_up(runs: Array, sample: Image, floor: Image, sums: Array) -> None:
    for run in runs:
        row, under = sample[run[ROW]], floor[run[ROW]]
        for x in range(run[START], run[STOP]):
            sums[CONTRAST, run[LABEL]] += _apart(row[x], under[x])


@jit_inline
def _add_step(sample: Image, floor: Image, inner: Place, outer: Place, sums: Array) -> None:
    if 0 <= outer[0] < sample.shape[0] and 0 <= outer[1] < sample.shape[1]:
        step = _apart(sample[inner], sample[outer]) - _apart(floor[inner], floor[outer])
        sums[GAINED if step > 0 else LOST] += abs(step)


@kernel
def _add_steps(
    runs: Array, mask: Mask, sample: Image, floor: Image, offsets: Array, is_done: Array, sums: Array
) -> None:
    """At both ends of each row and each column of a blob. The edges of its holes would mislead.

    `offsets` say for each blob where its rows and its columns lie in `is_done`.
    """
    for inward in (1, -1):
        is_done[:] = False
        for index in range(len(runs)):
            run = runs[index if inward > 0 else len(runs) - 1 - index]
            y, label = int(run[ROW]), run[LABEL]
            if not is_done[offsets[label, 1] + y]:
                is_done[offsets[label, 1] + y] = True
                end = run[START] + (inward < 0) * (run[STOP] - run[START] - 1)
                inner = end + inward * min(BLUR, (run[STOP] - run[START] - 1) // 2)
                _add_step(sample, floor, (y, inner), (y, end - inward * BLUR), sums[:, label])
            for x in range(run[START], run[STOP]):
                if not is_done[offsets[label, 0] + x]:
                    is_done[offsets[label, 0] + x] = True
                    inner = min(max(y + inward * BLUR, 0), len(mask) - 1)
                    inner = inner if mask[inner, x] else y
                    _add_step(sample, floor, (inner, x), (y - inward * BLUR, x), sums[:, label])


def changes_in(sample: Image, floor: MedianBackgroundModel) -> Changes:
    """The sample is relit."""
    mask = floor.differences(sample, UNIT_GAINS)
    faint = components.find(mask)
    _cut(faint.runs, sample, floor.picture, np.zeros((len(faint.areas), 2)), mask)
    blobs = components.find(mask)
    blobs = blobs._replace(runs=blobs.runs.copy())
    sums, sides = np.zeros((3, len(blobs.areas))), blobs.boxes[:, 2:] - blobs.boxes[:, :2]
    _add_up(blobs.runs, sample, floor.picture, sums)
    offsets = sides.cumsum().reshape(-1, 2) - blobs.boxes[:, 2:]
    _add_steps(blobs.runs, mask, sample, floor.picture, offsets, np.empty(sides.sum(), bool), sums)
    ends = 2 * sides.sum(axis=1)
    return Changes(blobs, sums[CONTRAST] / blobs.areas, sums[GAINED] / ends, sums[LOST] / ends)


def largest(values: Array, most: int, above: float) -> Array:
    """Their indices, the largest first."""
    chosen = np.flatnonzero(values > above)
    return chosen[(-values[chosen]).argsort(kind="stable")[:most]]
