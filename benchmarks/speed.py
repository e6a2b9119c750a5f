"""`apply`, frame by frame, against OpenCV's MOG2; and whether speed and memory last."""

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import llvmlite.binding
import numpy as np
import psutil

import bgseg
from benchmarks.common import HIGHWAY, PAN, PETS, SHAKE, TRAFFIC, YARD, frames_of, seconds, table
from bgseg.core.arrays import Image
from bgseg.segmentation.subtractors import METHODS

OWN = [name for name in METHODS if name not in ("mog2", "knn")]
SKIPPED, ROUNDS = 15, 3
CLIPS = {HIGHWAY: 470, PETS: 1, TRAFFIC: 1, YARD: 1}  # with their first frames
SIZES = {(320, 240): 300, (768, 576): 100, (1920, 1080): 45}  # with their counts of frames
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+sse2,+avx2,+fma,+f16c,+bmi,+bmi2,+popcnt,+lzcnt",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}


def _ours(method: str, threads: int = 1, **values: Any) -> Callable[[], Any]:
    return partial(bgseg.create, method, threads=threads, **values)


def _frame_times(makers: Sequence[Callable[[], Any]], frames: list[Image]) -> list[float]:
    """Each model's mean time for a frame, in its best round."""

    def once(make: Callable[[], Any]) -> float:
        model = make()
        return float(np.mean([seconds(partial(model.apply, frame)) for frame in frames][SKIPPED:]))

    return np.min([[once(make) for make in makers] for _ in range(ROUNDS)], axis=0).tolist()


def _ratios(data: Path, size: tuple[int, int], makers: Sequence[Callable[[], Any]]) -> list[str]:
    """Each model against MOG2, on the clip where it does worst."""
    cv2.setNumThreads(1)
    clips = (frames_of(data / clip, start, SIZES[size], size) for clip, start in CLIPS.items())
    times = np.array(
        [_frame_times([cv2.createBackgroundSubtractorMOG2, *makers], frames) for frames in clips]
    )
    ratios = times[:, :1] / times
    return [f"{ratios[at, k]:.2f}x ({1000 * times[at, k]:.1f} ms)" for k, at in enumerate(ratios.argmin(0))][
        1:
    ]


def _with_avx2(*arguments: Any) -> list[str]:
    """numba and OpenCV read these settings when they are imported, so it takes another process."""
    with mock.patch.dict(os.environ, AVX2), multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_ratios, arguments)


def methods(data: Path) -> None:
    makers = list(map(_ours, OWN))
    columns = {f"{size[0]}x{size[1]}": _ratios(data, size, makers) for size in SIZES}
    if llvmlite.binding.get_host_cpu_features().get("avx512f"):
        columns["768x576, AVX2"] = _with_avx2(data, (768, 576), makers)
    table(("Method", *columns), zip(OWN, *columns.values(), strict=True))
    changes: list[dict[str, Any]] = [{}, {"threads": 2}, {"l": 8}, {"r": 6}, {"region_size": 17}]
    usual, *others = _frame_times(
        [_ours("afabs-choquet", **change) for change in changes], frames_of(data / PETS, 1, 120)
    )
    labels = [f"{key} {value}" for change in changes for key, value in change.items()]
    table(
        ("afabs-choquet at 768x576", *labels), [("Time against the defaults", *(t / usual for t in others))]
    )


def moving(data: Path) -> None:
    cv2.setNumThreads(1)
    clips = {
        "panning, 768x576": frames_of(data / PAN, 440, 200, (768, 576)),
        "panning, 1920x1080": frames_of(data / PAN, 440, 50, (1920, 1080)),
        "shaking, 320x240": frames_of(data / SHAKE, 900, 300),
    }
    times = [_frame_times([cv2.createBackgroundSubtractorMOG2, _ours("adaptive")], f) for f in clips.values()]
    table(
        ("Camera", *clips),
        [("adaptive", *(f"{peer / own:.2f}x ({1000 * own:.1f} ms)" for peer, own in times))],
    )


def endurance(data: Path) -> None:
    """100,000 frames each: real footage, then black, then frozen, then real again."""
    real = frames_of(data / HIGHWAY, 470, 500, (160, 120))
    phases = {"Real": real, "Black": [np.zeros_like(real[0])], "Frozen": real[:1], "Real again": real}

    def row(method: str) -> list[str]:
        model, cells, sizes = bgseg.create(method, threads=1), [method], []
        for frames in phases.values():
            began = time.thread_time()
            for frame in itertools.islice(itertools.cycle(frames), 25_000):
                model.apply(frame)
            cells.append(f"{(time.thread_time() - began) / 25:.2f}")
            sizes.append(psutil.Process().memory_info().rss / 1e6)
        return [*cells, f"{sizes[-1] - sizes[0]:.1f}"]

    cv2.setNumThreads(1)
    table(("ms a frame", *phases, "Growth, MB"), map(row, METHODS))
