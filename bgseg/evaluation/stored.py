"""Scoring stored masks: one sequence's, or a tree of results against a data set."""

import itertools
import logging
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from bgseg.core.arrays import Array, Shape
from bgseg.core.errors import BgsegError, describe, option
from bgseg.core.frame_range import FrameRange
from bgseg.core.threads import available_cores, ordered_map
from bgseg.evaluation import layouts, metrics
from bgseg.evaluation.series import Images, Series, open_masks
from bgseg.evaluation.truth import Cursor, Truth
from bgseg.evaluation.values import foreground_of

log = logging.getLogger(__name__)
Pair = tuple[int, Callable[[], Array], Callable[[Shape], metrics.Labels]]
FRAMES_PER_TASK = 8


class Sequence(NamedTuple):
    masks: Series
    truth: Truth


class Evaluation:
    """Finds all the files first, so that a command can keep its outputs off them."""

    def __init__(self, masks: Any, truth: Any, first_frame: int | None = None) -> None:
        """Each is a Path, or arrays."""
        is_one = not (isinstance(truth, Path) and truth.is_dir()) or layouts.truth_of(truth)
        folders = {} if is_one else layouts.sequences_under(truth)
        self._failed: dict[str, str] = {}
        self._sequences = {} if folders else {"": _open(masks, truth, first_frame)}
        if folders and not (isinstance(masks, Path) and masks.is_dir()):
            raise BgsegError(f"{truth}: is a data set, so the masks must be a folder of results")
        self.files = [side for side in (masks, truth) if isinstance(side, Path)]
        for name, folder in folders.items():
            try:
                self._sequences[name] = _open(layouts.results_of(masks, name), folder, first_frame)
            except (BgsegError, OSError) as error:
                self._failed[name] = describe(error)
                self.files += filter(None, [layouts.truth_of(folder)])
        self.files += [file for s in self._sequences.values() for file in (*s.masks.files, *s.truth.files)]

    def scores(self, per_frame: bool = False) -> dict[str, Any]:
        if "" in self._sequences:
            return _score(self._sequences[""], per_frame)
        scored, failed = {}, dict(self._failed)
        for name, sequence in self._sequences.items():
            try:
                scored[name] = _score(sequence, per_frame)
            except (BgsegError, OSError) as error:
                failed[name] = describe(error)
        if not scored:
            first = next(iter(failed.values()))
            raise BgsegError(f"none of the {len(failed)} sequences can be scored; {first}")
        for message in failed.values():
            log.warning("%s", message)
        return metrics.summarise(scored) | {"failed": failed}


def _open(masks: Any, truth: Any, first_frame: int | None) -> Sequence:
    frames = layouts.frames_beside(layouts.truth_of(truth) or truth) if isinstance(truth, Path) else []
    series = open_masks(masks, first_frame, frames)
    return Sequence(series, Truth(truth, frames or (series.files if isinstance(series, Images) else [])))


def _score(sequence: Sequence, per_frame: bool) -> dict[str, Any]:
    masks, truth = sequence

    def count(pair: Pair) -> tuple[int, metrics.Counts]:
        number, load_mask, load_labels = pair
        mask = load_mask()
        labels = load_labels(mask.shape)
        return number, metrics.count(foreground_of(mask, f"{masks.name}, frame {number}"), labels)

    total, rows = metrics.Counts(), []
    tasks = itertools.batched(_pairs(masks, truth), FRAMES_PER_TASK, strict=False)
    for task in ordered_map(lambda pairs: list(map(count, pairs)), tasks, min(available_cores(), 8)):
        for number, counts in task:
            total = total.plus(counts)
            if per_frame:
                rows.append(dict(zip(metrics.FRAME_KEYS, (number, *counts[1:]), strict=True)))
    if not total.frames:
        raise BgsegError(f"{truth.name}: no frame is labelled, or none inside {layouts.SPAN_FILE}")
    extra = {"per_frame": rows, "damage": masks.damage + truth.series.damage}
    return metrics.scores(total) | {key: value for key, value in extra.items() if value}


def _pairs(masks: Series, truth: Truth) -> Iterator[Pair]:
    remedy = f"check the frame numbers in {masks.name}"
    if not isinstance(masks, Images):
        remedy = f"if the first of {masks.name} is another frame, give {option('first_frame')}"
    with closing(masks.entries()) as entries, closing(Cursor(truth, FrameRange(), remedy)) as cursor:
        for number, load_mask in entries:
            if load_labels := cursor.find(number):
                yield number, load_mask, load_labels
        cursor.check_finished()
