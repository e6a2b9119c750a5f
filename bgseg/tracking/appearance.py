"""What an object looks like: on a grid over its box, each cell's colour and how often the body is there."""

from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image, Mask, read_only
from bgseg.detection.boxes import Blob
from bgseg.kernels.jit import jit_inline, kernel

CELLS = 12  # along each side
BODY = 3  # the plane after blue, green and red
ALIKE = 22.0  # grey levels at which two colours are half alike
SEARCH = 4  # steps to each side
OFF_MASK = 0.7  # what a cell of the body costs on the background, where a perfect match gains 1
PULL = 0.12  # what the edge of the search costs

Edges = tuple[float, float, float, float]


class MaskedImage(NamedTuple):
    image: Image
    mask: Mask

    @classmethod
    def of(cls, image: Image, mask: Mask) -> MaskedImage:
        return cls(read_only(np.ascontiguousarray(image)), read_only(mask))


@jit_inline
def _pixel(mask: Mask, box: Edges, row: int, column: int) -> tuple[int, int]:
    """The middle of a cell, with a row of -1 outside the frame."""
    x = box[0] + (column + 0.5) * (box[2] - box[0]) / CELLS
    y = box[1] + (row + 0.5) * (box[3] - box[1]) / CELLS
    return (int(y), int(x)) if 0 <= x < mask.shape[1] and 0 <= y < len(mask) else (-1, 0)


@jit_inline
def _similarity(image: Image, y: int, x: int, cell: Array) -> float:
    blue, green, red = image[y, x, 0] - cell[0], image[y, x, 1] - cell[1], image[y, x, 2] - cell[2]
    # Brightness changes with the light and the pose, so a difference in hue counts double.
    distance = (abs(blue + green + red) / 3 + abs(blue - green) + abs(red - green)) / ALIKE
    return 1 / (1 + distance * distance)


@kernel
def _learn(image: Image, mask: Mask, box: Edges, rate: float, cells: Array) -> None:
    for row in range(CELLS):
        for column in range(CELLS):
            (y, x), cell = _pixel(mask, box, row, column), cells[row, column]
            if y >= 0:
                cell[BODY] += rate * ((mask[y, x] > 0) - cell[BODY])
                for channel in range(3 if mask[y, x] else 0):
                    cell[channel] += rate / cell[BODY] * (image[y, x, channel] - cell[channel])


@kernel
def _compare(image: Image, mask: Mask, box: Edges, cells: Array) -> tuple[float, float]:
    body = covered = alike = 1e-6
    for row in range(CELLS):
        for column in range(CELLS):
            (y, x), weight = _pixel(mask, box, row, column), cells[row, column, BODY]
            body += weight
            if y >= 0 and mask[y, x] and weight:
                best = 0.0  # limbs swing, so the cells around will do as well
                for near_row in range(max(row - 1, 0), min(row + 2, CELLS)):
                    for near_column in range(max(column - 1, 0), min(column + 2, CELLS)):
                        if cells[near_row, near_column, BODY] >= weight / 2:
                            best = max(best, _similarity(image, y, x, cells[near_row, near_column]))
                covered, alike = covered + weight, alike + weight * best
    return covered / body, (alike - 5e-7) / covered


@kernel
def _locate(image: Image, mask: Mask, box: Edges, step: float, cells: Array) -> tuple[float, float]:
    best, right, down = -np.inf, 0.0, 0.0
    for dy in range(-SEARCH, SEARCH + 1):
        for dx in range(-SEARCH, SEARCH + 1):
            moved = box[0] + dx * step, box[1] + dy * step, box[2] + dx * step, box[3] + dy * step
            body, gain = 1e-6, 0.0
            for row in range(CELLS):
                for column in range(CELLS):
                    (y, x), cell = _pixel(mask, moved, row, column), cells[row, column]
                    if y >= 0:
                        body += cell[BODY]
                        gain += cell[BODY] * (_similarity(image, y, x, cell) if mask[y, x] else -OFF_MASK)
            merit = gain / body - PULL * (dx * dx + dy * dy) / SEARCH**2
            if merit > best:
                best, right, down = merit, dx * step, dy * step
    return right, down


def _edges(box: Blob) -> Edges:
    return float(box[0]), float(box[1]), float(box[2]), float(box[3])


class AppearanceModel:
    def __init__(self, sight: MaskedImage, box: Blob) -> None:
        self._cells = np.zeros((CELLS, CELLS, 4))
        self.learn(sight, box, 1.0)

    def learn(self, sight: MaskedImage, box: Blob, rate: float) -> None:
        _learn(*sight, _edges(box), rate, self._cells)

    def compare(self, sight: MaskedImage, box: Blob) -> tuple[float, float]:
        """With the body in this box: the share of it that lies on the mask, and how alike that part is."""
        return _compare(*sight, _edges(box), self._cells)

    def locate(self, sight: MaskedImage, box: Blob, reach: float) -> tuple[float, float]:
        """The shift (x, y) of at most `reach` pixels that brings the box onto the body."""
        return _locate(*sight, _edges(box), reach / SEARCH, self._cells)
