"""The stages that turn frames into tracks: one for each of the three trackers."""

import math
from typing import TYPE_CHECKING, Any, Protocol

from bgseg.core.arrays import Image, Shape
from bgseg.core.frames import Frame, as_bgr
from bgseg.detection.boxes import TrackerOutput
from bgseg.pipeline.stages.segmentation import SegmentationStage
from bgseg.tracking.config import TrackerConfig
from bgseg.tracking.tracker import Detections, MultiObjectTracker
from bgseg.tracking.undersized import UndersizedObjectMonitor

if TYPE_CHECKING:
    from bgseg.tracking.arena import ArenaTracker
    from bgseg.tracking.single.tracker import SingleObjectTracker


class TrackingStage(Protocol):
    """It needs no `flush`: a box that is still unconfirmed after the last frame is not reported."""

    def process(self, frame: Frame) -> TrackerOutput: ...

    def get_background(self) -> Image:
        """Return the full-size BGR image against which the objects are found."""


class BlobTrackingStage:
    """Tracks the blobs of masks. The event stage may share it: each frame updates the tracker once.

    Args:
        shape: That of the masks.
        max_latency: Seconds for which a box may wait until its track is confirmed.
        pixel_area: The input pixels for each pixel of the masks.
    """

    def __init__(
        self,
        segmentation: SegmentationStage,
        config: TrackerConfig,
        shape: Shape,
        max_latency: float = 0,
        pixel_area: float = 1,
    ) -> None:
        self.segmentation = segmentation
        self.tracker = MultiObjectTracker(config, max_latency)
        self.min_area = config.min_area.pixels(math.prod(shape))
        self._pixel_area = pixel_area
        self._undersized = UndersizedObjectMonitor(self.min_area)
        self._detections: Detections | None = None
        self._output = TrackerOutput([], (), math.inf)

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint needs no result of the last frame."""
        return vars(self) | {"_detections": None}

    def process(self, frame: Frame) -> TrackerOutput:
        return self.update(self.segmentation.detect_blobs(frame))

    def update(self, detections: Detections) -> TrackerOutput:
        if detections is not self._detections:
            self._detections = detections
            if not self.tracker.count:
                self._undersized.note(detections)
            self._output = self.tracker.update(detections)
        return self._output

    def get_background(self) -> Image:
        return as_bgr(self.segmentation.segmenter.background())

    @property
    def max_undersized_area(self) -> float:
        """The area in input pixels of the largest object, if all were under `min_area`; or else 0."""
        return 0 if self.tracker.count else self._undersized.largest * self._pixel_area


class ArenaStage:
    def __init__(self, tracker: ArenaTracker) -> None:
        self._tracker = tracker

    def process(self, frame: Frame) -> TrackerOutput:
        return TrackerOutput(self._tracker.update(frame), (), math.inf)

    def get_background(self) -> Image:
        return as_bgr(self._tracker.background())


class SingleObjectStage:
    """It has no background model, so the first frame serves as its background."""

    def __init__(self, tracker: SingleObjectTracker, first_frame: Frame) -> None:
        self._tracker = tracker
        self._first_image = first_frame.image.copy()

    def process(self, frame: Frame) -> TrackerOutput:
        return TrackerOutput([self._tracker.update(frame)], (), math.inf)

    def get_background(self) -> Image:
        return self._first_image
