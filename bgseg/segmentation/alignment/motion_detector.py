"""Noticing, from a thumbnail now and then, that the camera has turned or zoomed. Shake does not count."""

import math

import cv2

from bgseg.core.arrays import Array
from bgseg.core.frames import Frame
from bgseg.core.homography import reach
from bgseg.segmentation.alignment.registration import SURE_SUPPORT, register

PERIOD = 0.5  # seconds between looks
PIXELS = 160 * 120
TRAVEL, LOOKS = 0.08, 2  # of the frame's longer side, in this many looks in a row


class CameraMotionDetector:
    def __init__(self) -> None:
        self._anchor: Array | None = None
        self._due, self._away = -math.inf, 0

    def sees_travel(self, frame: Frame) -> bool:
        if frame.time < self._due:
            return False
        self._due = frame.time + PERIOD
        scale = min(math.sqrt(PIXELS / math.prod(frame.shape)), 1)
        rows, columns = (math.ceil(side * scale) for side in frame.shape)
        small = cv2.cvtColor(frame.picture.downsample((rows, columns)), cv2.COLOR_BGR2GRAY)
        anchor = small if self._anchor is None or self._anchor.shape != small.shape else self._anchor
        match = register(anchor, small)
        is_found = match and match.support > SURE_SUPPORT
        self._anchor = anchor if is_found else small
        if match and is_found:
            self._away = (
                self._away + 1 if reach(match.homography, small.shape) > TRAVEL * max(small.shape) else 0
            )
        return self._away >= LOOKS
