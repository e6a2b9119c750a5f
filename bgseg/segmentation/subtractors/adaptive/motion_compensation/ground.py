"""Keeping the model under a camera that moves. Its margin holds the ground that has just left the view.

A pixel whose heaviest mode has no weight is unknown.
"""

from typing import Any

import cv2
import numpy as np

from bgseg.core.arrays import Array, Mask, Real
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import LANES, load, minimum, reduce_any, select, store
from bgseg.segmentation.subtractors.adaptive.modes import HISTORY, MODES, Model, Motion
from bgseg.segmentation.subtractors.adaptive.view import FIXED_POINT_SCALE, MARGIN, Y, above

GLIMPSE = 0.3  # seconds that the first sight of new ground counts as


def luma(model: Model, inside: Any, gain: float = 1) -> Array:
    """The background as a grey picture, in a light of this gain."""
    return cv2.convertScaleAbs(model.modes[0, Y][inside], alpha=gain / FIXED_POINT_SCALE)


def forget(model: Model, inside: Any, where: Mask) -> None:
    model.weights[0][inside][where > 0] = 0


def slide(model: Model, others: list[Array], right: int, down: int) -> None:
    """By whole pixels, which loses nothing. What wraps around an edge becomes unknown."""
    step = down * model.weights.shape[2] + right
    for array in (*model, *others):
        flat = array.reshape(-1)
        if 0 < abs(step) < flat.size:
            flat[max(step, 0) : flat.size + min(step, 0)] = flat[max(-step, 0) : flat.size - max(step, 0)]
    rows, columns = (slice(part) if part >= 0 else slice(part, None) for part in (down, right))
    model.weights[:, rows] = model.weights[:, :, columns] = 0


def resample(model: Model, others: list[Array], places: Array) -> None:
    """Each pixel takes what lies at its place. The heaviest mode is interpolated, where it is known."""
    part = np.s_[:, : places.shape[1]]  # less the columns that only fill the last lanes
    known = cv2.erode(above(model.weights[0] > 0, 0), np.ones((5, 5), np.uint8))
    is_smooth = cv2.remap(known, places, None, cv2.INTER_NEAREST)
    smooth = [cv2.remap(plane.astype(np.float32), places, None, cv2.INTER_CUBIC) for plane in model.modes[0]]
    for array in (*model, *others):
        for plane in array.reshape(-1, *array.shape[-2:]):
            plane[part] = cv2.remap(plane, places, None, cv2.INTER_NEAREST)
    model.weights[..., places.shape[1] :] = 0
    for plane, values, least in zip(
        model.modes[0], smooth, (0, -255 * FIXED_POINT_SCALE, -255 * FIXED_POINT_SCALE), strict=True
    ):
        np.copyto(plane[part], values.clip(least, 255 * FIXED_POINT_SCALE), "unsafe", is_smooth > 0)


@kernel
def admit(frame: Array, hidden: Array, gain: Real, noise: Array, model: Model, motion: Motion) -> None:
    """Unknown ground is what the frame shows, with its row's noise; hidden ground is what the model holds."""
    pitch, background = hidden.shape[1], model.modes[0]
    for y in range(MARGIN, len(hidden) - MARGIN):
        for at in range(y * pitch + MARGIN, (y + 1) * pitch - MARGIN, LANES):
            is_hidden, is_new = load(hidden, at) > 0, load(model.weights[0], at) == 0
            if reduce_any(is_hidden | is_new):
                for channel in range(3):
                    seen, learnt = load(frame[channel], at), load(background[channel], at)
                    learnt = select(is_new, FIXED_POINT_SCALE * minimum(seen / gain, 255), learnt)
                    store(learnt, background[channel], at)
                    store(
                        select(is_hidden, minimum(learnt * (gain / FIXED_POINT_SCALE), 255), seen),
                        frame[channel],
                        at,
                    )
                    store(
                        select(is_new, noise[channel, y], load(model.noise[channel], at)),
                        model.noise[channel],
                        at,
                    )
                for k in range(MODES):
                    first = select(is_hidden, 0, GLIMPSE / HISTORY * (k == 0))
                    store(select(is_new, first, load(model.weights[k], at)), model.weights[k], at)
                seen = load(frame[Y], at)
                store(select(is_new, seen, load(motion.previous, at)), motion.previous, at)
                store(select(is_new, FIXED_POINT_SCALE * seen, load(motion.usual, at)), motion.usual, at)
                store(select(is_new, 0, load(motion.still, at)), motion.still, at)
