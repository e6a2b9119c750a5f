"""One object over time: a constant-velocity filter for its place, with its extent, look and travel."""

import math
from collections.abc import Sequence

from bgseg.core.arrays import Array
from bgseg.detection.boxes import Blob
from bgseg.tracking.appearance import AppearanceModel, MaskedImage
from bgseg.tracking.box_size import BoxSizeFilter
from bgseg.tracking.displacement import DisplacementGate

POSITION_GAIN = 0.8
VELOCITY_SECONDS, LOOK_SECONDS = 0.5, 1.0  # time constants
DWARFING = 2.5  # times its area, which no object gains at once
ERRATIC = 0.4  # the IoU of the expected box and the blob, below which a frame counts against steadiness
LENGTH_SECONDS = 0.1  # to go its own length counts as this much time
YOUNG = 3  # hits, before which the filter knows too little to doubt a blob
LEAVING = 0.7  # of its size, to which a border has cut it


class Track:
    def __init__(self, sight: MaskedImage, blob: Blob, time: float) -> None:
        self.id = 0  # until it is confirmed
        self._shape = shape = sight.mask.shape
        self.centre, self.velocity = list(blob.middle), [0.0, 0.0]
        self._extent, self.look, self.travel = (
            BoxSizeFilter(blob, shape),
            AppearanceModel(sight, blob),
            DisplacementGate(blob, shape, time),
        )
        self.box = self.first_box = blob
        self.blob = self._host = blob  # the last that it had to itself, and the last that it was in
        self.born = self.seen = self.alone = time
        self.hits, self._looks, self.area = 1, 1, blob.area
        self.steady = 0.0  # seconds for which it has kept its shape and its course
        self.whole_area = blob.box_area  # of its box when it was last in one piece

    @property
    def size(self) -> list[float]:
        return self._extent.size

    @property
    def is_at_border(self) -> bool:
        return True in self.blob.borders(self._shape)

    def carry(self, camera_motion: Array) -> None:
        """Along with the scene, so that only the object's own motion counts as velocity and as steps."""
        blobs = self.box, self.first_box, self.blob, self._host
        box, self.first_box, self.blob, self._host = (blob.moved(camera_motion) for blob in blobs)
        zoom = box.size[0] / self.size[0]
        self.centre, self.velocity = list(box.middle), [zoom * speed for speed in self.velocity]
        self.area, self.whole_area = zoom**2 * self.area, zoom**2 * self.whole_area
        self._extent.zoom(zoom)
        self.travel.carry(camera_motion)

    def predict(self, elapsed: float) -> None:
        self.area *= self._extent.predict(elapsed) ** 2
        self.centre = self._centre_after(elapsed)
        self.box = self.at(self.centre)

    def ahead(self, seconds: float) -> Blob:
        return self.at(self._centre_after(seconds))

    def _centre_after(self, seconds: float) -> list[float]:
        return [x + speed * seconds for x, speed in zip(self.centre, self.velocity, strict=True)]

    def at(self, centre: Sequence[float], size: Sequence[float] = ()) -> Blob:
        """Its box in another place, with the centre of mass where it last lay in the box."""
        (x, y), (width, height), (middle_x, middle_y) = centre, size or self.size, self.blob.middle
        mass = x + self.blob.cx - middle_x, y + self.blob.cy - middle_y
        return Blob(x - width / 2, y - height / 2, x + width / 2, y + height / 2, self.area, *mass)

    def is_dwarfed_by(self, blob: Blob, time: float) -> bool:
        """More is allowed after a time out of sight, and while it comes into the frame."""
        most = DWARFING * (1 + min(time - self.seen, 1)) * (3 if self.is_at_border else 1)
        return blob.area > most * max(self.area, self.box.box_area / DWARFING)

    def shrink_to(self, blob: Blob) -> None:
        """It was two objects, and this is the one that it follows from now on."""
        self.centre, self._extent = list(blob.middle), BoxSizeFilter(blob, self._shape)
        self.box, self.whole_area = blob, blob.box_area

    def placed_on(self, blob: Blob) -> Blob:
        """Where the object is, if it is in this blob."""
        centre, size = list(blob.middle), list(blob.size)
        for axis in () if self.hits < YOUNG or self._is_entering else (0, 1):
            if not self._extent.is_whole(blob, axis):
                slack, size[axis] = abs(size[axis] - self.size[axis]) / 2, self.size[axis]
                centre[axis] = min(max(self.centre[axis], centre[axis] - slack), centre[axis] + slack)
        return self.at(centre, size)

    @property
    def _is_entering(self) -> bool:
        return not self.id and self.is_at_border

    def observe(self, sight: MaskedImage, blob: Blob, time: float) -> None:
        """The object is alone in this blob."""
        elapsed, placed, overlap = self._since_seen(time), self.placed_on(blob), self.box.iou(blob)
        if self.hits > 1 or overlap:
            lengths = elapsed * math.hypot(*self.velocity) / max(self.size)
            worth = min(max(elapsed, LENGTH_SECONDS * lengths), 1)
            self.steady = max(self.steady + worth * (overlap - ERRATIC) / (1 - ERRATIC), 0)
        self._extent.follow(blob, elapsed, self.travel.steps, self.hits < YOUNG, self._is_entering)
        self.learn_look(sight, placed, time)
        self.blob, self.area, self.alone = blob, blob.area, time
        self._move_to(placed.middle, blob, time)
        self.travel.note(blob, time, bool(self.id))

    def observe_among_others(self, blob: Blob, centre: Sequence[float], time: float) -> None:
        self._move_to(centre, blob, time)
        self.travel.note(self.box, time, bool(self.id))

    def learn_look(self, sight: MaskedImage, box: Blob, time: float) -> None:
        is_part = self.is_at_border and self.exit() is None  # so what it has learnt is soon out of date
        self._looks = 2 if is_part else self._looks + 1
        self.look.learn(sight, box, max(min(self._since_seen(time) / LOOK_SECONDS, 0.5), 1 / self._looks))

    def _since_seen(self, time: float) -> float:
        return max(time - self.seen, 1e-3)

    def _move_to(self, centre: Sequence[float], host: Blob, time: float) -> None:
        elapsed = self._since_seen(time)
        trust = max(min(elapsed / VELOCITY_SECONDS, 0.6), 1 / self.hits)
        for axis in (0, 1):
            error = centre[axis] - self.centre[axis]
            self.centre[axis] += error if self.hits < YOUNG else POSITION_GAIN * error
            self.velocity[axis] += trust * error / elapsed
        self._extent.note_growth(self._host, host, elapsed)
        self._host, self.seen, self.hits = host, time, self.hits + 1
        self.box = self.at(self.centre)

    def exit(self) -> int | None:
        """The side through which it is on its way out; as an index of `Blob.borders`."""
        if True not in (borders := self.box.borders(self._shape)):
            return None
        ahead = (axis + 2 * (speed > 0) for axis, speed in enumerate(self.velocity) if speed)
        return next((side for side in ahead if borders[side]), None)

    def far_exit(self) -> int | None:
        """The side through which it is far on its way out. Someone who stands at a border has none."""
        side = self.exit()
        is_far = side is not None and self.size[side % 2] <= LEAVING * self._extent.uncut[side % 2]
        return side if is_far else None

    def would_turn_back(self, blob: Blob) -> bool:
        """Whether it is far on its way out, and this blob reaches further in."""
        if (side := self.far_exit()) is None:
            return False
        inner = (side + 2) % 4
        reach = (blob[inner] - self.blob[inner]) * (1 if side < 2 else -1)
        return reach > 0.1 * self._extent.uncut[side % 2]
