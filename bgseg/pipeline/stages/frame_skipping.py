"""Motion events from a few frames a second, while nothing begins or ends.

The skipped frames are buffered. If the next examined frame shows a change, they are examined too.
"""

import math

from bgseg.analytics.events import CompletedEvent
from bgseg.core.arrays import Mask
from bgseg.core.frames import Frame
from bgseg.pipeline.stages.events import EventStage
from bgseg.pipeline.stages.segmentation import ReducedSegmentationStage
from bgseg.tracking.tracker import Detections

MAX_INTERVAL_SECONDS = 0.2  # between two examined frames
NEW_TRACK_SECONDS = 1.0  # a fast object needs every frame for this long, for its track to be confirmed


class FrameSkippingEventStage:
    """Wraps `stage`, whose blobs come from `segmentation`, and has the same interface.

    Args:
        min_event_seconds: Limits the interval, so that no event fits between two examined frames.
        reuses_buffers: Whether the source may overwrite a frame's image once it yields the next.
    """

    def __init__(
        self,
        stage: EventStage,
        segmentation: ReducedSegmentationStage,
        min_event_seconds: float,
        reuses_buffers: bool,
    ) -> None:
        self.tracking = stage.tracking
        self.detector = stage.detector
        self._stage = stage
        self._segmentation = segmentation
        self._interval = min(MAX_INTERVAL_SECONDS, min_event_seconds)
        self._reuses_buffers = reuses_buffers
        self._next_examination_time = -math.inf
        self._last_area = 0.0  # of the last examined frame's objects, in reduced pixels
        self._buffer: list[Frame] = []

    def process(self, frame: Frame) -> list[CompletedEvent]:
        self._buffer.append(frame)
        if self._reuses_buffers:
            self._segmentation.scaling.convert(frame.picture)
        if frame.time >= self._next_examination_time:
            return self.drain()
        self.detector.coast(frame.time)
        return []

    def drain(self) -> list[CompletedEvent]:
        """Examine the last buffered frame, and the skipped ones before it if it shows a change."""
        if not self._buffer:
            return []
        *skipped_frames, last_frame = self._buffer
        self._buffer = []
        detections = self._segmentation.detect_blobs(last_frame)
        events = []
        if skipped_frames and detections.camera_motion is None and self._has_changed(detections):
            for frame in skipped_frames:
                events += self._stage.update(frame, self._segmentation.detect_blobs(frame, learn=False))
        events += self._stage.update(last_frame, detections)
        self._last_area = self._sum_areas(detections)
        can_skip = self._can_skip(detections)
        self._next_examination_time = last_frame.time + self._interval - 1e-6 if can_skip else -math.inf
        return events

    def flush(self) -> list[CompletedEvent]:
        return self.drain() + self._stage.flush()

    def get_mask(self, frame: Frame) -> Mask:
        """Return the mask, in input pixels, of the `frame` that was just processed. It changes no event."""
        segmenter = self._segmentation.segmenter
        return segmenter.apply_to_frame(frame, learn=False) if self._buffer else segmenter.last_mask()

    def _can_skip(self, detections: Detections) -> bool:
        method = self._segmentation.segmenter.method
        if not (method and method.keeps_time) or method.is_blind or detections.camera_motion is not None:
            return False
        tracks = self.tracking.tracker.tracks
        if self.detector.open_since is None:
            return not tracks
        new_boxes = (track.box for track in tracks if detections.frame.time - track.born < NEW_TRACK_SECONDS)
        return self.detector.is_settled and not any(map(self.detector.extends_box, new_boxes))

    def _sum_areas(self, detections: Detections) -> float:
        return sum(blob.area for blob in detections.blobs if blob.area >= self.tracking.min_area)

    def _has_changed(self, detections: Detections) -> bool:
        """Return whether the skipped frames may hold an event's start, end, peak or a wider bounding box."""
        blobs = [blob for blob in detections.blobs if blob.area >= self.tracking.min_area]
        if self.detector.open_since is None:
            return bool(blobs)
        if not self.detector.has_continuing_motion(detections):
            return True
        if self.detector.may_hide_peak(self._last_area, self._sum_areas(detections)):
            return True
        # Clocks and leaves stay outside the bounding box, under tracks that are never confirmed.
        clutter = [track.box for track in self.tracking.tracker.tracks if not track.id]
        return any(self.detector.extends_box(blob) and not any(map(blob.overlap, clutter)) for blob in blobs)
