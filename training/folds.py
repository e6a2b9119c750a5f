"""Which labelled sequences a network may learn from, and which network may be scored on a sequence."""

from pathlib import Path

import numpy as np

from bgseg.evaluation import layouts
from bgseg.segmentation.subtractors.adaptive.network import WEIGHTS

FOLDS = 2
PARTS = ("hard/fixed", "labelled", "hard/moving")  # of the benchmarks' data; any other folder is taken whole


def sequences_in(data: Path) -> dict[str, Path]:
    parts = [data / part for part in PARTS if (data / part).is_dir()] or [data]
    found = (path for part in parts for path in layouts.sequences_under(part).values())
    return {path.relative_to(data).as_posix(): path for path in found}


def without_fold(data: Path, fold: int | None) -> tuple[Path, ...]:
    """The sequences take turns in the folds, so that each has some of every kind."""
    return tuple(path for index, path in enumerate(sequences_in(data).values()) if index % FOLDS != fold)


def weights_for(sequence: Path) -> Path:
    """The package's own weights, or else those of a fold, whichever has not learnt from this sequence."""
    candidates = WEIGHTS, *sorted(Path(__file__).with_name("weights").glob("*.npz"))
    return next(path for path in candidates if sequence.name not in np.load(path)["trained_on"])
