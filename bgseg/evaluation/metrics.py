"""Counts -> metrics -> averages, by CDnet's rules."""

import statistics
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bgseg.core.arrays import Array
from bgseg.core.columns import COUNT_COLUMNS, to_row

METRICS = (
    "recall",
    "specificity",
    "fpr",
    "fnr",
    "pwc",
    "precision",
    "f_measure",
    "f0",
    "f1",
    "f_joint",
    "ace",
)


class Counts(NamedTuple):
    frames: int = 0
    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    def plus(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(self, other, strict=True)))


SCORE_KEYS = COUNT_COLUMNS + METRICS
FRAME_KEYS = ("frame", *COUNT_COLUMNS[1:])  # of one frame's counts


class Labels(NamedTuple):
    """A frame's ground truth. A pixel that is in neither is not scored."""

    foreground: Array
    background: Array


def count(found: Array, labels: Labels) -> Counts:
    positives, negatives = (int(np.count_nonzero(label)) for label in labels)
    tp, fp = (int(np.count_nonzero(found & label)) for label in labels)
    return Counts(1, tp, fp, positives - tp, negatives - fp)


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def scores(counts: Counts) -> dict[str, Any]:
    """The counts with their metrics. One whose denominator is zero is None."""
    frames, tp, fp, fn, tn = counts
    f0, f1 = _ratio(2 * tn, 2 * tn + fp + fn), _ratio(2 * tp, 2 * tp + fp + fn)
    return to_row(COUNT_COLUMNS, counts) | {
        "recall": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "fpr": _ratio(fp, fp + tn),
        "fnr": _ratio(fn, tp + fn),
        "pwc": _ratio(100 * (fp + fn), tp + fp + fn + tn),
        "precision": _ratio(tp, tp + fp),
        "f_measure": f1,
        "f0": f0,
        "f1": f1,
        "f_joint": None if f0 is None or f1 is None else _ratio(2 * f0 * f1, f0 + f1),
        "ace": _ratio(fp + fn, frames),
    }


def mean(rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Counts are summed. Each metric is averaged over the rows in which it is defined."""
    rows = list(rows)
    result: dict[str, Any] = {"sequences": sum(row.get("sequences", 1) for row in rows)}
    result |= {key: sum(row[key] for row in rows) for key in COUNT_COLUMNS}
    for key in METRICS:
        values = [row[key] for row in rows if row[key] is not None]
        result[key] = statistics.fmean(values) if values else None
    return result


def summarise(sequences: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The tables of a data set. A sequence's category is the folder that holds it."""
    members: dict[str, list[Mapping[str, Any]]] = {}
    for name, row in sequences.items():
        members.setdefault(name.rpartition("/")[0] or ".", []).append(row)
    categories = {name: mean(rows) for name, rows in members.items()}
    return {
        "sequences": dict(sequences),
        "categories": categories,
        "overall": mean(sequences.values()),
        "mean_of_categories": mean(categories.values()),
    }
