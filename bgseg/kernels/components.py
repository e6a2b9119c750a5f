"""The connected parts of a mask, as runs of pixels. Masks are mostly empty, so this beats a label image."""

from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Mask
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES, load, reduce_any

ROW, START, STOP, LABEL = range(4)


class Components(NamedTuple):
    runs: Array  # (run, 4): ROW, START, STOP, LABEL
    areas: Array  # by label
    boxes: Array  # (label, 4): left, top, right, bottom; the last two lie just outside


@jit_inline
def _skip(row: Array, x: int, value: int) -> int:
    """The first column from x on that does not hold `value`."""
    while x + LANES <= len(row) and not reduce_any(load(row, x) != value):
        x += LANES
    while x < len(row) and row[x] == value:
        x += 1
    return x


@jit_inline
def _root(runs: Array, run: int) -> int:
    while runs[run, LABEL] != run:
        runs[run, LABEL] = runs[runs[run, LABEL], LABEL]
        run = runs[run, LABEL]
    return run


@kernel
def _find_runs(mask: Mask, runs: Array) -> tuple[int, int]:
    """Until the end, a run's label is an earlier run of its component. Returns how many runs and labels."""
    count = above = 0
    for y in range(len(mask)):
        row, row_start = mask[y], count
        start = _skip(row, 0, 0)
        while start < len(row):
            stop = _skip(row, start + 1, 255)
            runs[count, ROW], runs[count, START], runs[count, STOP], runs[count, LABEL] = (
                y,
                start,
                stop,
                count,
            )
            while above < row_start and runs[above, STOP] + 1 <= start:
                above += 1
            touching = above
            while touching < row_start and runs[touching, START] < stop + 1:
                a, b = _root(runs, touching), _root(runs, count)
                runs[max(a, b), LABEL] = min(a, b)
                touching += 1
            count += 1
            start = _skip(row, stop + 1, 0)
        above = row_start
    labels = 0
    for run in range(count):
        parent = runs[run, LABEL]
        runs[run, LABEL] = labels if parent == run else runs[parent, LABEL]
        labels += parent == run
    return count, labels


@kernel
def _measure(runs: Array, areas: Array, boxes: Array) -> None:
    for run in runs:
        label, box = run[LABEL], boxes[run[LABEL]]
        if not areas[label]:
            box[0], box[1] = run[START], run[ROW]
        box[0], box[2], box[3] = min(box[0], run[START]), max(box[2], run[STOP]), run[ROW] + 1
        areas[label] += run[STOP] - run[START]


@kernel
def paint(mask: Mask, runs: Array, chosen: Array, value: int) -> None:
    """Set the pixels of the chosen components."""
    for run in runs:
        if chosen[run[LABEL]]:
            mask[run[ROW], run[START] : run[STOP]] = value


def find(mask: Mask) -> Components:
    """The 8-connected parts of the foreground."""
    runs = np.empty((len(mask) * (mask.shape[1] // 2 + 1), 4), np.int32)  # only what is used takes memory
    count, labels = _find_runs(mask, runs)
    found = Components(runs[:count], np.zeros(labels, np.int32), np.zeros((labels, 4), np.int32))
    _measure(*found)
    return found
