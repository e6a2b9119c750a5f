"""Animals in an arena: identities and distances, on real footage, on variations of it and on drawn scenes."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bgseg
from benchmarks.animal_scenes import SCENES, Scene, compressed
from benchmarks.common import table
from bgseg.core.arrays import Array
from bgseg.core.assignment import solve_linear_assignment
from bgseg.core.frames import Frame
from bgseg.core.subsampling import subsample_exponentially
from bgseg.media import ffmpeg
from bgseg.segmentation.config import EmptySceneImage, SegmentationConfig
from bgseg.tracking.arena import ArenaTracker

RADII = {"mouse": 15, "flies": 40, "fish": 15}  # of a match in each clip, in pixels
SEEDS = range(200, 205)  # no setting was chosen on these
MARGIN = 40  # pixels that a crop leaves around the animals' paths
MICE, MICE_FRAMES = (501, 3501, 6501), 2000  # the stretches of the mouse's clip that are laid over each other


def follow(
    frames: Iterable[Frame], samples: Iterable[Frame], count: int, shaping: SegmentationConfig
) -> tuple[Array, list[str]]:
    """The boxes as (frame, animal, field), and the notices."""
    notices: list[str] = []
    arena = ArenaTracker(count, shaping, notices.append)
    arena.prime(samples)
    return np.array([arena.update(frame) for frame in frames]), notices


def centres_of(boxes: Array) -> Array:
    return boxes[..., 8:10]


def reference(folder: Path) -> Array:
    """(frame, animal, 2), with NaN where the reference has no point."""
    rows = np.loadtxt(folder / "points.csv", delimiter=",", skiprows=1)
    frames, ids = rows[:, 0].astype(int) - 1, rows[:, 1].astype(int)
    points = np.full((frames.max() + 1, ids.max() + 1, 2), np.nan)
    points[frames, ids] = rows[:, 2:]
    return points


def idf1(centres: Array, points: Array, radius: float) -> float:
    """Ristani et al. 2016: the F-measure of the rows, with each id paired with one animal for good."""
    hits = (np.linalg.norm(centres[:, :, None] - points[:, None], axis=3) <= radius).sum(axis=0)
    paired = sum(hits[pair] for pair in solve_linear_assignment(-hits.astype(float)))
    return float(2 * paired / (centres[..., 0].size + np.isfinite(points[..., 0]).sum()))


def distance(centres: Array) -> float:
    """The plain sum of all the animals' steps."""
    return float(np.linalg.norm(np.diff(centres, axis=0), axis=2).sum())


def follow_scene(scene: Scene, count: int | None = None, **shaping: Any) -> tuple[Array, list[str]]:
    empty = EmptySceneImage(scene.floor) if "empty" in scene.extras else None
    frames = compressed(scene, scene.fps) if "codec" in scene.extras else list(scene)
    samples = () if "stream" in scene.extras else subsample_exponentially(frames)
    return follow(
        frames, samples, count or len(scene.lengths), SegmentationConfig(empty_scene=empty, **shaping)
    )


def scored(scene: Scene) -> tuple[float, float, float]:
    """IDF1 within a quarter of the usual length, or 2 pixels; the distance; and the true distance."""
    centres, points = centres_of(follow_scene(scene)[0]), scene.poses[..., :2]
    return idf1(centres, points, max(np.mean(scene.lengths) / 4, 2)), distance(centres), distance(points)


