"""Burnt-in clocks and logos, which stay in their place in the frame while the scene slides beneath them."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Mask, Shape
from bgseg.core.homography import reach, shift
from bgseg.segmentation.alignment.registration import CAPTION_BAND
from bgseg.segmentation.subtractors.adaptive.view import above
from bgseg.segmentation.subtractors.base import Remember

LASTS_MS = 1000  # after it was last seen to stay
LEAST_MOVE = 0.7  # pixels, from the frame that is kept for comparison
RATE = 0.15  # of the means, for each such move: an object that passes fits neither way for long
CONTRAST, RATIO = 10, 4  # grey levels and a factor by which staying must fit better than sliding
PATCH, LEAST_SHARE, CLEARANCE = (9, 5), 0.2, np.ones((5, 21), np.uint8)
NEW, TRAIL = 0.4, np.ones((13, 21), np.uint8)  # for how long, and how far, the model may hold a new caption


class OsdMaskEstimator:
    def __init__(self, remember: Remember, shape: Shape) -> None:
        self._band = band = int(CAPTION_BAND * shape[0])
        # An earlier frame's luma, and the camera's motion since.
        self._before, self._since = remember("luma", shape, np.uint8), remember("since", (3, 3), np.float64)
        # In the top and the bottom band: the mean error if a pixel stayed, and if it slid.
        self._errors = remember("caption_errors", (2, 2, band, shape[1]), np.float32)
        # The milliseconds that are left to each pixel of a caption, and the seconds since there was none.
        self._left, self._age = (
            remember("captions", shape, np.uint16),
            remember("captions_age", (1,), np.float64),
        )

    @property
    def are_shown(self) -> bool:
        return bool(self._age[0])

    def trail(self, mask: Mask) -> Mask:
        """Where the model may have learnt them. New ones have slid along with it for some frames."""
        return cv2.dilate(mask, TRAIL) if self._age[0] <= NEW else mask

    def reset(self) -> None:
        self._since[:], self._errors[:], self._left[:], self._age[:] = 0, 0, 0, 0

    def note_frame(self, image: Image, motion: Array) -> None:
        shape, band = self._left.shape, self._band
        self._since[:] = motion @ self._since
        has_earlier = self._since.any()
        if has_earlier and reach(self._since, shape) < LEAST_MOVE:
            return
        luma = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        for top, (staying, sliding) in (
            zip((0, shape[0] - band), self._errors, strict=True) if has_earlier else ()
        ):
            rows, placing = np.s_[top : top + band], shift(0, -top) @ self._since
            slid = cv2.warpPerspective(
                self._before, placing, (shape[1], band), borderMode=cv2.BORDER_REPLICATE
            )
            cv2.accumulateWeighted(cv2.absdiff(luma[rows], self._before[rows]), staying, RATE)
            cv2.accumulateWeighted(cv2.absdiff(luma[rows], slid), sliding, RATE)
            stays = cv2.blur(above(sliding - RATIO * staying, CONTRAST), PATCH)
            self._left[rows][cv2.dilate(stays, CLEARANCE) > 255 * LEAST_SHARE] = LASTS_MS
        self._before[:], self._since[:] = luma, np.eye(3)

    def mask(self, elapsed: float) -> Mask:
        cv2.subtract(self._left, np.array(1000.0 * elapsed), self._left)
        self._age[0] = self._age[0] + min(elapsed, NEW) if self._left.any() else 0
        return above(self._left, 0)
