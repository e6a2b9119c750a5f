"""What a pipeline is asked for, and what it returns."""

from enum import Flag, auto
from typing import NamedTuple

import numpy as np

from bgseg.analytics.events import CompletedEvent
from bgseg.analytics.trajectories import FrameAnalytics
from bgseg.core.arrays import Mask
from bgseg.core.frames import Frame
from bgseg.detection.boxes import Blob
from bgseg.pipeline.timeline import TimelineOffset

NO_MASK = np.zeros((0, 0), np.uint8)


class RequestedOutputs(Flag):
    """Stages that no requested output needs are omitted. No result depends on what else is requested."""

    MASKS = auto()
    CONFIDENCE = auto()  # requires MASKS
    TRACKS = auto()
    EVENTS = auto()
    EVENT_MASKS = auto()  # requires EVENTS
    IMAGES = auto()  # the full-size image of every frame

    @classmethod
    def from_flags(cls, **flags: object) -> RequestedOutputs:
        """Combine the members whose lower-case names have a true value in `flags`."""
        return cls(sum(cls[name.upper()].value for name, is_requested in flags.items() if is_requested))


class FrameResult(NamedTuple):
    """The results that one frame has made available. All but `frame` are on the camera's timeline."""

    frame: Frame  # with its recording's own number and time
    offset: TimelineOffset  # of its recording
    mask: Mask  # may be NO_MASK, unless MASKS or EVENT_MASKS is requested
    confidence: Mask  # NO_MASK unless it is requested
    moments: list[FrameAnalytics]  # of this and earlier frames, whose boxes are now final
    events: list[CompletedEvent]  # those that have just ended
    active_boxes: list[Blob]  # the objects that keep an event open in this frame
    open_event_start: float | None  # seconds


class FinalResult(NamedTuple):
    """The results that the stages still buffered after a recording's last frame."""

    moments: list[FrameAnalytics]
    events: list[CompletedEvent]
