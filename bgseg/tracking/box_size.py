"""An object's width and height, which its blob shows only roughly."""

import math

from bgseg.core.arrays import Shape
from bgseg.detection.boxes import Blob

# Time constants, in seconds.
WIDENING_SECONDS, NARROWING_SECONDS, RIGID_SECONDS = 0.22, 0.7, 0.1
GROWTH_SECONDS = 1.0  # to learn how fast both sides grow, and to forget it
SUDDEN, DOUBT = 0.35, 8  # a side that changes by this share at once is followed this many times more slowly
RIGID, RIGID_STEPS, RIGID_FRAMES = 0.08, 2, 3  # a share within which proportions hold, and for how long


class BoxSizeFilter:
    def __init__(self, blob: Blob, shape: Shape) -> None:
        self.size, self._shape = list(blob.size), shape
        self.uncut = list(blob.size)  # when no border last cut it
        self._growth, self._growths = 0.0, 0  # of the size's logarithm, each second; and how often measured
        self._aspect, self._kept_for, self._kept_since = blob.size[0] / blob.size[1], 0, 0  # frames; a step

    def zoom(self, factor: float) -> None:
        self.size, self.uncut = ([factor * side for side in sides] for sides in (self.size, self.uncut))

    def predict(self, elapsed: float) -> float:
        """Returns the factor by which the sides grow."""
        self._growth *= math.exp(-elapsed / GROWTH_SECONDS)
        factor = math.exp(self._growth * elapsed)
        self.size = [factor * side for side in self.size]
        return factor

    def is_cut(self, blob: Blob, axis: int) -> bool:
        return True in blob.borders(self._shape)[axis::2]

    def is_whole(self, blob: Blob, axis: int) -> bool:
        """A sudden change of size is more likely something in the way."""
        return abs(blob.size[axis] - self.size[axis]) < SUDDEN * self.size[axis] or self.is_cut(blob, axis)

    def note_growth(self, before: Blob, after: Blob, elapsed: float) -> None:
        changes = (math.log(now / then) for now, then in zip(after.size, before.size, strict=True))
        is_cut = True in before.borders(self._shape) + after.borders(self._shape)
        if not is_cut and max(map(abs, changes)) < SUDDEN:
            self._growths += 1
            trust = min(max(elapsed / GROWTH_SECONDS, 1 / (self._growths + 2)), 0.5)
            self._growth += trust * (after.growth_from(before) / elapsed - self._growth)

    def follow(self, blob: Blob, elapsed: float, steps: int, is_young: bool, is_entering: bool) -> None:
        """`steps` are those that the object has taken so far."""
        is_rigid = self._is_rigid(blob, steps)
        for axis in (0, 1):
            error, is_cut = blob.size[axis] - self.size[axis], self.is_cut(blob, axis)
            seconds = WIDENING_SECONDS if error > 0 else NARROWING_SECONDS
            seconds *= 1 if is_entering or self.is_whole(blob, axis) else DOUBT
            trust = min(elapsed / (RIGID_SECONDS if is_rigid else seconds), 0.7)
            self.size[axis] += error * (1 if is_young or is_cut else trust)
            self.uncut[axis] = max(self.size[axis], self.uncut[axis] * is_cut)

    def _is_rigid(self, blob: Blob, steps: int) -> bool:
        """Legs change a blob's proportions, and so does an obstacle that the object passes."""
        aspect, self._kept_for = blob.size[0] / blob.size[1], self._kept_for + 1
        if abs(math.log(aspect / self._aspect)) > RIGID:
            self._aspect, self._kept_for, self._kept_since = aspect, 0, steps
        return self._kept_for >= RIGID_FRAMES and steps - self._kept_since >= RIGID_STEPS
