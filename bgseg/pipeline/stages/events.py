"""The stage that turns frames into motion events."""

from bgseg.analytics.events import CompletedEvent, MotionEventDetector
from bgseg.core.arrays import Mask
from bgseg.core.frames import Frame
from bgseg.pipeline.stages.tracking import BlobTrackingStage
from bgseg.tracking.tracker import Detections


class EventStage:
    def __init__(self, tracking: BlobTrackingStage, detector: MotionEventDetector) -> None:
        self.tracking = tracking
        self.detector = detector

    def process(self, frame: Frame) -> list[CompletedEvent]:
        """Return the events whose `merge_gap` has passed."""
        return self.update(frame, self.tracking.segmentation.detect_blobs(frame))

    def update(self, frame: Frame, detections: Detections) -> list[CompletedEvent]:
        self.tracking.update(detections)
        event = self.detector.update(frame, detections, self.tracking.tracker.tracks)
        return [event] if event else []

    def drain(self) -> list[CompletedEvent]:
        """At the end of a recording, process any frames that are still buffered."""
        return []

    def flush(self) -> list[CompletedEvent]:
        """End the open event."""
        event = self.detector.finish()
        return [event] if event else []

    def get_mask(self, frame: Frame) -> Mask:
        """Return the mask, in input pixels, of the `frame` that was just processed."""
        return self.tracking.segmentation.process(frame)
