"""Motion events: the times at which some tracked object was travelling, or stayed where it had arrived."""

import operator
from collections import deque
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from bgseg.analytics.dwell import ActiveObject, DwellTracker, is_filled
from bgseg.analytics.event_config import EventConfig
from bgseg.core.frames import Frame
from bgseg.detection.boxes import Blob
from bgseg.tracking.track import DWARFING, Track
from bgseg.tracking.tracker import Detections

LOOK_BACK = 5.0  # an event starts where its object appeared, if that is at most this many seconds ago
# Relative changes of an event's bounding box and area between two frames, above which none may be skipped.
BOX_TOLERANCE = 0.05
AREA_TOLERANCE = 0.08


class Event(NamedTuple):
    start_frame: int
    end_frame: int
    start_time: float
    end_time: float
    duration: float
    peak_area: int
    x: int
    y: int
    w: int
    h: int


class CompletedEvent(NamedTuple):
    event: Event
    peak: Frame
    boxes: list[Blob]  # what moved in that frame


@dataclass
class _OpenEvent:
    start: tuple[int, float]
    end: tuple[int, float]
    box: Blob
    peak_area: float
    peak: Frame
    boxes: list[Blob]


def _measure_area(blobs: list[Blob], visits: list[ActiveObject]) -> float:
    """Return the area of the blobs that hold an object of `visits`.

    The tracks' own areas would depend on the frame rate, since they are frozen while objects share a blob.
    A blob that is far larger than its objects, as when a lamp is switched, counts only in part.
    """
    return sum(
        min(blob.area, DWARFING * sum(visit.box.area for visit in visits if blob.overlap(visit.box)))
        for blob in blobs
    )


class MotionEventDetector:
    """`zoom` is the input's rows and columns for each of the tracker's pixels. Events are in input pixels."""

    def __init__(self, rules: EventConfig, patience: float, zoom: tuple[float, float] = (1, 1)) -> None:
        self._rules = rules
        self._visits = DwellTracker(rules.stationary_timeout, patience)
        self._zoom = zoom
        self._open: _OpenEvent | None = None
        self._recent: deque[tuple[int, float]] = deque()  # the frames at which an event may yet start
        self.present: list[Blob] = []  # what keeps an event going

    @property
    def open_since(self) -> float | None:
        return self._open.start[1] if self._open else None

    def update(self, frame: Frame, detections: Detections, tracks: list[Track]) -> CompletedEvent | None:
        """Call this after the tracker has taken the frame. Returns an event once its gap has passed."""
        ended = None
        interval = frame.time - self._recent[-1][1] if self._recent else 0
        self._recent.append((frame.number, frame.time))
        while self._recent[0][1] < frame.time - LOOK_BACK:
            self._recent.popleft()
        visits = self._visits.update(detections, tracks)
        self.present = [self._to_input_pixels(visit.box) for visit in visits]
        if self._open and self._has_paused(self._open, tracks, max(self._rules.merge_gap, interval)):
            ended = self.finish()
        if visits:
            self._extend(frame, visits, _measure_area(detections.blobs, visits))
        return ended

    @property
    def is_settled(self) -> bool:
        """Whether an event goes on whose start can no longer move."""
        return bool(self._open and self.present and self._open.start < self._recent[0])

    def coast(self, time: float) -> None:
        """In place of `update`, for a frame that is not examined."""
        self.present = list(map(self._to_input_pixels, self._visits.expected(time)))

    def has_continuing_motion(self, detections: Detections) -> bool:
        """Before `update`: whether some object is where it was headed."""
        return any(
            is_filled(box, detections.sight.mask) for box in self._visits.expected(detections.frame.time)
        )

    def extends_box(self, blob: Blob) -> bool:
        """Return whether `blob` reaches beyond the open event's bounding box by more than BOX_TOLERANCE."""
        assert self._open
        box = self._open.box
        sizes = zip(box.joined(self._to_input_pixels(blob)).size, box.size, strict=True)
        return any(joined > (1 + BOX_TOLERANCE) * size for joined, size in sizes)

    def may_hide_peak(self, first_area: float, second_area: float) -> bool:
        """Return whether a new peak may lie between two frames with these foreground areas."""
        assert self._open
        peak_area = self._open.peak_area / (self._zoom[0] * self._zoom[1])
        change = abs(second_area - first_area)
        is_near_peak = max(first_area, second_area) + change > peak_area
        return is_near_peak and change > AREA_TOLERANCE * peak_area

    def _to_input_pixels(self, blob: Blob) -> Blob:
        zoom_y, zoom_x = self._zoom
        factors = zoom_x, zoom_y, zoom_x, zoom_y, zoom_y * zoom_x, zoom_x, zoom_y
        return Blob._make(map(operator.mul, blob, factors, strict=True))

    def _has_paused(self, event: _OpenEvent, tracks: list[Track], gap: float) -> bool:
        """What appeared within the gap may yet turn out to be an object."""
        starts = [track.born for track in tracks if track.born > max(event.end[1], self._recent[0][1])]
        return min([self._recent[-1][1], *starts]) - event.end[1] > gap + 1e-6

    def _extend(self, frame: Frame, visits: list[ActiveObject], mask_area: float) -> None:
        now, earliest, (rows, columns) = self._recent[-1], self._recent[0][1], frame.shape
        new = [visit.track for visit in visits if visit.track.born >= earliest]
        began = min([track.born for track in new] + [visit.track.travel.started for visit in visits])
        start = next(recent for recent in self._recent if recent[1] >= began)
        box = reduce(Blob.joined, self.present + [self._to_input_pixels(track.first_box) for track in new])
        box = Blob(max(box.left, 0), max(box.top, 0), min(box.right, columns), min(box.bottom, rows), 0)
        self._open = event = self._open or _OpenEvent(start, now, box, -1, frame, [])
        event.start, event.end, event.box = min(event.start, start), now, event.box.joined(box)
        area = mask_area * self._zoom[0] * self._zoom[1]
        if area > event.peak_area:
            event.peak_area, event.peak, event.boxes = area, frame, self.present

    def finish(self) -> CompletedEvent | None:
        """End the open event, if there is one that is long enough."""
        found, self._open = self._open, None
        if not found:
            return None
        (first, began), (last, ended) = found.start, found.end
        self._recent = deque(frame for frame in self._recent if frame[0] > last)
        if ended - began < self._rules.min_length - 1e-6:
            return None
        left, top, right, bottom = map(round, found.box[:4])
        times = (round(time, 6) for time in (began, ended, ended - began))
        event = Event._make(
            (first, last, *times, round(found.peak_area), left, top, right - left, bottom - top)
        )
        return CompletedEvent(event, found.peak, found.boxes)
