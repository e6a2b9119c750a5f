"""The stage that puts tracked boxes in frame order, and derives crossings and summaries from them."""

import math

from bgseg.analytics.trajectories import FrameAnalytics, TrackAnalytics
from bgseg.core.frames import Frame
from bgseg.pipeline.stages.tracking import TrackingStage
from bgseg.tracking.reorder_buffer import ReorderBuffer


class AnalyticsStage:
    def __init__(self, tracking: TrackingStage, surveyor: TrackAnalytics) -> None:
        self.tracking = tracking
        self.surveyor = surveyor
        self._reorder_buffer = ReorderBuffer()
        self._last_position = (0, 0.0)  # frame number and time

    def process(self, frame: Frame) -> list[FrameAnalytics]:
        """Return the frames, up to this one, whose boxes have become final."""
        self._last_position = frame.number, frame.time
        return list(map(self.surveyor.update, self._reorder_buffer.add(frame, self.tracking.process(frame))))

    def flush(self) -> list[FrameAnalytics]:
        """Return the buffered frames, and then the summaries of all remaining objects."""
        moments = list(map(self.surveyor.update, self._reorder_buffer.release(math.inf)))
        return [*moments, self.surveyor.conclude(*self._last_position)]

    @property
    def unreported_boxes_start(self) -> float:
        """The time of the oldest frame whose boxes have not been returned, or infinity."""
        return self._reorder_buffer.start_time

    @property
    def unreported_objects_start(self) -> float:
        """As `unreported_boxes_start`, but also for crossings and summaries."""
        return min(self.unreported_boxes_start, self.surveyor.start_time)
