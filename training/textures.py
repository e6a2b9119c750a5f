"""Colours, surfaces, and random fields that change with time."""

import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator

from bgseg.core.arrays import Array, Shape

# These come with scikit-image, and are in the public domain or under CC0.
PHOTOGRAPHS = "astronaut brick camera chelsea coffee grass gravel rocket coins"


@functools.cache
def photographs() -> list[Array]:
    pictures = (getattr(skimage.data, name)() for name in PHOTOGRAPHS.split())
    return [cv2.cvtColor(p, cv2.COLOR_RGB2BGR if p.ndim == 3 else cv2.COLOR_GRAY2BGR) for p in pictures]


def between(random: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm, as sizes, speeds and strengths are."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def colour(random: Generator, darkness: float = 1.7) -> Array:
    """Most of the world is nearly grey."""
    saturation = random.choice([2, 6, 16, 55], p=[0.3, 0.3, 0.22, 0.18])
    return np.float32(np.clip(255 * random.beta(1.2, darkness) + random.normal(0, saturation, 3), 0, 255))


def tinted(plane: Array, tint: Sequence[float] | Array = (1, 1, 1)) -> Array:
    """A plane in three channels. numpy is slow to broadcast along so short an axis."""
    return cv2.merge([plane * np.float32(share) for share in tint])


def over(ground: Array, picture: Array) -> Array:
    """A BGRA picture, whose colours are multiplied by its alpha, laid on the ground."""
    return ground * tinted(1 - picture[..., 3]) + cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)


def part_covered(picture: Array, placing: Array, shape: Shape) -> tuple[Array, tuple[slice, slice]] | None:
    """The part of the scene that a mapped picture covers."""
    rows, columns = picture.shape[:2]
    corners = placing @ ((0, columns, 0, columns), (0, 0, rows, rows), (1, 1, 1, 1))
    (left, top), (right, bottom) = (
        np.maximum(corners.min(1), 0).astype(int),
        np.minimum(corners.max(1) + 1, shape[::-1]).astype(int),
    )
    if right <= left or bottom <= top:
        return None
    moved = placing - ((0, 0, left), (0, 0, top))
    return cv2.warpAffine(picture, moved, (right - left, bottom - top)), np.s_[top:bottom, left:right]


def lay_on(scene: Array, picture: Array, where: tuple[slice, slice]) -> None:
    scene[where] = over(scene[where], picture)


