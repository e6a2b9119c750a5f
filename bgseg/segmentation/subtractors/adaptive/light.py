"""How the light differs from the model's, over the whole frame and from place to place."""

from typing import NamedTuple

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import LANES, broadcast, load, reduce_sum, select
from bgseg.segmentation.subtractors.adaptive.modes import GAIN_ROWS
from bgseg.segmentation.subtractors.adaptive.view import CB, CR, FIXED_POINT_SCALE, MARGIN, Y, gradient

CELL = LANES
SAME_TEXTURE = 0.85  # a cell whose gradients correlate this well with the model's shows the background
SURE_REACH, UNSURE_REACH = (
    0.7,
    0.06,
)  # log gains by which such a cell, and any other, may differ from the rest
NOTABLE_LOG_GAIN, STEP_LOG_GAIN = 0.04, 0.2
WHITE = 250  # what is clipped stays white in another light
LEAST_FREE = 0.25
TEXTURED = 30  # mean squared gradient


class Light(NamedTuple):
    log_gain: float  # of the whole frame over the model
    red_cast: float
    blue_cast: float
    gains: Array  # what brings each pixel back to the model's light
    agreement: float  # the share of textured cells that still show the model's texture


@kernel
def _survey(frame: Array, background: Array, covered: Array, cells: Array) -> None:
    """Six planes of facts on the cells, from every other row.

    They are the share free of objects, the log gain, the red and blue casts, the correlation of the
    gradients, and the strength of the texture.
    """
    for row in range(cells.shape[1]):
        for column in range(cells.shape[2]):
            x = column * CELL
            free = seen = learnt = red = blue = ours = theirs = shared = broadcast(0)
            for y in range(row * CELL, min((row + 1) * CELL, len(covered) - 2 * MARGIN), 2):
                at = (y + MARGIN) * covered.shape[1] + MARGIN + x
                counts = select(load(covered, at) > 127, 0, 1)
                free += counts
                seen += counts * load(frame[Y], at)
                learnt += counts * load(background[Y], at)
                red += counts * (FIXED_POINT_SCALE * load(frame[CR], at) - load(background[CR], at))
                blue += counts * (FIXED_POINT_SCALE * load(frame[CB], at) - load(background[CB], at))
                (gx, gy), (mx, my) = gradient(frame[Y], at), gradient(background[Y], at)
                ours, theirs, shared = (
                    ours + gx * gx + gy * gy,
                    theirs + mx * mx + my * my,
                    shared + gx * mx + gy * my,
                )
            pixels, count, cell = CELL * CELL / 2, reduce_sum(free), cells[:, row, column]
            now, before = reduce_sum(ours) / pixels, reduce_sum(theirs) / (pixels * FIXED_POINT_SCALE**2)
            cell[0] = count / pixels
            cell[1] = np.log(
                (reduce_sum(seen) + 4 * count + 1) / (reduce_sum(learnt) / FIXED_POINT_SCALE + 4 * count + 1)
            )
            cell[2], cell[3] = (
                reduce_sum(red) / (FIXED_POINT_SCALE * (count + 1)),
                reduce_sum(blue) / (FIXED_POINT_SCALE * (count + 1)),
            )
            cell[4] = reduce_sum(shared) / (pixels * FIXED_POINT_SCALE * np.sqrt((now + 8) * (before + 8)))
            cell[5] = max(now, before)


@kernel
def _smooth_gains(cells: Array, log_gain: float, gains: Array) -> float:
    """Each cell's gain, from the nearby cells that can be trusted. Returns the agreement."""
    free, log_gains, correlation, texture = cells[0], cells[1], cells[4], cells[5]
    rows, columns = gains.shape
    textured = agreeing = 1
    for y in range(rows):
        for x in range(columns):
            reach = SURE_REACH if correlation[y, x] > SAME_TEXTURE else UNSURE_REACH
            if free[y, x] <= LEAST_FREE or abs(log_gains[y, x] - log_gain) >= reach:
                free[y, x] = 0
            textured += texture[y, x] > TEXTURED
            agreeing += texture[y, x] > TEXTURED and correlation[y, x] > SAME_TEXTURE / 2
    for y in range(rows):
        for x in range(columns):
            local, trust = 0.0, 0.2  # with no witness, the frame's gain holds
            for row in range(max(y - 1, 0), min(y + 2, rows)):
                for column in range(max(x - 1, 0), min(x + 2, columns)):
                    weight = free[row, column] * (0.5 if row == y else 0.25) * (0.5 if column == x else 0.25)
                    local, trust = local + weight * (log_gains[row, column] - log_gain), trust + weight
            gains[y, x] = np.exp(-log_gain - local / trust)
    return agreeing / textured


def measure(frame: Array, background: Array, covered: Array, last_log_gain: float) -> Light:
    """`covered` marks the previous frame's objects, which say nothing of the light."""
    cells = np.empty((7, *(-(-(side - 2 * MARGIN) // CELL) for side in covered.shape)), np.float32)
    _survey(frame, background, covered, cells)
    sure = cells[1:4, (cells[0] > LEAST_FREE) & (cells[4] > SAME_TEXTURE)]
    log_gain, red_cast, blue_cast = 0.9 * float(last_log_gain), 0.0, 0.0
    if sure.shape[1] > 0.1 * cells[0].size:
        log_gain, red_cast, blue_cast = np.sort(sure)[:, sure.shape[1] // 2].tolist()
    elif len(free := cells[1, cells[0] > LEAST_FREE]) > 0.3 * cells[0].size:
        # Blur and water leave no texture to go by, but no object changes most of the view by one gain.
        middle = float(np.median(free))
        log_gain = middle if np.mean(np.abs(free - middle) < UNSURE_REACH) > 0.4 else log_gain
    agreement = _smooth_gains(cells, log_gain, cells[6])
    gains = cv2.resize(cells[6], None, fx=CELL, fy=CELL // GAIN_ROWS)
    return Light(log_gain, red_cast, blue_cast, gains, agreement)


def relit(image: Image, log_gain: float) -> Image:
    return np.where(image > WHITE, image, cv2.convertScaleAbs(image, alpha=np.exp(log_gain)))


def adopt(modes: Array, luma: Array, covered: Array, log_gain: float) -> None:
    """Bring all modes to the frame's overall light, except where it shows no change, as in a sky."""
    gain, seen, learnt = (
        np.float32(np.exp(log_gain)),
        luma.astype(np.float32),
        modes[0, Y] * np.float32(1 / FIXED_POINT_SCALE),
    )
    changed, unchanged = (cv2.blur(cv2.absdiff(seen, cv2.min(g * learnt, 255)), (9, 9)) for g in (gain, 1))
    is_unchanged = np.where(covered <= 127, unchanged < 0.8 * changed, learnt > WHITE)
    if abs(log_gain) > STEP_LOG_GAIN:  # what a step has not reached shows, even under a mask or in leaves
        here, before = (cv2.blur(plane, (15, 15)) for plane in (seen, learnt))
        is_unchanged |= np.abs(here - before) < 0.5 * np.abs(here - gain * before)
    gains = np.where(is_unchanged | ((learnt > WHITE) & (seen > WHITE)), np.float32(1), gain)
    for plane in modes.reshape(-1, *luma.shape):
        cv2.multiply(plane, gains, plane, dtype=cv2.CV_16S)
