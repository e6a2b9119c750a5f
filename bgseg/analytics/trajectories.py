"""From each frame's boxes to crossings, and to a summary of each object."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from bgseg.analytics.config import AnalyticsConfig, Unit
from bgseg.analytics.lines import Crossing, Line, LineCrossingState
from bgseg.analytics.zones import Zone, ZoneOccupancy
from bgseg.core.arrays import Shape
from bgseg.detection.boxes import Box
from bgseg.tracking.reorder_buffer import FrameTracks

DEAD_BAND = 0.1  # of the side of its area: a shorter step is the jitter of a mask, and adds no distance
PIXEL = Unit(1, "px")
Summary = dict[str, Any]


class FrameAnalytics(NamedTuple):
    """One frame's boxes, and what has become certain with them."""

    number: int
    time: float
    boxes: list[Box]
    crossings: list[Crossing]
    summaries: list[Summary]


def summary_columns(rules: AnalyticsConfig) -> list[str]:
    own = ["id", "first_frame", "last_frame", "first_time", "last_time", "distance", "mean_speed", "unit"]
    return own + [f"{zone.name}_{what}" for zone in rules.zone for what in ("seconds", "entries")]


class _TrajectoryStats:
    def __init__(self, box: Box, zones: list[Zone], x_scale: float) -> None:
        self._x_scale = x_scale
        self._first = self._last = box
        self._anchor: Box | None = None
        self._pixels, self._stays = 0.0, [ZoneOccupancy(zone) for zone in zones]

    @property
    def start_time(self) -> float:
        return self._first.time

    def note(self, box: Box) -> None:
        elapsed, self._last = box.time - self._last.time, box
        if not (self._anchor or box.confidence):  # an animal that has not yet been seen has no place
            return
        self._anchor = anchor = self._anchor or box
        step = math.hypot(self._x_scale * (box.cx - anchor.cx), box.cy - anchor.cy)
        if step >= DEAD_BAND * math.sqrt(self._x_scale * box.area):
            self._pixels, self._anchor = self._pixels + step, box
        for stay in self._stays:
            stay.note(box, elapsed)

    def row(self, unit: Unit) -> list[Any]:
        first, last, distance = self._first, self._last, self._pixels / unit.pixels
        speed = distance / (last.time - first.time) if last.time > first.time else 0.0
        measures = (float(f"{value:.6g}") for value in (distance, speed))
        stays = (value for stay in self._stays for value in (round(stay.seconds, 3), stay.entries))
        return [first.id, first.frame, last.frame, first.time, last.time, *measures, unit.name, *stays]


class TrackAnalytics:
    def __init__(self, rules: AnalyticsConfig, shape: Shape, sample_aspect_ratio: float = 1) -> None:
        # A scale in real units refers to square pixels, as a player shows them at the frame's height.
        self._x_scale = sample_aspect_ratio if rules.units else 1
        self.lines = [Line(mark, shape) for mark in rules.line]
        self.zones = [Zone(mark, shape) for mark in rules.zone]
        self._unit, self._columns = rules.units or PIXEL, summary_columns(rules)
        self._journeys: dict[int, _TrajectoryStats] = {}
        self._passages: dict[int, list[LineCrossingState]] = {}

    @property
    def start_time(self) -> float:
        """The first time of the oldest object that has no summary yet, or infinity."""
        return min((journey.start_time for journey in self._journeys.values()), default=math.inf)

    def update(self, frame_tracks: FrameTracks) -> FrameAnalytics:
        moment = FrameAnalytics(frame_tracks.number, frame_tracks.time, frame_tracks.boxes, [], [])
        for box in frame_tracks.boxes:
            if box.id not in self._journeys:
                self._journeys[box.id] = _TrajectoryStats(box, self.zones, self._x_scale)
                self._passages.setdefault(box.id, [LineCrossingState(line) for line in self.lines])
            self._journeys[box.id].note(box)
            for passage in self._passages[box.id] if box.confidence else ():
                moment.crossings.extend(passage.note(box))
        self._conclude(frame_tracks.ended, moment)
        for id in frame_tracks.ended:
            self._passages.pop(id, None)
        return moment

    def conclude(self, number: int, time: float) -> FrameAnalytics:
        """Return the summaries and the pending crossings of all objects, after the last frame."""
        self._conclude(sorted(self._journeys), moment := FrameAnalytics(number, time, [], [], []))
        return moment

    def _conclude(self, ids: Iterable[int], moment: FrameAnalytics) -> None:
        for id in filter(self._journeys.__contains__, ids):
            row = self._journeys.pop(id).row(self._unit)
            moment.summaries.append(dict(zip(self._columns, row, strict=True)))
            for passage in self._passages[id]:
                moment.crossings.extend(passage.settle())