def grain(random: Generator, shape: Shape, cell: float, stretch: float = 1) -> Array:
    """Smooth noise of deviation about 1, in blotches `cell` pixels high."""
    cells = math.ceil(shape[0] / cell) + 1, math.ceil(shape[1] / (cell * stretch)) + 1
    return cv2.resize(random.standard_normal(cells, np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


def region(random: Generator, shape: Shape) -> Array:
    """From 0 to 1: a part of the view, which lies below a horizon or has any outline."""
    if random.random() < 0.5:
        rows, columns = np.indices(shape, np.float32)
        height = (
            rows - random.normal(0, 0.2) * (columns - shape[1] / 2) - random.uniform(-0.3, 0.7) * shape[0]
        )
        return np.clip(height / between(random, 1, 10), 0, 1)
    level = grain(random, shape, random.uniform(40, 130)) + random.uniform(-0.7, 0.8)
    return np.clip(level * between(random, 3, 40), 0, 1)


def surface(random: Generator, shape: Shape, pictures: Sequence[Array], kind: str | None = None) -> Array:
    """A float32 BGR picture: part of a `photo`, a `clutter` of shapes, or `plain` ground."""
    kind = kind or random.choice(["photo", "clutter", "plain"], p=[0.4, 0.35, 0.25])
    if kind == "photo":
        return _part_of(random, shape, pictures[random.integers(len(pictures))])
    canvas, palette = (
        np.empty((*shape, 3), np.uint8),
        [colour(random, 1.4) for _ in range(random.integers(2, 12))],
    )
    canvas[:], angle = palette[0], random.choice([0, random.uniform(0, 180)])
    for _ in range(int(between(random, 4, 150)) if kind == "clutter" else random.choice([0, 0, 2, 6])):
        size = 2 + 0.7 * max(shape) * random.random() ** 3
        sides = (
            (size * between(random, 0.05, 1.5), size)
            if kind == "clutter"
            else (random.uniform(1, 5), 4 * size)
        )
        box = (
            tuple(random.random(2) * shape[::-1]),
            sides,
            float(angle + random.choice([0, 90, 30]) + random.normal(0, 3)),
        )
        paint = (palette[random.integers(len(palette))] * random.uniform(0.7, 1.2)).tolist()
        if random.random() < 0.2:
            cv2.ellipse(canvas, box, paint, -1, cv2.LINE_AA)
        else:
            cv2.fillPoly(canvas, [np.int32(16 * cv2.boxPoints(box))], paint, cv2.LINE_AA, 4)
    shading = 1 + random.uniform(0, 0.15) * grain(random, shape, between(random, 8, 90))
    for _ in range(2):
        shading += between(random, 0.003, 0.12) * grain(
            random, shape, between(random, 1, 7), between(random, 0.7, 4)
        )
    return canvas * shading[..., None]


def _part_of(random: Generator, shape: Shape, picture: Array) -> Array:
    zoom = min(between(random, 0.6, 3.5), picture.shape[0] / shape[0], picture.shape[1] / shape[1])
    rows, columns = (max(int(side * zoom), 1) for side in shape)
    top, left = random.integers(picture.shape[0] - rows + 1), random.integers(picture.shape[1] - columns + 1)
    part = cv2.resize(
        picture[top : top + rows, left : left + columns], shape[::-1], interpolation=cv2.INTER_AREA
    )
    part = np.float32(part[:, :: random.choice([1, -1]), random.permutation(3)])
    grey, mean = part.mean(2, keepdims=True), part.mean((0, 1))
    part = grey + random.uniform(0.1, 1.1) * (part - grey)
    return np.float32((part - mean) * random.uniform(0.4, 1.2) + 0.6 * mean + 0.4 * colour(random, 1.3)).clip(
        0, 255
    )


class Field:
    """Smooth noise that drifts by `velocity` pixels a frame, and forgets itself in `memory` frames."""

    def __init__(
        self,
        random: Generator,
        shape: Shape,
        cell: Sequence[float],
        memory: float,
        velocity: Sequence[float] = (0, 0),
    ) -> None:
        self._random, self._shape, self._cell, self._memory, self._velocity = (
            random,
            shape,
            cell,
            memory,
            velocity,
        )
        self._cells = math.ceil(shape[0] / cell[1]) + 5, math.ceil(shape[1] / cell[0]) + 5
        # Two stages of forgetting make the motion smooth.
        self._state, self._time = random.standard_normal((2, *self._cells), np.float32), 0

    def at(self, time: int) -> Array:
        for _ in range(min(time - self._time, 4)):
            kept = math.exp(-max((time - self._time) / 4, 1) / self._memory)
            fresh = self._random.standard_normal(self._cells, np.float32)
            self._state[0] = kept * self._state[0] + math.sqrt(1 - kept**2) * fresh
            self._state[1] = kept * self._state[1] + (1 - kept) * math.sqrt(1 + kept**2) * self._state[0]
        self._time = time
        (across, down), (vx, vy) = self._cell, self._velocity
        finer = 2 if min(self._cell) > 3 else 1  # bilinear steps would show in large cells
        state = cv2.pyrUp(self._state[1]) * 1.5 if finer == 2 else self._state[1] * 1.3
        placing = np.array(
            [[finer / across, 0, -finer * vx * time / across], [0, finer / down, -finer * vy * time / down]]
        )
        return cv2.warpAffine(
            state, placing, self._shape[::-1], None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_WRAP
        )
