"""Scoring many settings on the labelled sequences, which are decoded once each."""

import contextlib
import itertools
import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import cv2
import numpy as np

import bgseg
from bgseg.core.frame_range import FrameRange
from bgseg.core.threads import available_cores
from bgseg.evaluation import layouts, metrics
from bgseg.evaluation.metrics import Counts, Labels
from bgseg.evaluation.truth import Cursor, Truth
from bgseg.segmentation.subtractors.adaptive import network
from training.folds import weights_for

EARLY_FRAMES = 50


class Footage(NamedTuple):
    images: Any  # a list, or an iterator once a variant has altered them
    labels: list[Labels | None]
    fps: float


@dataclass(frozen=True)
class Trial:
    method: str
    values: dict[str, Any] = field(default_factory=dict)
    variant: Callable[[Footage], Footage] | None = None
    patches: dict[str, Any] = field(default_factory=dict)  # names inside bgseg, and what replaces them


def load(sequence: Path) -> Footage:
    source, cursor = bgseg.read(sequence), Cursor(Truth(sequence), FrameRange())
    pairs = [(frame.image, cursor.labels(frame.number, frame.image[..., 0])) for frame in source]
    return Footage([image for image, _ in pairs], [labels for _, labels in pairs], source.fps)


def _score(footage: Footage, trial: Trial) -> dict[str, Any]:
    images, labels, fps = trial.variant(footage) if trial.variant else footage
    last = max((index for index, label in enumerate(labels) if label), default=0)
    total, early = Counts(), 0
    with contextlib.ExitStack() as stack:
        for name, value in trial.patches.items():
            stack.enter_context(mock.patch(f"bgseg.{name}", value))
        model = bgseg.create(trial.method, threads=1, fps=fps, **trial.values)
        ahead, images = itertools.tee(images)
        model.prime(ahead)
        del ahead
        for index, (image, label) in enumerate(zip(images, labels[: last + 1], strict=False)):
            found = model.apply(image)
            if label:
                if found.shape != label.foreground.shape:
                    found = cv2.resize(found, label.foreground.shape[::-1], interpolation=cv2.INTER_AREA)
                counts = metrics.count(found > 127, label)
                total, early = total.plus(counts), early + counts.fp * (index < EARLY_FRAMES)
    return metrics.scores(total) | {"early_fp": early}


def _score_sequence(sequence: Path, trials: Sequence[Trial]) -> list[dict[str, Any]]:
    cv2.setNumThreads(1)
    footage = load(sequence)
    with mock.patch.object(network, "WEIGHTS", weights_for(sequence)):  # it has not learnt from this one
        return [_score(footage, trial) for trial in trials]


def score(data: Path, trials: Sequence[Trial], part: str = "labelled") -> list[dict[str, dict[str, Any]]]:
    """For each trial, each sequence's scores."""
    sequences = layouts.sequences_under(data / part if (data / part).is_dir() else data)
    with ProcessPoolExecutor(available_cores(), multiprocessing.get_context("spawn")) as pool:
        results = list(pool.map(_score_sequence, sequences.values(), [trials] * len(sequences)))
    return [dict(zip(sequences, column, strict=True)) for column in zip(*results, strict=True)]


def mean(result: dict[str, dict[str, Any]], key: str = "f_measure", within: str = "") -> float:
    values = [row[key] for name, row in result.items() if name.startswith(within) and row[key] is not None]
    return float(np.mean(values)) if values else float("nan")
