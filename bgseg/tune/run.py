"""One model's way through an input, with what it has found so far."""

import bisect
import itertools
import zlib
from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgseg.analytics.events import Event
from bgseg.analytics.trajectories import FrameAnalytics
from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.detection.boxes import Blob
from bgseg.pipeline.config import PipelineConfig
from bgseg.pipeline.loop import iterate_results
from bgseg.pipeline.results import FinalResult, FrameResult, RequestedOutputs
from bgseg.pipeline.runner import PipelineRunner
from bgseg.sinks import drawing
from bgseg.sinks.track_pictures import Trails
from bgseg.sinks.tracks import CountAggregator
from bgseg.tune.frames import Frames

LAG = 2.0  # seconds that the model runs ahead of the frame shown, for its tracks
KEPT_BYTES, STEP_BYTES = 100_000_000, 2000  # for stepping back; the second is a frame's, apart from its mask
MOST_POINTS = 400


class Step(NamedTuple):
    position: int  # among the input's frames
    number: int
    mask: bytes
    share: float
    present: list[Blob]


class Run:
    def __init__(
        self,
        frames: Frames,
        recipe: PipelineConfig,
        wanted: RequestedOutputs,
        start: int,
        threads: int | None,
    ) -> None:
        self._frames, self._recipe, self._wanted, self._start = frames, recipe, wanted, start
        self._runner = PipelineRunner(recipe.replacing(lag=LAG), wanted | RequestedOutputs.IMAGES, threads)
        self._stream = iterate_results(frames.from_position(start), self._runner)
        self._steps: deque[Step] = deque()
        self._bytes, self._has_ended = 0, False
        self._moments: list[FrameAnalytics] = []
        self._events: list[Event] = []
        self._open_since: float | None = None
        self.first_number = 0

    def serves(self, recipe: PipelineConfig, wanted: RequestedOutputs, index: int, warm_up: int) -> bool:
        """A frame soon after a late start would show a model that is not yet warm."""
        first, last = (
            (self._steps[0].position, self._steps[-1].position) if self._steps else (self._start,) * 2
        )
        earliest = max(first, self._start and self._start + warm_up // 2)
        return recipe == self._recipe and wanted in self._wanted and earliest <= index <= last + warm_up + 1

    def advances_towards(self, index: int) -> bool:
        """Takes one more frame, unless all is known of that one."""
        number = self._frames.numbers[min(index, len(self._frames.numbers) - 1)]
        known = self._moments if RequestedOutputs.TRACKS in self._wanted else self._steps
        is_last = number == self._frames.numbers[-1]  # which ends the event that is open
        if self._has_ended or (known and known[-1].number >= number and not is_last):
            return False
        result = next(self._stream)
        self._moments += result.moments
        self._events += [ended.event for ended in result.events]
        if isinstance(result, FinalResult):
            self._has_ended = True
            self._open_since = None
        else:
            self._keep(result)
        return True

    def _keep(self, result: FrameResult) -> None:
        number, packed = result.frame.number, zlib.compress(np.packbits(result.mask).tobytes(), 1)
        share = cv2.countNonZero(result.mask) / result.mask.size
        self._steps.append(
            Step(bisect.bisect_left(self._frames.numbers, number), number, packed, share, result.active_boxes)
        )
        self.first_number = self.first_number if len(self._steps) > 1 else number
        self._open_since, self._bytes = result.open_event_start, self._bytes + len(packed) + STEP_BYTES
        while self._bytes > KEPT_BYTES:
            self._bytes -= len(self._steps.popleft().mask) + STEP_BYTES

    def nearest(self, index: int) -> int | None:
        return self._step(index).position if self._steps else None

    def _step(self, index: int) -> Step:
        at = bisect.bisect_left(self._steps, index, key=lambda step: step.position)
        return self._steps[min(at, len(self._steps) - 1)]

    def picture(self, index: int, view: str) -> Array:
        step, (rows, columns) = self._step(index), self._frames.shape
        if view == "background":
            return self._runner.segmenters.main.background()
        bits = np.unpackbits(np.frombuffer(zlib.decompress(step.mask), np.uint8), count=rows * columns)
        mask = bits.reshape(rows, columns) * np.uint8(255)
        if view == "mask":
            return mask
        if not (frame := self._frames.get(index)):
            raise BgsegError(f"frame {step.number} cannot be read")
        if view == "tracks":
            return Trails.leading_to(self._moments_until(step.number)).draw(frame.image.copy())
        return drawing.frame_boxes(drawing.tinted(frame.image, mask), step.present * (view == "events"))

    def _moments_until(self, number: int) -> list[FrameAnalytics]:
        return self._moments[: bisect.bisect_right(self._moments, number, key=lambda moment: moment.number)]

    def facts(self, index: int, view: str) -> dict[str, Any]:
        """What the page shows beside the picture."""
        steps = list(itertools.islice(self._steps, 0, None, -(-len(self._steps) // MOST_POINTS)))
        facts: dict[str, Any] = {
            "start": self.first_number,
            "reached": self._steps[-1].number,
            "shares": [(step.position, step.number, round(100 * step.share, 3)) for step in steps],
        }
        if view == "tracks":
            moments, tally = self._moments_until(self._step(index).number), CountAggregator()
            tally.note(moments)
            facts["tracks"] = len({box.id for moment in moments for box in moment.boxes})
            facts["totals"] = list(tally.totals(self._runner.analytics.surveyor.lines).items())
            boxes = [
                box for moment in moments[-2:] for box in moment.boxes if box.frame == moments[-1].number
            ]
            facts["zones"] = [
                (zone.name, sum(not zone.distance(box) for box in boxes))
                for zone in self._runner.analytics.surveyor.zones
            ]
        if view == "events":
            numbers = self._frames.numbers
            facts["events"] = [
                (bisect.bisect_left(numbers, e.start_frame), e.start_time, e.end_time) for e in self._events
            ]
            facts["openSince"] = self._open_since
        return facts