def _variations(points: Array) -> dict[str, tuple[str, Array, float]]:
    """For each, ffmpeg's filters, the points as they then lie, and the factor of lengths."""
    later, last = len(points) * 2 // 5, max(len(points) - 1000, 0)
    corner = (np.nanmin(points, axis=(0, 1)) - MARGIN).clip(0) // 2 * 2
    right, bottom = (np.nanmax(points, axis=(0, 1)) + MARGIN) // 2 * 2
    crop = f"crop='min({right},iw)-{corner[0]}':'min({bottom},ih)-{corner[1]}':{corner[0]}:{corner[1]}"
    return {
        "Every third frame": ("framestep=3", points[::3], 1),
        "The last 1,000 frames, reversed, at half rate": (
            f"trim=start_frame={last},setpts=PTS-STARTPTS,framestep=2,reverse",
            points[last::2][::-1],
            1,
        ),
        "From 40% on, as a negative": (
            f"trim=start_frame={later},setpts=PTS-STARTPTS,negate",
            points[later:],
            1,
        ),
        "Cropped and transposed": (f"{crop},transpose=cclock_flip", (points - corner)[..., ::-1], 1),
        "Scaled by 0.8, at half the contrast": (
            "scale=trunc(iw*0.4)*2:trunc(ih*0.4)*2,lutyuv=y=val/2+40",
            0.8 * points,
            0.8,
        ),
        "200 frames after 1,800 of rest, with noise": (
            "trim=end_frame=200,tpad=start=1800:start_mode=clone,noise=c0s=6:c0f=t",
            points[np.arange(-1800, 200).clip(0)],
            1,
        ),
    }


def _score(video: Path, points: Array, radius: float) -> str:
    """The distance is given only for the mouse: the flies' points jitter, and the fish's have gaps."""
    frames, count = bgseg.read(video), points.shape[1]
    centres = centres_of(follow(frames, frames.samples(), count, SegmentationConfig())[0])
    excess = f", distance {distance(centres) / distance(points) - 1:+.1%}" if count == 1 else ""
    return f"{idf1(centres, points, radius):.3f}{excess}"


def _real(folder: Path) -> Iterator[tuple[str, ...]]:
    columns = []
    for name, radius in RADII.items():
        video, points = folder / name / "input.mp4", reference(folder / name)
        scores = {"As it is": _score(video, points, radius)}
        for words, (filters, moved, zoom) in _variations(points).items():
            with tempfile.TemporaryDirectory() as scratch:
                varied = Path(scratch, "varied.mp4")
                coding = ["-c:v", "libx264", "-preset", "ultrafast", "-crf", "20", "-threads", "1"]
                ffmpeg.run([*ffmpeg.local_input(video), "-vf", filters, *coding, ffmpeg.url(varied)], varied)
                scores[words] = _score(varied, moved, zoom * radius)
        columns.append(scores)
    return ((words, *(scores[words] for scores in columns)) for words in columns[0])


def _mice(folder: Path) -> float:
    """Real bodies of one size that meet and walk through each other."""

    def frames() -> Iterator[Frame]:
        stretches = (bgseg.read(folder / "input.mp4", start, start + MICE_FRAMES - 1) for start in MICE)
        for first, *others in zip(*stretches, strict=True):
            yield first._replace(image=np.minimum.reduce([frame.image for frame in (first, *others)]))

    points = np.hstack([reference(folder)[start - 1 :][:MICE_FRAMES] for start in MICE])
    return idf1(
        centres_of(follow(frames(), subsample_exponentially(frames()), len(MICE), SegmentationConfig())[0]),
        points,
        RADII["mouse"],
    )


def _drawn() -> Iterator[tuple[str, float, float, str]]:
    for name, scene in SCENES.items():
        scores, measured, true = np.transpose([scored(replace(scene, seed=seed)) for seed in SEEDS])
        excess = f"{measured.sum() / true.sum() - 1:+.1%}" if true.any() else f"{measured.mean():.1f} pixels"
        yield name, scores.mean(), scores.min(), excess


def report(data: Path) -> None:
    table(("IDF1", *(name.capitalize() for name in RADII)), _real(data / "animals"))
    table(("Sequence", "IDF1"), [("Three stretches of the mouse in one", _mice(data / "animals" / "mouse"))])
    table(("Drawn scene", "Mean IDF1", "Least IDF1", "Distance against the truth"), _drawn())
