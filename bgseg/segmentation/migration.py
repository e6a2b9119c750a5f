"""All migrations of saved models."""

from pathlib import Path
from typing import Any

import numpy as np

from bgseg.segmentation import model_file
from bgseg.segmentation.subtractors.adaptive import view
from bgseg.segmentation.subtractors.adaptive.modes import Model
from bgseg.segmentation.subtractors.adaptive.view import FIXED_POINT_SCALE, MARGIN, Y

_MARGIN = 16
_PROGRESS = np.dtype(
    [(name, np.float64) for name in ("age", "spare_age", "unlearnt", "log_gain")]
    + [(name, np.int64) for name in ("frames", "lessons", "down", "right")]
)
_WATCH = np.dtype([*((name, np.float64) for name in ("changed", "lost", "moved")), ("sudden", np.int64)])


def read_old_state(path: Path, method_name: str, method: Any) -> None:
    """Fill the state arrays of a new `method` from a model of format 1."""
    if method_name == "adaptive":
        _read_adaptive_format_1(path, method)
    else:
        model_file.read_state(path, method.state)


def _read_adaptive_format_1(path: Path, method: Any) -> None:
    """Its planes were interleaved by row, and its modes held two gradients, which are dropped."""
    state = method.state
    rows, width = (side - 2 * MARGIN for side in state["covered"].shape)
    padded = rows + 2 * _MARGIN, width + 2 * _MARGIN
    old = {
        "covered": np.zeros(padded, np.uint8),
        "usual": np.zeros(padded, np.uint8),
        "still": np.zeros(padded, np.int16),
    }
    old |= {"progress": np.zeros(1, _PROGRESS), "watch": np.zeros(1, _WATCH)}
    layouts = {"modes": ((4, 5), np.int16), "weights": ((4,), np.float32), "noise": ((3,), np.int16)}
    names = [(prefix + name, *layout) for prefix in ("", "spare_") for name, layout in layouts.items()]
    model_file.read_state(
        path, old := old | {name: np.zeros((rows, *planes, width), dtype) for name, planes, dtype in names}
    )

    model = Model(*(state[name] for name in layouts))
    for prefix in ("spare_", ""):
        for name, array in zip(layouts, model, strict=True):
            moved = np.moveaxis(old[prefix + name], 0, -2)
            array[method.grid.computed] = moved[:, :3] if name == "modes" else moved
        model.noise[2] = model.noise[0]  # that was the gradient's
        if prefix and (age := old["progress"]["spare_age"][0]):
            method.follower.views.store(model, age)
    method.follower.views.begin_scene()
    view.extend(model.modes[0, Y], model.weights[0])
    for name, source in {
        "covered": "covered",
        "still": "still",
        "previous": "usual",
        "usual": "usual",
    }.items():
        state[name][MARGIN:-MARGIN, MARGIN:-MARGIN] = old[source][_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    state["usual"] *= FIXED_POINT_SCALE
    for name in ("progress", "watch"):
        for field in set(state[name].dtype.names or ()) & set(old[name].dtype.names or ()):
            state[name][field] = old[name][field]
