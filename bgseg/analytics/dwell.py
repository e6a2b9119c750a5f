"""The objects that have arrived and are still there."""

from dataclasses import dataclass

import cv2

from bgseg.core.arrays import Mask
from bgseg.detection.boxes import Blob
from bgseg.tracking.displacement import JOURNEY
from bgseg.tracking.track import Track
from bgseg.tracking.tracker import Detections

STEPS = 3
MOVING_SECONDS = 0.5  # after a step
STAYING = 0.3  # of its area, which the mask must still hold where it stopped


@dataclass
class ActiveObject:
    track: Track
    box: Blob
    travelled: float  # when it last did
    seen: float


class DwellTracker:
    """One that has stopped is known by its place, since its track may not outlast a crowd or a poor mask."""

    def __init__(self, linger: float, patience: float) -> None:
        self._linger, self._patience = max(linger, MOVING_SECONDS), patience
        self._visits: dict[Track, ActiveObject] = {}
        self._time = 0.0

    def update(self, detections: Detections, tracks: list[Track]) -> list[ActiveObject]:
        """Returns those that are in this frame."""
        self._time = time = detections.frame.time
        for track in tracks:
            has_stepped = track.id and track.travel.stepped == time
            if has_stepped and track.travel.exceeds(JOURNEY, min(STEPS, track.hits - 1)):
                self._visits[track] = ActiveObject(track, track.box, time, time)
        for track, visit in list(self._visits.items()):
            if track.seen == time:
                visit.box, visit.seen = track.box, time
            else:
                if detections.camera_motion is not None:
                    visit.box = visit.box.moved(detections.camera_motion)
                if track.far_exit() is None and is_filled(visit.box, detections.sight.mask):
                    visit.seen = time
            if time - visit.travelled > self._linger + 1e-6 or time - visit.seen > self._patience:
                del self._visits[track]
        return [visit for visit in self._visits.values() if visit.seen == time]

    def expected(self, time: float) -> list[Blob]:
        """Where those of the last frame should be by now."""
        return [
            visit.track.ahead(time - self._time) if visit.track.seen == self._time else visit.box
            for visit in self._visits.values()
            if visit.seen == self._time and time - visit.travelled <= self._linger
        ]


def is_filled(box: Blob, mask: Mask) -> bool:
    left, top, right, bottom = (max(round(edge), 0) for edge in box[:4])
    window = mask[top:bottom, left:right]
    return window.size > 0 and cv2.countNonZero(window) >= STAYING * box.area
