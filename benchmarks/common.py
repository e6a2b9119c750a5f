"""Footage, clocks and tables for all the benchmarks."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import imageio_ffmpeg

import bgseg
from bgseg.core.arrays import Image
from bgseg.media import ffmpeg

BGSEG = [sys.executable, "-m", "bgseg"]
FFMPEG = [imageio_ffmpeg.get_ffmpeg_exe(), "-y"]
H264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p")
TRAFFIC, PETS, HIGHWAY = "clips/traffic-720p.mp4", "tracking/PETS09-S2L1", "labelled/cdnet/baseline/highway"
YARD = "clips/infrared-yard.mp4"
PAN, SHAKE = "hard/moving/continuousPan", "labelled/cdnet/cameraJitter/traffic"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print(
            "|",
            " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row),
            "|",
            flush=True,
        )
    print()


def frames_of(path: Path, start: int, count: int, size: tuple[int, int] | None = None) -> list[Image]:
    images = (frame.image for frame in bgseg.read(path, start, start + count - 1))
    return [cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) if size else image for image in images]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(rounds: int, *works: Callable[[], object]) -> list[float]:
    """The best time of each. They take turns, so that a busy moment of the machine hits them all."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def command(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, arguments)), check=True, capture_output=True)


def encode(source: Path, target: Path, size: str, frames: int, *options: str) -> Path:
    """A clip of this many frames, from a source that repeats if it must."""
    target.parent.mkdir(exist_ok=True)
    coding = options or H264
    shape = ["-an", "-s", size, "-frames:v", str(frames), "-fps_mode", "passthrough"]
    ffmpeg.run(
        ["-stream_loop", "-1", *ffmpeg.local_input(source), *shape, *coding, "-y", ffmpeg.url(target)], target
    )
    return target
