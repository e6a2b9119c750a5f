"""A pipeline: the finished stages for frames of one size."""

import math
from dataclasses import dataclass

from bgseg.core.arrays import Shape
from bgseg.core.frames import Frame
from bgseg.pipeline.results import NO_MASK, FinalResult, FrameResult, RequestedOutputs
from bgseg.pipeline.stages.analytics import AnalyticsStage
from bgseg.pipeline.stages.events import EventStage
from bgseg.pipeline.stages.frame_skipping import FrameSkippingEventStage
from bgseg.pipeline.stages.segmentation import SegmentationStage
from bgseg.pipeline.stages.tracking import BlobTrackingStage
from bgseg.pipeline.timeline import TimelineOffset
from bgseg.segmentation.segmenter import Segmenter


@dataclass(frozen=True)
class Pipeline:
    """`build_pipeline` makes one. A stage that no requested output needs is None."""

    shape: Shape
    requested: RequestedOutputs
    segmentation: SegmentationStage | None
    analytics: AnalyticsStage | None
    events: EventStage | FrameSkippingEventStage | None

    def process(self, frame: Frame, local_frame: Frame, offset: TimelineOffset) -> FrameResult:
        """Run every stage on `frame`, which is `local_frame` moved to the camera's timeline by `offset`."""
        mask = self.segmentation.process(frame) if self.segmentation else NO_MASK
        confidence = NO_MASK
        if self.segmentation and RequestedOutputs.CONFIDENCE in self.requested:
            confidence = self.segmentation.segmenter.confidence()
        moments = self.analytics.process(frame) if self.analytics else []
        events = self.events.process(frame) if self.events else []
        if self.events and not self.segmentation and RequestedOutputs.EVENT_MASKS in self.requested:
            mask = self.events.get_mask(frame)
        active_boxes = self.events.detector.present if self.events else []
        return FrameResult(
            local_frame, offset, mask, confidence, moments, events, active_boxes, self.open_event_start
        )

    def drain(self) -> FinalResult:
        """End a recording. Tracks and events stay open for the next one."""
        return FinalResult([], self.events.drain() if self.events else [])

    def flush(self) -> FinalResult:
        """End all tracks and events."""
        moments = self.analytics.flush() if self.analytics else []
        return FinalResult(moments, self.events.flush() if self.events else [])

    @property
    def blob_trackers(self) -> list[BlobTrackingStage]:
        stages = (stage.tracking for stage in (self.analytics, self.events) if stage)
        return [stage for stage in stages if isinstance(stage, BlobTrackingStage)]

    @property
    def segmenters(self) -> list[Segmenter]:
        """The background models in use, that of the masks first."""
        stages = [self.segmentation, *(stage.segmentation for stage in self.blob_trackers)]
        return list(dict.fromkeys(stage.segmenter for stage in stages if stage))

    @property
    def open_event_start(self) -> float | None:
        return self.events.detector.open_since if self.events else None

    @property
    def is_idle(self) -> bool:
        """Whether no event is open, no object is moving, and every object has its summary."""
        is_moving = any(track.travel.steps for stage in self.blob_trackers for track in stage.tracker.tracks)
        has_open_objects = self.analytics and math.isfinite(self.analytics.surveyor.start_time)
        return self.open_event_start is None and not has_open_objects and not is_moving
