"""The stages that turn a frame into a mask and its blobs."""

import functools
from typing import Any

from bgseg.core.arrays import Mask
from bgseg.core.frames import Frame, as_bgr
from bgseg.pipeline.results import NO_MASK
from bgseg.segmentation.reduced import ReducedSegmenter
from bgseg.segmentation.scaling import Scaling
from bgseg.segmentation.segmenter import Segmenter
from bgseg.tracking.tracker import Detections


class SegmentationStage:
    """Gives masks in input pixels. Several stages may share it: each frame is segmented once."""

    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter
        self._frame: Frame | None = None
        self._mask = NO_MASK
        self._detections: Detections | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint needs no result of the last frame."""
        return vars(self) | {"_frame": None, "_mask": NO_MASK, "_detections": None}

    def process(self, frame: Frame) -> Mask:
        if frame is not self._frame:
            self._frame = frame
            self._mask = self.segmenter.apply_to_frame(frame)
            self._detections = None
        return self._mask

    def detect_blobs(self, frame: Frame) -> Detections:
        mask = self.process(frame)
        if self._detections is None:
            get_background = functools.cache(lambda: as_bgr(self.segmenter.background()))
            self._detections = Detections.of(frame, mask, get_background, self.segmenter.camera_motion)
        return self._detections


class ReducedSegmentationStage(SegmentationStage):
    """Gives blobs in the pixels of `scaling`, so that no full-size image or mask is computed."""

    segmenter: ReducedSegmenter

    def __init__(self, segmenter: ReducedSegmenter, scaling: Scaling) -> None:
        super().__init__(segmenter)
        self.scaling = scaling

    def detect_blobs(self, frame: Frame, learn: bool = True) -> Detections:
        """With `learn` False the model is not updated, so `frame` may be older than its last frame."""
        mask = self.segmenter.reduced_mask(frame, learn)
        method = self.segmenter.method
        assert method
        get_background = functools.cache(lambda: as_bgr(method.background()))
        reduced_frame = Frame(self.scaling.convert(frame.picture), frame.number, frame.time)
        return Detections.of(reduced_frame, mask, get_background, method.motion if learn else None)
