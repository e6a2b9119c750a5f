"""One timeline for the consecutive recordings of a camera."""

from typing import NamedTuple

from bgseg.core.frames import Frame


class TimelineOffset(NamedTuple):
    """What a recording adds to its own frame numbers and times, to give those of its camera."""

    number: int = 0
    time: float = 0.0

    def to_local(self, frame_number: int, time: float) -> tuple[int, float]:
        """Convert a frame number and a time in seconds from the camera's timeline to the recording's."""
        return frame_number - self.number, round(time - self.time, 6) if self.time else time


class Timeline:
    """Stages see only the camera's timeline. For a single recording it equals that recording's own.

    Attributes:
        offset: That of the current recording.
        end: The position after the last frame, which is the offset of the next recording.
    """

    def __init__(self) -> None:
        self.offset = TimelineOffset()
        self.end = TimelineOffset()

    def start_recording(self) -> None:
        self.offset = self.end

    def append_frame(self, frame: Frame, fps: float) -> Frame:
        """Return `frame` of the current recording on the camera's timeline."""
        shifted = Frame(frame.picture, frame.number + self.offset.number, frame.time + self.offset.time)
        self.end = TimelineOffset(shifted.number + 1, shifted.time + 1 / fps)
        return shifted
