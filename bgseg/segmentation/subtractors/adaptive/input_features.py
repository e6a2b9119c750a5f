"""What the network sees: sixteen planes that set the frame against the model, in the tiles that differ."""

import math

import cv2
import numpy as np

from bgseg.core.arrays import Array, Lanes
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES, load, store
from bgseg.segmentation.subtractors.adaptive.modes import (
    BLACK,
    CHROMA_EDGE,
    CHROMA_NOISE,
    DISTANCE_SCALE,
    HISTORY,
    LUMA_NOISE,
    UNREST,
    CompensatedFrame,
    Model,
    Motion,
    corrected,
    residuals,
)
from bgseg.segmentation.subtractors.adaptive.view import CR, FIXED_POINT_SCALE, MARGIN, Y, above, gradient

INPUT_CHANNEL_COUNT = 16
STIRRING = 0.7 * DISTANCE_SCALE  # the mean over 4x4 pixels from which the network takes a look
OVERRULING = 6  # logits for each unit of evidence, at a sensitivity of e
# Training makes a miss cost more, and that is taken back. But in grey, a dark object passes for a shadow.
COLOUR_PRIOR, GREY_PRIOR = -0.4, 2.0  # logits
NEIGHBOURS = np.ones((3, 3), np.uint8)


def _quartered(plane: Array) -> Array:
    """The means of 4x4 pixels. OpenCV halves far more quickly than it quarters."""
    for _ in range(2):
        plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return plane


def active_tiles(evidence: Array, covered: Array) -> Array:
    """Those near evidence or the last mask, and between them, where an object may match the background."""
    cells: Array = above(_quartered(evidence), STIRRING) | above(_quartered(covered), 127)
    return np.flatnonzero(
        cv2.morphologyEx(_quartered(cv2.dilate(cells, NEIGHBOURS)), cv2.MORPH_CLOSE, NEIGHBOURS)
    )


def prior(evidence: Array, frame: Array, sensitivity: float) -> Array | float:
    """Added to the logits of each 4x4 pixels. A raised sensitivity lets evidence overrule the network."""
    odds = math.log(sensitivity)
    colours = frame[CR:, ::16, ::16]
    base = GREY_PRIOR if cv2.norm(colours.ravel(), cv2.NORM_L1) < 0.5 * colours.size else COLOUR_PRIOR
    return base + (
        odds if odds <= 0 else odds * OVERRULING * np.minimum(_quartered(evidence) / DISTANCE_SCALE, 2)
    )


@jit_inline
def _squash(value: Lanes, half: Lanes) -> Lanes:
    """Into a signed byte, of which `half` fills half."""
    return 127 * value / (abs(value) + half)


@jit_inline
def _store(values: tuple[Lanes, ...], planes: Array, at: int) -> None:
    """Four at a time, since a longer loop would not be unrolled, and they would go by way of the stack."""
    for k in range(4):
        store(values[k], planes[k], at)


@kernel
def describe(
    sight: CompensatedFrame, model: Model, motion: Motion, evidence: Array, cues: Array, tiles: Array
) -> None:
    rows, pitch = len(evidence) - 2 * MARGIN, evidence.shape[1]
    columns, background, leniency = (pitch - 2 * MARGIN) // LANES, model.modes[0], 1 / sight.sensitivity
    for tile in tiles:
        top, x = tile // columns * LANES, tile % columns * LANES
        for y in range(top, min(top + LANES, rows)):
            at = (y + MARGIN) * pitch + MARGIN + x
            pixel, seen = corrected(sight, y, x, at), load(sight.frame[Y], at)
            luma, red, blue, ratio = residuals(pixel, background, at)
            gain = (pixel[Y] + BLACK) / (seen + BLACK)
            noise, chroma_noise = load(model.noise[LUMA_NOISE], at), load(model.noise[CHROMA_NOISE], at)
            edge = load(sight.leeway, at)
            luma_scale = leniency * (2 + 3 / FIXED_POINT_SCALE * noise + edge)
            # Codecs smear an object's colour into its shadow, so a weak colour must differ from a strong one.
            chroma_scale = leniency * (
                8 + 2 / FIXED_POINT_SCALE * chroma_noise + 0.15 * abs(luma) + CHROMA_EDGE * edge
            )
            (gx, gy), (bx, by) = gradient(sight.frame[Y], at), gradient(background[Y], at)
            texture = abs(gain * gx - ratio * (1 / FIXED_POINT_SCALE) * bx) + abs(
                gain * gy - ratio * (1 / FIXED_POINT_SCALE) * by
            )
            values = (
                seen - 128,
                _squash(abs(gx) + abs(gy), 16),
                _squash(abs(bx) + abs(by), 16 * FIXED_POINT_SCALE),
                _squash(texture, 3 * luma_scale),
                _squash(luma, 40 * leniency),
                _squash(luma, luma_scale),
                _squash(luma, 0.25 * leniency * (2 * pixel[Y] - luma + 2 * BLACK)),  # even across a shadow
                _squash(red, chroma_scale),
                _squash(blue, chroma_scale),
                _squash(load(evidence, at), 1.5 * DISTANCE_SCALE),
                _squash(noise + FIXED_POINT_SCALE / 3 * edge, 4 * FIXED_POINT_SCALE),
                _squash(load(motion.change, at), 1.5 * luma_scale),
                _squash(load(motion.still, at), 500),
                _squash(load(model.noise[UNREST], at), 4 * FIXED_POINT_SCALE),
                _squash(load(model.weights[0], at), 2 / HISTORY),
                _squash(
                    luma + gain * (load(motion.usual, at) * (1 / FIXED_POINT_SCALE) - seen), luma_scale
                ),  # less noisy
            )
            _store(values[:4], cues[:4], y * cues.shape[2] + x)
            _store(values[4:8], cues[4:8], y * cues.shape[2] + x)
            _store(values[8:12], cues[8:12], y * cues.shape[2] + x)
            _store(values[12:], cues[12:], y * cues.shape[2] + x)
