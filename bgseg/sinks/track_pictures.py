"""Tracks as pictures: the overlay, and all the paths in one."""

import bisect
import itertools
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from bgseg.analytics.trajectories import FrameAnalytics, TrackAnalytics
from bgseg.core.arrays import Image, Shape
from bgseg.core.frames import Frame
from bgseg.detection.boxes import Box
from bgseg.media import pictures
from bgseg.media.source import Source
from bgseg.media.writers import ImageWriter
from bgseg.pipeline.results import FrameResult
from bgseg.pipeline.runner import PipelineRunner
from bgseg.sinks.drawing import PALETTE, label, pen_for
from bgseg.sinks.tracks import CountAggregator, TrackSink

TRAIL_SECONDS = 2
WHITE, ZONE = (255, 255, 255), PALETTE[3]


def _colour(box: Box) -> tuple[int, int, int]:
    return PALETTE[box.id % len(PALETTE)]


def _centre(box: Box) -> tuple[int, int]:
    return int(box.cx), int(box.cy)


def _draw_marks(picture: Image, surveyor: TrackAnalytics, tally: CountAggregator) -> None:
    pen = pen_for(picture)
    for zone in surveyor.zones:
        cv2.polylines(picture, zone.outlines, True, ZONE, pen, cv2.LINE_AA)
        label(picture, zone.name, zone.outlines[-1][0, 0], ZONE)
    for line in surveyor.lines:
        cv2.line(picture, *line.ends, (0, 0, 0), 3 * pen, cv2.LINE_AA)
        cv2.line(picture, *line.ends, WHITE, pen, cv2.LINE_AA)
    for index, line in enumerate(surveyor.lines):
        counts = ", ".join(f"{count} {direction}" for direction, count in tally.at(line).items())
        # Each at another share of its length, so that the labels of lines side by side stay apart.
        start, end = np.array(line.ends)
        label(picture, f"{line.name}: {counts}", start + (end - start) * (index % 8 + 1) // 10, WHITE)


class Trails:
    """The latest boxes, and the way that each has come."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[Box]] = {}
        self._boxes: list[Box] = []

    @classmethod
    def leading_to(cls, moments: Sequence[FrameAnalytics]) -> Trails:
        trails, first = (
            cls(),
            bisect.bisect_left(moments, moments[-1].time - TRAIL_SECONDS, key=lambda m: m.time),
        )
        for _, same_frame in itertools.groupby(moments[first:], lambda moment: moment.number):
            trails.note(next(same_frame))  # the last moment has no frame of its own
        return trails

    def note(self, moment: FrameAnalytics) -> None:
        self._trails = {id: t for id, t in self._trails.items() if moment.time - t[-1].time <= TRAIL_SECONDS}
        self._boxes = moment.boxes
        for box in moment.boxes:
            (trail := self._trails.setdefault(box.id, deque())).append(box)
            while box.time - trail[0].time > TRAIL_SECONDS:
                trail.popleft()

    def draw(self, picture: Image) -> Image:
        pen = pen_for(picture)
        for box in self._boxes:
            points = np.array(list(map(_centre, self._trails[box.id])), np.int32)
            cv2.polylines(picture, [points], False, _colour(box), pen, cv2.LINE_AA)
            cv2.rectangle(picture, tuple(map(round, box[3:7])), _colour(box), pen)
            label(picture, str(box.id), (box.x, box.y), _colour(box))
        return picture


class TrackOverlay(TrackSink):
    """Boxes come later than their frames. So a stored input is read again, and a stream's frames wait."""

    def __init__(self, runner: PipelineRunner, source: Source, sink: ImageWriter) -> None:
        self._runner = runner
        self._sink, self._tally = sink, CountAggregator()
        self._waiting: deque[Frame] = deque()
        self._again: Generator[Frame] | None = None
        if source.is_stored:
            self._again = iter(source.part(source.span))
        self._trails = Trails()
        self._drawn: int | None = None

    def take(self, result: FrameResult) -> None:
        if not self._again:
            self._waiting.append(result.frame)
        super().take(result)

    def note(self, moments: list[FrameAnalytics]) -> None:
        for moment in moments:
            self._tally.note([moment])
            if moment.number != self._drawn:  # the last moment has no frame of its own
                frame = next(self._again, None) if self._again else self._waiting.popleft()
                self._drawn = moment.number
                self._trails.note(moment)
                if frame:
                    picture = self._trails.draw(frame.image.copy())
                    _draw_marks(picture, self._runner.analytics.surveyor, self._tally)
                    self._sink.write(picture, frame)

    def close(self) -> None:
        self._sink.close()

    def discard(self) -> None:
        self._sink.discard()
        if self._again:
            self._again.close()


class Paths(TrackSink):
    def __init__(self, runner: PipelineRunner, path: Path) -> None:
        self._runner = runner
        self._path, self._tally = path, CountAggregator()
        self._ink = np.zeros((0, 0, 4), np.uint8)  # premultiplied by its last plane, the opacity
        self._last: dict[int, Box] = {}

    def take(self, result: FrameResult) -> None:
        self.allocate(result.frame.image.shape[:2])
        super().take(result)

    def allocate(self, shape: Shape) -> None:
        """Set the image's size, if it has none yet."""
        if not self._ink.size:
            self._ink = np.zeros((*shape, 4), np.uint8)

    def note(self, moments: list[FrameAnalytics]) -> None:
        self._tally.note(moments)
        for moment in moments:
            self._extend(box for box in moment.boxes if box.confidence)
            for summary in moment.summaries:
                self._last.pop(summary["id"], None)

    def _extend(self, boxes: Iterable[Box]) -> None:
        pen = pen_for(self._ink)
        for box in boxes:
            before, self._last[box.id] = self._last.get(box.id, box), box
            thickness = 5 * pen if before is box else pen  # a dot marks the start
            cv2.line(self._ink, _centre(before), _centre(box), (*_colour(box), 255), thickness, cv2.LINE_AA)

    def close(self) -> None:
        self.write(self._runner.analytics.tracking.get_background(), self._runner.analytics.surveyor)

    def write(self, background: Image, surveyor: TrackAnalytics) -> None:
        showing = 1 - self._ink[..., 3:] / np.float32(255)
        picture = (background * showing + self._ink[..., :3]).clip(0, 255).astype(np.uint8)
        _draw_marks(picture, surveyor, self._tally)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        pictures.write_picture(self._path, picture)
