"""Counting the objects that cross a line."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2

from bgseg.analytics.config import NamedShape
from bgseg.core.arrays import Shape
from bgseg.core.errors import ParameterError
from bgseg.detection.boxes import Box

# An object has settled on a side once it has been this far in: at once, in its longer sides; or after some
# seconds, in its widths across the line.
FAR, NEAR, SETTLING_SECONDS = 0.5, 1 / 3, 1.2


class Crossing(NamedTuple):
    line: str
    id: int
    frame: int  # the first in which the object's centre is on the new side
    time: float
    direction: str


class Line:
    def __init__(self, mark: NamedShape, shape: Shape) -> None:
        start, stop = mark.shape.corners(shape)
        self.name, self.ends = mark.name, (start, stop)
        self._start, end = (complex(*point) for point in self.ends)
        if end == self._start or not cv2.clipLine((0, 0, shape[1] + 1, shape[0] + 1), *self.ends)[0]:
            raise ParameterError(f"the line {mark} has no length in the {shape[1]}x{shape[0]} frame")
        self._length, self._along = abs(end - self._start), (end - self._start) / abs(end - self._start)
        self._across = normal = 1j * self._along
        is_upright = abs(normal.real) >= abs(normal.imag)
        self.directions = ("left", "right") if is_upright else ("up", "down")
        self._sign = math.copysign(1, normal.real if is_upright else normal.imag)

    def place(self, box: Box) -> tuple[float, float]:
        """The centre's way along the line, from 0 to 1, and its pixels to the right of it or below it."""
        point = (complex(box.cx, box.cy) - self._start) / self._along
        return point.real / self._length, self._sign * point.imag

    def width_across(self, box: Box) -> float:
        return box.w * abs(self._across.real) + box.h * abs(self._across.imag)


@dataclass
class LineCrossingState:
    """One object at one line. To dither is to go to and fro before it has settled on a side."""

    line: Line
    _place: tuple[float, float] | None = None
    _net: int = 0  # crossings to the right or down, less the others
    _crossed: Box | None = None
    _depth: float = 0  # the furthest that it has been on this side

    def note(self, box: Box) -> list[Crossing]:
        (along, across), before = (place := self.line.place(box)), self._place
        self._place = place
        if before and (before[1] >= 0) != (across >= 0):
            self._depth, share = 0, before[1] / (before[1] - across)
            if 0 <= before[0] + share * (along - before[0]) <= 1:
                self._net, self._crossed = self._net + (1 if across >= 0 else -1), box
        if not self._crossed:
            return []
        self._depth, has_waited = (
            max(self._depth, abs(across)),
            box.time - self._crossed.time >= SETTLING_SECONDS,
        )
        needed = NEAR * self.line.width_across(box) if has_waited else FAR * max(box.w, box.h)
        return self.settle() if self._depth >= needed else []

    def settle(self) -> list[Crossing]:
        net, box, self._net, self._crossed = self._net, self._crossed, 0, None
        if not net or not box:
            return []
        return [Crossing(self.line.name, box.id, box.frame, box.time, self.line.directions[net > 0])]
