"""Whether a blob gets anywhere, which leaves, ripples and a clock's digits do not."""

import math
from dataclasses import dataclass

from bgseg.core.arrays import Array, Shape
from bgseg.detection.boxes import Blob

STEP = 0.08  # of the object's size
LARGEST_SIZE = 1 / 8  # of the frame; a larger object need not go further
FADING = 0.95  # with each step, so that a long wait with flicker does not hide the walk that follows
JOURNEY = 0.5  # of its size, from which on it has clearly gone somewhere
STRAIGHT = 0.6  # the distance over the length of the way
PAUSE = 2.0  # seconds with no step, after which the next one is a new start
# Someone who walks up to the camera, or out of a door, stays in one place, but is large and keeps growing.
LOOMING, LOOMING_STEPS, LOOMING_SECONDS = 1.4, 3, 1.5  # the first is a factor on the area
LOOMING_AREA, LOOMING_SIDE = 0.005, 0.06  # of the frame; a line of text is lower
SMOOTHING_SECONDS = 0.5


@dataclass
class DisplacementAccumulator:
    anchor: Blob  # where the last step ended
    steps: int = 0
    length: float = 0.0
    distance: complex = 0j

    def step(self, to: Blob, step: complex) -> None:
        self.anchor, self.steps = to, self.steps + 1
        self.length, self.distance = FADING * self.length + abs(step), FADING * self.distance + step

    def forget_if_over(self, distance: float) -> None:
        if abs(self.distance) >= distance:
            self.length, self.distance = 0.0, 0j

    def exceeds(self, distance: float) -> bool:
        return abs(self.distance) >= max(distance, STRAIGHT * self.length)


class DisplacementGate:
    def __init__(self, blob: Blob, shape: Shape, time: float) -> None:
        self.stepped = self.started = self._born = self._noted = time
        self._area = blob.area
        self._across, self._towards, self._shape = (
            DisplacementAccumulator(blob),
            DisplacementAccumulator(blob),
            shape,
        )

    @property
    def steps(self) -> int:
        return self._across.steps

    def carry(self, camera_motion: Array) -> None:
        self._area /= self._towards.anchor.area
        for way in (self._across, self._towards):
            way.anchor = way.anchor.moved(camera_motion)
        self._area *= self._towards.anchor.area

    def note(self, blob: Blob, time: float, is_confirmed: bool) -> None:
        if is_confirmed and time - self.stepped > PAUSE:
            # It has arrived, and a twitch of its mask must not pass for more travel.
            self._across.forget_if_over(JOURNEY * self._unit(blob))
            self._towards.forget_if_over(math.log(LOOMING))
        shift = self._shift(self._across.anchor, blob)
        if has_stepped := abs(shift) >= max(STEP * self._unit(blob), 1):
            self._across.step(blob, shift)
        # Smoothed, since the mask of a faint object flickers by more than it grows.
        self._area += min((time - self._noted) / SMOOTHING_SECONDS, 1) * (blob.area - self._area)
        self._noted = time
        if abs(growth := math.log(self._area / self._towards.anchor.area)) >= STEP:
            self._towards.step(blob._replace(area=self._area), growth)
            has_stepped |= self._looms()
        if has_stepped:
            self.started, self.stepped = time if time - self.stepped > PAUSE else self.started, time

    def _shift(self, before: Blob, after: Blob) -> complex:
        """As x + yj. Opposite sides must move alike, so a blob that only grows has none.

        A side that the frame cuts off has no say.
        """
        parts, was_cut, is_cut = [], before.borders(self._shape), after.borders(self._shape)
        for axis in (0, 1):
            near, far = after[axis] - before[axis], after[axis + 2] - before[axis + 2]
            near = far if was_cut[axis] or is_cut[axis] else near
            far = near if was_cut[axis + 2] or is_cut[axis + 2] else far
            parts.append(min(near, far, key=math.fabs) if near * far > 0 else 0)
        return complex(*parts)

    def _unit(self, blob: Blob) -> float:
        return min(*blob.size, LARGEST_SIZE * min(self._shape))

    def _looms(self) -> bool:
        way = self._towards
        is_large = way.anchor.area >= LOOMING_AREA * math.prod(self._shape)
        is_large &= min(way.anchor.size) >= LOOMING_SIDE * min(self._shape)
        has_lasted = self._noted - self._born >= LOOMING_SECONDS and way.steps >= LOOMING_STEPS
        return is_large and has_lasted and way.exceeds(math.log(LOOMING))

    def exceeds(self, share: float, steps: int) -> bool:
        """Whether it has come this share of its size, fairly straight and in as many steps, or looms."""
        way = self._across
        return (way.steps >= steps and way.exceeds(share * self._unit(way.anchor))) or self._looms()
