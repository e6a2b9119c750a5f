"""Running several settings over one decoding of an input, and keeping a bounded record of the results."""

import functools
import itertools
import time
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgseg.compare.selection import Peaks, Point, Worst
from bgseg.compare.shots import Shot
from bgseg.core.arrays import Mask
from bgseg.core.frames import Frame
from bgseg.evaluation import metrics
from bgseg.evaluation.metrics import Counts
from bgseg.evaluation.truth import Cursor
from bgseg.media.source import Source
from bgseg.pipeline.loop import Sink
from bgseg.pipeline.reading import read_converted
from bgseg.pipeline.results import FinalResult
from bgseg.pipeline.runner import PipelineRunner

MOST_SHOTS, MOST_POINTS = 160, 400
WORST_SHARE = 0.3  # of the pictures' bytes
SETUP_FRAMES = 4  # these load the compiled code, which is no part of the speed


class Result(NamedTuple):
    mask: Mask
    seconds: float


class SideBySide:
    """Several runners of one decoding."""

    def __init__(self, runners: Sequence[PipelineRunner]) -> None:
        self._runners = runners

    def end(self) -> FinalResult:
        for runner in self._runners:
            runner.end()
        return FinalResult([], [])

    def begin(self, source: Source) -> Generator[Frame]:
        for runner in self._runners:
            runner.begin(source)
        return read_converted(source, lambda _: None)

    def process(self, frame: Frame) -> tuple[Frame, list[Result]]:
        results = []
        for runner in self._runners:
            uncached_frame = Frame(frame.image, frame.number, frame.time)  # each pays for its own scaling
            began = time.perf_counter()
            results.append(Result(runner.process(uncached_frame).mask, time.perf_counter() - began))
        return frame, results


class Recorder(Sink[tuple[Frame, list[Result]]]):
    """What it keeps is bounded, so any length fits."""

    def __init__(self, count: int, cursor: Cursor | None, picture_bytes: int) -> None:
        self._cursor, self._budget = cursor, picture_bytes
        self.frames = self._pixels = 0
        self.counts = [Counts()] * count
        self._times = np.zeros((2, count))  # in the first frames, and in the rest
        self._numbers = [0, 0]  # the first and the last
        self._points, self._shots = Peaks[None](MOST_POINTS), Peaks[Shot](MOST_SHOTS)
        self._worst = [Worst(setting) for setting in range(count)]

    def take(self, found: tuple[Frame, list[Result]]) -> None:
        frame, results = found
        masks = [result.mask for result in results]
        labels = self._cursor.labels(frame.number, masks[0]) if self._cursor else None
        counts = [metrics.count(mask > 0, labels) if labels else Counts() for mask in masks]
        self.counts = [total.plus(new) for total, new in zip(self.counts, counts, strict=True)]
        self._times[int(self.frames >= SETUP_FRAMES)] += [result.seconds for result in results]
        errors = [int(count.fp + count.fn) for count in counts] if labels else None
        point = Point(frame.number, frame.time, list(map(cv2.countNonZero, masks)), errors)
        shot = functools.cache(lambda: Shot(frame, masks, labels))
        if self._points.wants(self.frames, point):
            self._points.add(self.frames, point, None)
        if self._shots.wants(self.frames, point):
            self._shots.add(self.frames, point, shot())
        for worst in self._worst:
            if worst.wants(point):
                worst.add(point, shot())
        self._numbers = [self._numbers[0] if self.frames else frame.number, frame.number]
        self.frames, self._pixels = self.frames + 1, masks[0].size

    def discard(self) -> None:
        if self._cursor:
            self._cursor.close()

    def frame_seconds(self) -> list[float]:
        is_long = self.frames > SETUP_FRAMES
        return (self._times[int(is_long)] / (self.frames - SETUP_FRAMES * is_long)).tolist()

    def record(self) -> dict[str, Any]:
        worst = [own.frames() for own in self._worst]
        while max(map(len, worst)) > 1 and _bytes(itertools.chain(*worst)) > WORST_SHARE * self._budget:
            worst = [frames[: max(map(len, worst)) - 1] for frames in worst]
        while len(self._shots.kept) > 1 and _bytes(self._shots.kept) > (1 - WORST_SHARE) * self._budget:
            self._shots.halve()
        shots = dict(sorted(itertools.chain(self._shots.kept, *worst), key=lambda one: one[0].number))
        points = sorted({*shots, *(point for point, _ in self._points.kept)}, key=lambda point: point.number)
        scored = f"{self.counts[0].frames} of them are scored" if self.counts[0].frames else "no ground truth"
        return {
            "frames": self.frames,
            "scope": f"{self.frames} frames, from {self._numbers[0]} to {self._numbers[1]}; {scored}.",
            "snapshots": [
                {"number": at.number, "time": at.time, "labelled": bool(at.errors), "pictures": shot.pictures}
                for at, shot in shots.items()
            ],
            "worst": [
                [{"number": point.number, "errors": own.errors(point)} for point, _ in frames]
                for own, frames in zip(self._worst, worst, strict=True)
            ],
            "share": self._lines({point.number: point.areas for point in points}),
            "errors": self._lines({point.number: point.errors for point in points if point.errors}),
        }

    def _lines(self, pixels: dict[int, list[int]]) -> dict[str, Any]:
        percentages = 100 * np.transpose(list(pixels.values())) / self._pixels
        return {"x": list(pixels), "series": percentages.round(3).tolist()}


def _bytes(kept: Iterable[tuple[Point, Shot]]) -> int:
    return sum(shot.size for shot in dict(kept).values())
