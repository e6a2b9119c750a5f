"""An object's time in a zone."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bgseg.analytics.config import NamedShape
from bgseg.core.arrays import Shape
from bgseg.core.errors import ParameterError
from bgseg.detection.boxes import Box

LEAVING = 0.25  # of the side of its area: how far out an object must have been, to enter anew


class Zone:
    def __init__(self, mark: NamedShape, shape: Shape) -> None:
        self.name, inside = mark.name, mark.shape.draw(shape)
        if not inside.any():
            raise ParameterError(f"the zone {mark} holds no pixel of the {shape[1]}x{shape[0]} frame")
        self.outlines = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        distances = cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, 3)
        self._distances = np.ceil(distances.clip(0, 255)).astype(np.uint8)

    def distance(self, box: Box) -> int:
        """Of the box's centre, in pixels up to 255. It is 0 inside."""
        rows, columns = self._distances.shape
        row, column = min(max(int(box.cy), 0), rows - 1), min(max(int(box.cx), 0), columns - 1)
        return int(self._distances[row, column])


@dataclass
class ZoneOccupancy:
    """One object in one zone. To start there is an entry."""

    zone: Zone
    seconds: float = 0.0
    entries: int = 0
    _is_inside: bool = False
    _has_left: bool = True

    def note(self, box: Box, elapsed: float) -> None:
        distance, was_inside = self.zone.distance(box), self._is_inside
        self._is_inside = not distance
        self.seconds += elapsed * (was_inside + self._is_inside) / 2
        if self._is_inside:
            self.entries, self._has_left = self.entries + self._has_left, False
        elif distance >= min(LEAVING * math.sqrt(box.area), 255):
            self._has_left = True
