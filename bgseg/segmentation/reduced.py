"""The model for events in large frames, whose masks can stay at the working size."""

import cv2

from bgseg.core.arrays import Mask
from bgseg.core.frames import Frame
from bgseg.segmentation.segmenter import Segmenter


class ReducedSegmenter(Segmenter):
    _is_approximate = True

    def reduced_mask(self, frame: Frame, learn: bool) -> Mask:
        """As `apply`. Clean-up and regions are in input pixels, so they go by way of those."""
        soft = self._examine(frame.picture, frame.time, learn)
        if learn:
            self._learnt = soft
        if self.settings.shaping.cleanup or self._area is not None:
            return self._scaling.reduce_mask(self._mask_from(soft))
        return cv2.threshold(soft, 127, 255, cv2.THRESH_BINARY)[1]

    def last_mask(self) -> Mask:
        """Of the last frame that it learnt from, in input pixels."""
        return self._mask_from(self._learnt)
