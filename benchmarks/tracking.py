"""Tracks and counts. MOTA and IDF1 come from TrackEval: pip install --no-deps trackeval."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bgseg
from benchmarks.boxes import iou, mot_truth
from benchmarks.common import PETS, table
from bgseg.analytics.config import AnalyticsConfig
from bgseg.analytics.trajectories import TrackAnalytics
from bgseg.core.arrays import Array
from bgseg.tracking.reorder_buffer import FrameTracks
from bgseg.tracking.tracker import Detections, MultiObjectTracker

TUD = "tracking/TUD-Campus"
COLUMNS = range(100, 701, 50)  # of the upright lines


def _scores(truth: Array, ours: Array, frames: int) -> tuple[float, float]:
    from trackeval.metrics import CLEAR, Identity

    numbers, facts = range(1, frames + 1), {"num_timesteps": frames}
    for name, boxes in {"gt": truth, "tracker": ours}.items():
        ids = np.unique(boxes[:, 1], return_inverse=True)[1]
        facts |= {f"num_{name}_dets": len(boxes), f"num_{name}_ids": ids.max() + 1}
        facts[f"{name}_ids"] = [ids[boxes[:, 0] == number] for number in numbers]
    facts["similarity_scores"] = [
        iou(truth[truth[:, 0] == n, None, 2:], ours[ours[:, 0] == n, 2:]) for n in numbers
    ]
    clear, identity = (metric({"PRINT_CONFIG": False}).eval_sequence(facts) for metric in (CLEAR, Identity))
    return clear["MOTA"], identity["IDF1"]


def _added_time(frames: list[bgseg.Frame]) -> str:
    model, tracker, times = bgseg.create(threads=1), MultiObjectTracker(), []
    model.prime(frames)
    for frame in frames:
        began, mask, middle = time.perf_counter(), model.apply(frame.image, frame.time), time.perf_counter()
        tracker.update(Detections.of(frame, mask, model.background))
        times.append((middle - began, time.perf_counter() - middle))
    segmenting, tracking = np.sum(times[15:], axis=0)
    return f"{tracking / segmenting:.0%}"


def _tracks(sequence: Path) -> Iterator[tuple[str, float, float, str]]:
    frames, truth = list(bgseg.read(sequence)), mot_truth(sequence)
    ours = np.array([(box.frame, *box[2:7]) for box in bgseg.track(sequence)])
    yield sequence.name, *_scores(truth, ours, len(frames)), _added_time(frames)

    turned = [
        frame._replace(image=last.image[:, ::-1]) for frame, last in zip(frames, frames[::-1], strict=True)
    ]
    truth[:, 0], truth[:, 2] = (
        len(frames) + 1 - truth[:, 0],
        frames[0].image.shape[1] - truth[:, 2] - truth[:, 4],
    )
    ours = np.array([(box.frame, *box[2:7]) for box in bgseg.track(turned)])
    yield "mirrored and backwards", *_scores(truth, ours, len(frames)), ""


def _counts(sequence: Path) -> None:
    truth, lines = mot_truth(sequence), {x: f"{x},0 {x},100%" for x in COLUMNS}
    frames = {frame.number: frame.time for frame in bgseg.read(sequence)}
    surveyor, labelled = (
        TrackAnalytics(AnalyticsConfig(lines), next(iter(bgseg.read(sequence))).image.shape[:2]),
        [],
    )
    for number, seconds in frames.items():
        roll = FrameTracks(number, seconds, [], ())
        roll.boxes.extend(
            bgseg.Box.around(roll, int(row[1]), row[2:], 1) for row in truth[truth[:, 0] == number]
        )
        labelled += surveyor.update(roll).crossings
    labelled += surveyor.conclude(number, seconds).crossings
    centres = [truth[truth[:, 1] == id] @ (0, 0, 1, 0, 0.5, 0) for id in np.unique(truth[:, 1])]
    steps = [step for way in centres for step in itertools.pairwise(way)]
    rows = [("Labelled tracks, every pass", *(sum((a >= x) != (b >= x) for a, b in steps) for x in COLUMNS))]
    found = bgseg.track(sequence, line=lines).crossings
    for name, crossings in (("Labelled tracks, less dithering", labelled), ("bgseg", found)):
        rows.append((name, *(sum(crossing.line == str(x) for crossing in crossings) for x in COLUMNS)))
    table(("Upright line at x", *map(str, COLUMNS)), rows)


def report(data: Path) -> None:
    rows = (row for name in (PETS, TUD) for row in _tracks(data / name))
    table(("Sequence", "MOTA", "IDF1", "Time added to segmenting"), rows)
    _counts(data / PETS)
