"""The trackers of one chosen object against OpenCV's CSRT. docs/chosen-object.md describes the clips.

CSRT is in opencv-contrib-python-headless, which needs a venv of its own. Without it, its column is left out.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.boxes import iou
from benchmarks.common import TRAFFIC, frames_of, race, table
from benchmarks.single_footage import WALKERS, Clip, blobs, otb, walkers
from benchmarks.single_scenes import HARDSHIPS, SCENES, drawn, hand_held
from bgseg.core.arrays import Array, Image
from bgseg.core.frames import Frame
from bgseg.tracking.single.config import SingleObjectTrackerConfig
from bgseg.tracking.single.tracker import SingleObjectTracker

SUCCESS = 0.5  # the IoU above which a frame counts
TIMED_FRAMES, ROUNDS = 100, 3
LARGE_BOX = [900, 600, 300, 200]


def _ours(name: str, images: Sequence[Image], first: list[int]) -> Array:
    tracker = SingleObjectTracker(SingleObjectTrackerConfig(box=first, tracker=name))
    boxes = (tracker.update(Frame(image, number, 0)) for number, image in enumerate(images, 1))
    return np.array([(box.x, box.y, box.w, box.h) for box in boxes])


def _csrt(images: Sequence[Image], first: list[int]) -> Array:
    """Where it reports a loss, its last box stands."""
    tracker, boxes = cv2.TrackerCSRT.create(), [first]
    tracker.init(images[0], first)
    for image in images[1:]:
        is_found, box = tracker.update(image)
        boxes.append(box if is_found else boxes[-1])
    return np.array(boxes, float)


def _trackers() -> dict[str, Callable[[Sequence[Image], list[int]], Array]]:
    ours = {name: partial(_ours, name) for name in ("dcf", "odfs")}
    if hasattr(cv2, "TrackerCSRT"):
        return {**ours, "CSRT": _csrt}
    print("CSRT is left out: it needs opencv-contrib-python-headless, in a venv of its own.\n")
    return ours


def _first_box(clip: Clip) -> list[int]:
    return clip.truth[0].round().astype(int).tolist()


def _clips(data: Path) -> Iterator[Clip]:
    for clip in itertools.chain(otb(data), *(walkers(data, name) for name in WALKERS)):
        yield clip
        yield hand_held(clip)
    yield from blobs(data)
    yield from itertools.starmap(drawn, itertools.product(HARDSHIPS, range(SCENES)))


def accuracy(data: Path) -> None:
    trackers = _trackers()
    scores: dict[bool, dict[str, list[list[float]]]] = {True: defaultdict(list), False: defaultdict(list)}
    for clip in _clips(data):
        overlaps = [iou(follow(clip.images, _first_box(clip)), clip.truth) for follow in trackers.values()]
        scores[clip.is_held_out][clip.group].append([(overlap > SUCCESS).mean() for overlap in overlaps])
    for title, is_held_out in (("Held out", True), ("Tuned on", False)):
        groups = scores[is_held_out]
        groups["All"] = [row for rows in groups.values() for row in rows]
        table((title, "Clips", *trackers), [(name, len(s), *np.mean(s, 0)) for name, s in groups.items()])


def _timed_clips(data: Path) -> Iterator[tuple[str, Sequence[Image], list[int]]]:
    for clip in itertools.chain(
        otb(data), *(itertools.islice(walkers(data, name), 1, 2) for name in WALKERS)
    ):
        yield clip.name, clip.images[:TIMED_FRAMES], _first_box(clip)
    yield "Traffic, 1080p", frames_of(data / TRAFFIC, 1, TIMED_FRAMES, (1920, 1080)), LARGE_BOX


def speed(data: Path) -> None:
    """Milliseconds a frame on one thread, without decoding."""
    trackers, threads, rows = _trackers(), cv2.getNumThreads(), []
    cv2.setNumThreads(1)
    for name, images, first in _timed_clips(data):
        times = race(ROUNDS, *(partial(follow, images, first) for follow in trackers.values()))
        ratio = [f"{times[-1] / times[0]:.1f}x"] * ("CSRT" in trackers)
        rows.append(
            (name, f"{first[2]}x{first[3]}", *(f"{1000 * t / len(images):.2f}" for t in times), *ratio)
        )
    cv2.setNumThreads(threads)
    against = ["dcf against CSRT"] * ("CSRT" in trackers)
    table(("Clip", "Box", *(f"{name}, ms" for name in trackers), *against), rows)
