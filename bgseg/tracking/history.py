"""A track's boxes wait until it is known to be real, and to have been where they say."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Shape
from bgseg.detection.boxes import Blob, Box

ALONE, AMONG_OTHERS, UNSEEN = 1.0, 0.5, 0.25  # confidences
LONGEST_GAP = 2.0  # seconds that are filled


class Observation(NamedTuple):
    number: int
    time: float
    box: Blob
    confidence: float


class ObservationBuffer:
    def __init__(self, shape: Shape, lag: float) -> None:
        self._shape, self._lag = shape, lag
        self._waiting: deque[Observation] = deque()
        self._last: Observation | None = None  # that was handed out

    @property
    def waits_since(self) -> float:
        return self._waiting[0].time if self._waiting else math.inf

    def add(self, sighting: Observation) -> None:
        self._waiting.append(sighting)
        while sighting.time - self._waiting[0].time > self._lag:
            self._last = self._waiting.popleft()

    def hand_out(self, id: int) -> Iterator[Box]:
        """All that wait. The last of them is a sure one."""
        gap: list[Observation] = []
        for sighting in self._waiting:
            if sighting.confidence == UNSEEN:
                gap.append(sighting)
                continue
            if gap and self._last and gap[-1].time - self._last.time <= LONGEST_GAP:
                yield from (self._box(id, one) for one in _between(self._last, gap, sighting))
            yield self._box(id, sighting)
            gap, self._last = [], sighting
        self._waiting.clear()

    def _box(self, id: int, sighting: Observation) -> Box:
        (rows, columns), box = self._shape, sighting.box
        left, top = min(max(box.left, 0), columns - 1), min(max(box.top, 0), rows - 1)
        right, bottom = max(min(box.right, columns), left + 1), max(min(box.bottom, rows), top + 1)
        body = min(max(box.cx, left), right), min(max(box.cy, top), bottom), box.area
        return Box.around(sighting, id, (left, top, right - left, bottom - top), sighting.confidence, body)


def _between(before: Observation, gap: Sequence[Observation], after: Observation) -> Iterator[Observation]:
    for sighting in gap:
        share = (sighting.time - before.time) / (after.time - before.time)
        yield sighting._replace(box=Blob._make(before.box + share * np.subtract(after.box, before.box)))
