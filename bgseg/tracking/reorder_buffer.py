"""Putting boxes that come late back into the order of their frames."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bgseg.detection.boxes import Box, FramePosition, TrackerOutput


class FrameTracks(NamedTuple):
    """All the boxes of one frame."""

    number: int
    time: float
    boxes: list[Box]
    ended: Sequence[int]  # ids that have no later box


class ReorderBuffer:
    """A reorder buffer with one entry for each frame."""

    def __init__(self) -> None:
        self._waiting: dict[int, FrameTracks] = {}

    @property
    def start_time(self) -> float:
        """The time of the oldest buffered frame, or infinity."""
        return next((roll.time for roll in self._waiting.values()), math.inf)

    def add(self, frame: FramePosition, tracked: TrackerOutput) -> list[FrameTracks]:
        """Buffer the tracker's output for `frame`, and return the frames whose boxes are now complete."""
        self._waiting[frame.number] = FrameTracks(frame.number, frame.time, [], tracked.ended)
        for box in tracked.boxes:
            if box.frame in self._waiting:
                roll = self._waiting[box.frame]
                roll.boxes.append(box._replace(time=roll.time))
        return self.release(tracked.waits_since)

    def release(self, before: float) -> list[FrameTracks]:
        numbers = []
        for number, roll in self._waiting.items():
            if roll.time >= before:
                break
            roll.boxes.sort()
            numbers.append(number)
        return [self._waiting.pop(number) for number in numbers]
