"""Real footage for the trackers of one chosen object: a clip for each labelled object."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import bgseg
from benchmarks.boxes import iou, mot_truth
from bgseg.core.arrays import Array, Image

WALKERS = {"PETS09-S2L1": 3, "TUD-Campus": 1}  # a walker whose number this divides was held out
# Sequences with masks, and whether each was held out while the constants were chosen.
MASKED = {
    "labelled/cdnet/baseline/highway": False,
    "labelled/cdnet/baseline/office": False,
    "labelled/cdnet/cameraJitter/traffic": False,
    "labelled/cdnet/dynamicBackground/canoe": False,
    "labelled/sbi/IBMtest2": False,
    "labelled/cdnet/shadow/busStation": True,
    "labelled/sbi/CaVignal": True,
    "labelled/sbi/HighwayI": True,
    "hard/moving/zoomInZoomOut": True,
}
LEAST_AREA, LEAST_FRAMES, MOST_BLOBS = 200, 20, 6  # of a blob, of its track, and of tracks in one sequence
LEAST_OVERLAP, MOST_GROWTH = 0.4, 0.25  # between a blob's boxes in two frames


class Clip(NamedTuple):
    group: str
    name: str
    is_held_out: bool
    images: Sequence[Image]
    truth: Array  # x, y, w and h in each frame


def _images(path: Path) -> dict[int, Image]:
    return {frame.number: frame.image for frame in bgseg.read(path)}


def otb(data: Path) -> Iterator[Clip]:
    for name in ("Crossing", "Man"):
        truth = np.loadtxt(data / "tracking" / name / "groundtruth_rect.txt", delimiter=",")
        yield Clip("OTB", name, False, list(_images(data / "tracking" / name).values()), truth)


def walkers(data: Path, name: str) -> Iterator[Clip]:
    """Each from the first to the last frame in which the whole box is in view."""
    images = _images(data / "tracking" / name)
    rows = mot_truth(data / "tracking" / name)
    for walker in np.unique(rows[:, 1]).astype(int).tolist():
        numbers, truth = rows[rows[:, 1] == walker, 0], rows[rows[:, 1] == walker, 2:6]
        is_inside = (truth[:, :2] >= 0) & (truth[:, :2] + truth[:, 2:] <= images[1].shape[1::-1])
        if (inside := np.flatnonzero(is_inside.all(1))).size > 1:
            span = slice(inside[0], inside[-1] + 1)
            own = [images[int(number)] for number in numbers[span]]
            yield Clip(name, f"{name} {walker}", walker % WALKERS[name] == 0, own, truth[span])


def _continues(last: Array, box: Array) -> bool:
    return iou(last, box) > LEAST_OVERLAP and abs(np.log(box[2:] / last[2:])).max() < MOST_GROWTH


def _blob_tracks(folder: Path) -> list[dict[int, Array]]:
    """Boxes by frame number. A track ends where its blob meets the border or another blob, or splits."""
    tracks: list[dict[int, Array]] = []
    for path in sorted(folder.iterdir()):
        number, mask = int(re.findall(r"\d+", path.stem)[-1]), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        stats = cv2.connectedComponentsWithStats(np.uint8(mask >= 170))[2][1:]
        for box in stats[stats[:, 4] >= LEAST_AREA, :4].astype(float):
            if box[:2].min() > 0 and (box[:2] + box[2:] < mask.shape[::-1]).all():
                for track in tracks:
                    if number - 1 in track and _continues(track[number - 1], box):
                        track[number] = box
                        break
                else:
                    tracks.append({number: box})
    return sorted((track for track in tracks if len(track) >= LEAST_FRAMES), key=len)[-MOST_BLOBS:]


def blobs(data: Path) -> Iterator[Clip]:
    for name, is_held_out in MASKED.items():
        images = _images(data / name)
        for track in _blob_tracks(data / name / "groundtruth"):
            own, title = [images[number] for number in track], f"{Path(name).name} {min(track)}"
            yield Clip("Blobs of masks", title, is_held_out, own, np.array(list(track.values())))
