"""Boxes: those that trackers report, and those of a mask's blobs."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from bgseg.core.arrays import Array, Shape
from bgseg.core.homography import project

BORDER = 0.005  # of the frame; a mask may end a little short of the border that cuts its object


class FramePosition(Protocol):
    """A frame, or what stands for one."""

    @property
    def number(self) -> int: ...

    @property
    def time(self) -> float: ...


class Box(NamedTuple):
    """Where one object is in one frame, in input pixels from the top left corner."""

    frame: int
    time: float
    id: int
    x: float
    y: float
    w: float
    h: float
    confidence: float
    cx: float  # the body's centre of mass
    cy: float
    area: float  # of the body, in pixels

    @classmethod
    def around(
        cls,
        frame: FramePosition,
        id: int,
        sides: Sequence[float],
        confidence: float,
        body: Sequence[float] = (),
    ) -> Box:
        """`sides` are x, y, w and h. `body` is cx, cy and area; without it, the body fills the box."""
        x, y, w, h = sides
        values = *sides, confidence, *(body or (x + w / 2, y + h / 2, w * h))
        return cls._make((frame.number, frame.time, id, *(round(float(value), 2) for value in values)))


class TrackerOutput(NamedTuple):
    """What a tracker has to say after a frame."""

    boxes: list[Box]  # of this frame and of earlier ones
    ended: Sequence[int]  # ids
    waits_since: float  # no more boxes will come for frames before this time


class Blob(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    area: float
    cx: float = 0  # the centre of mass
    cy: float = 0

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.bottom - self.top

    @property
    def box_area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def borders(self, shape: Shape) -> tuple[bool, bool, bool, bool]:
        """Which of the frame's it touches: left, top, right and bottom."""
        (left, top, right, bottom), (rows, columns) = self[:4], shape
        across, down = BORDER * columns, BORDER * rows
        return left <= across, top <= down, right >= columns - across, bottom >= rows - down

    def growth_from(self, before: Blob) -> float:
        """The logarithm of the factor that both sides share. One alone changes with a pose or an obstacle."""
        (width, height), (old_width, old_height) = self.size, before.size
        return sorted((0, math.log(width / old_width), math.log(height / old_height)))[1]

    def joined(self, other: Blob) -> Blob:
        left = min(self.left, other.left)
        top = min(self.top, other.top)
        right = max(self.right, other.right)
        bottom = max(self.bottom, other.bottom)
        share = other.area / (self.area + other.area or 1)
        cx, cy = self.cx + share * (other.cx - self.cx), self.cy + share * (other.cy - self.cy)
        return Blob(left, top, right, bottom, self.area + other.area, cx, cy)

    def moved(self, homography: Array) -> Blob:
        """It keeps its proportions, since a box around a turned box would grow with every frame."""
        points = np.add([self.middle] * 3 + [(self.cx, self.cy)], [(0, 0), (1, 0), (0, 1), (0, 0)])
        middle, across, down, centre = project(homography, points)
        zoom = float(np.sqrt(abs(np.linalg.det([across - middle, down - middle]))).clip(0.5, 2))
        half = np.multiply(self.size, zoom / 2)
        return Blob._make(np.r_[middle - half, middle + half, zoom**2 * self.area, centre].tolist())

    def overlap(self, other: Blob) -> float:
        """The area that the two boxes share."""
        width = min(self[2], other[2]) - max(self[0], other[0])
        return width * max(min(self[3], other[3]) - max(self[1], other[1]), 0) if width > 0 else 0

    def iou(self, other: Blob) -> float:
        shared = self.overlap(other)
        return shared / (self.box_area + other.box_area - shared)
