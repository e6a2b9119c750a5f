"""The background model: each pixel's weighted modes and noise. Comparing a frame, and learning it."""

from typing import Any, NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Lanes, Real
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES, broadcast, load, maximum, minimum, reduce_any, select, sqrt, store
from bgseg.segmentation.subtractors.adaptive.view import CB, CR, FIXED_POINT_SCALE, MARGIN, Y

MODES = 4
LUMA_NOISE, CHROMA_NOISE, UNREST = range(3)
DISTANCE_SCALE = 48  # evidence is kept as a byte; this is a distance of 1, just at the threshold
GAIN_ROWS = 4  # the gain field has one row for this many
# The thresholds for luma and for chroma: grey levels, a share of the brightness, and a multiple of the noise.
FLOOR, SHARE_OF_BRIGHTNESS, NOISE_FACTOR = (4.0, 3.0), (0.03, 0.015), (2.5, 3.0)
CHROMA_EDGE = 0.3  # of an edge's contrast in luma
BLACK = 4  # added to both sides of a ratio of brightnesses
LONGEST_STILL_MS = 30_000

BACKGROUND_RATIO = 0.15  # a mode is background at this share of the heaviest mode's weight
HISTORY = 20.0  # seconds over which weights are averaged
MEAN_HISTORY = 2.0  # and the modes' colours
DOUBT = 8.0  # a background seen for t seconds resists a stopped object for at most DOUBT * t * t
SURELY_BACKGROUND = 235  # this far below a sure object, in the soft mask
# Under the mask, noise is learnt only from near misses in restless places, or leaves would stay an object.
RESTLESS, NEAR_MISS = 3, 2.5  # grey levels from frame to frame, and thresholds


class Model(NamedTuple):
    modes: Array  # int16 (mode, channel, row, column); mode 0 is the heaviest
    weights: Array  # float32 (mode, row, column)
    noise: Array  # int16: the mean luma and chroma distance to the background, and change from frame to frame


class CompensatedFrame(NamedTuple):
    """A frame, and how to bring it to the model's light."""

    frame: Array
    gains: Array
    leeway: Array  # grey levels that the camera's motion explains
    red_cast: Real
    blue_cast: Real
    sensitivity: Real


class Motion(NamedTuple):
    previous: Array  # the last frame's luma
    change: Array  # from there to this one's
    usual: Array  # its mean since it last changed, in FINE steps
    still: Array  # milliseconds since then


class UpdateParams(NamedTuple):
    seconds: Real  # since the last one
    hold: Real
    weight_rate: Real
    noise_rate: Real
    gain: Real  # from the whole frame's light to the model's
    kept: Real  # 1 if a ghost stays in the model beside what it hid, and otherwise 0
    covered: Array  # the soft mask, with a safe border
    ghosts: Array
    hidden: Array  # the frame does not show these pixels


@jit_inline
def corrected(sight: CompensatedFrame, y: int, x: int, at: int) -> tuple[Lanes, Lanes, Lanes]:
    frame, gain = sight.frame, load(sight.gains[y // GAIN_ROWS], x)
    red, blue = load(frame[CR], at) - sight.red_cast, load(frame[CB], at) - sight.blue_cast
    return minimum(load(frame[Y], at) * gain, 255), red * gain, blue * gain


@jit_inline
def residuals(pixel: tuple[Lanes, ...], mode: Array, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The differences in Y, Cr and Cb, and the ratio of brightness, by which shade scales a colour."""
    learnt = load(mode[Y], at) * (1 / FIXED_POINT_SCALE)
    ratio = minimum(maximum((pixel[Y] + BLACK) / (learnt + BLACK), 0.25), 1.5)
    red, blue = load(mode[CR], at) * (1 / FIXED_POINT_SCALE), load(mode[CB], at) * (1 / FIXED_POINT_SCALE)
    # Codecs often leave a shadow's colour as it was, so any scale between the ratio and 1 is as good.
    fitted = (pixel[CR] * red + pixel[CB] * blue) / (red * red + blue * blue + 1e-3)
    scale = minimum(maximum(fitted, minimum(ratio, 1)), maximum(ratio, 1))
    return pixel[Y] - learnt, pixel[CR] - scale * red, pixel[CB] - scale * blue, ratio


@jit_inline
def _strictness(sight: CompensatedFrame, model: Model, brightness: Lanes, at: int) -> tuple[Lanes, Lanes]:
    """The reciprocals of both thresholds, from one division."""
    noise, edge = model.noise, load(sight.leeway, at)
    luma = (
        FLOOR[0]
        + SHARE_OF_BRIGHTNESS[0] * brightness
        + NOISE_FACTOR[0] / FIXED_POINT_SCALE * load(noise[0], at)
    )
    chroma = (
        FLOOR[1]
        + SHARE_OF_BRIGHTNESS[1] * brightness
        + NOISE_FACTOR[1] / FIXED_POINT_SCALE * load(noise[1], at)
    )
    luma, chroma = luma + edge, chroma + CHROMA_EDGE * edge
    shared = sight.sensitivity / (luma * chroma)
    return shared * chroma, shared * luma


@jit_inline
def _distance(
    pixel: tuple[Lanes, ...], mode: Array, at: int, strictness: tuple[Lanes, Lanes]
) -> tuple[Lanes, ...]:
    """Squared and in thresholds; then its luma and chroma parts in grey levels."""
    luma, red, blue, _ = residuals(pixel, mode, at)
    chroma = abs(red) + abs(blue)
    a, b = luma * strictness[0], chroma * strictness[1]
    return a * a + b * b, abs(luma), chroma


@kernel
def compare(sight: CompensatedFrame, model: Model, evidence: Array, start: int, stop: int) -> None:
    """Write each pixel's distance to its nearest background mode."""
    modes, weights, pitch = model.modes, model.weights, evidence.shape[1]
    for y in range(start, stop):
        for x in range(0, pitch - 2 * MARGIN, LANES):
            at = (y + MARGIN) * pitch + MARGIN + x
            pixel = corrected(sight, y, x, at)
            strictness = _strictness(sight, model, pixel[Y], at)
            nearest, least = broadcast(np.inf), BACKGROUND_RATIO * load(weights[0], at)
            for k in range(MODES):
                counts = load(weights[k], at) >= least
                if reduce_any(counts):
                    distance = _distance(pixel, modes[k], at, strictness)[0]
                    nearest = select(counts, minimum(distance, nearest), nearest)
                if not reduce_any(nearest > 0.5):  # most pixels show the heaviest mode, and need no more
                    break
            store(minimum(DISTANCE_SCALE * sqrt(nearest), 255), evidence, at)


@kernel
def follow(luma: Array, milliseconds: Real, motion: Motion) -> None:
    for at in range(MARGIN * luma.shape[1], luma.size - MARGIN * luma.shape[1], LANES):
        seen, usual = load(luma, at), load(motion.usual, at) * (1 / FIXED_POINT_SCALE)
        same = abs(seen - usual) < 6 + 0.04 * seen
        store(seen - load(motion.previous, at), motion.change, at)
        store(seen, motion.previous, at)
        store(FIXED_POINT_SCALE * select(same, usual + 0.25 * (seen - usual), seen), motion.usual, at)
        store(
            select(same, minimum(load(motion.still, at) + milliseconds, LONGEST_STILL_MS), 0),
            motion.still,
            at,
        )


@jit_inline
def _nearest(
    pixel: tuple[Lanes, ...], model: Model, at: int, strictness: tuple[Lanes, Lanes]
) -> tuple[Lanes, ...]:
    """The matching or else the lightest mode, whether one matches, and the distances to the background."""
    least = BACKGROUND_RATIO * load(model.weights[0], at)
    best = lightest = luma = chroma = broadcast(0)
    best_distance = lightest_weight = background_distance = broadcast(np.inf)
    for k in range(MODES):
        weight = load(model.weights[k], at)
        lightest, lightest_weight = (
            select(weight <= lightest_weight, k, lightest),
            minimum(weight, lightest_weight),
        )
        if reduce_any(weight > 0):
            distance, own_luma, own_chroma = _distance(pixel, model.modes[k], at, strictness)
            distance = select(weight > 0, distance, np.inf)
            best, best_distance = select(distance < best_distance, k, best), minimum(distance, best_distance)
            nearer = (weight >= least) & (distance < background_distance)
            background_distance = select(nearer, distance, background_distance)
            luma, chroma = select(nearer, own_luma, luma), select(nearer, own_chroma, chroma)
    return select(best_distance < 1, best, lightest), best_distance < 1, luma, chroma


@jit_inline
def _exchange(swap: Lanes, first: Array, other: Array, at: int) -> None:
    a, b = load(first, at), load(other, at)
    store(select(swap, b, a), first, at)
    store(select(swap, a, b), other, at)


@jit_inline
def _approach(plane: Array, at: int, value: Lanes, rate: Lanes) -> None:
    """One step of a running mean that is kept in FINE steps."""
    mean = load(plane, at)
    store(mean + rate * (FIXED_POINT_SCALE * value - mean), plane, at)


@kernel
def learn(
    sight: CompensatedFrame, model: Model, motion: Motion, lesson: UpdateParams, start: int, stop: int
) -> None:
    """Learn at the full rate outside the mask, and under it so slowly that objects last for `hold`."""
    modes, weights, noise, pitch = model.modes, model.weights, model.noise, lesson.covered.shape[1]
    revealed = np.float32(1.3 * BACKGROUND_RATIO if lesson.kept else 1.01)
    for y in range(start, stop):
        for x in range(0, pitch - 2 * MARGIN, LANES):
            at = (y + MARGIN) * pitch + MARGIN + x
            pixel = corrected(sight, y, x, at)
            strictness = _strictness(sight, model, pixel[Y], at)
            chosen, matched, luma, chroma = _nearest(pixel, model, at, strictness)

            heaviest, ghost = load(weights[0], at), load(lesson.ghosts, at) > 0
            least = BACKGROUND_RATIO * heaviest
            hold = minimum(DOUBT * HISTORY**2 * heaviest * heaviest, lesson.hold)
            # What the network is unsure of is learnt in part, so that a false alarm cannot live on.
            doubt = minimum((255 - load(lesson.covered, at)) * (1 / SURELY_BACKGROUND), 1)
            free = doubt * doubt * doubt
            is_standing = (load(lesson.covered, at) > 127) & (load(motion.still, at) > 0)
            slow = minimum(least * lesson.seconds / (hold + 1e-3), lesson.weight_rate)
            shown = select(load(lesson.hidden, at) > 0, 0, 1)
            step = shown * maximum(slow, free * lesson.weight_rate)
            for k in range(MODES):
                old, is_chosen = load(weights[k], at), chosen == k
                weight = select(is_chosen & ~matched, 0, select(ghost, lesson.kept * old, old))
                weight = weight * (1 - step) + select(is_chosen, step, 0)
                if reduce_any(is_chosen):
                    rate = HISTORY / MEAN_HISTORY * select(old >= least, step, lesson.weight_rate)
                    rate = select(
                        matched, maximum(rate, step / (weight + 1e-12)), 1
                    )  # a young mode is a plain mean
                    for channel in range(3):  # in the local light, so that the model follows it
                        seen = minimum(lesson.gain * load(sight.frame[channel], at), 255)
                        _approach(modes[k, channel], at, seen, select(is_chosen, minimum(rate, 1), 0))
                    # What a ghost hid, and an object whose hold is over, become the background at once.
                    is_over = is_standing & (old < least) & (weight >= least * (1 - step))
                    weight = select(is_chosen & ghost, maximum(weight, revealed * heaviest), weight)
                    weight = select(is_chosen & is_over & ~ghost, 1.01 * heaviest, weight)
                store(select(weight > 1e-12, minimum(weight, 1), 0), weights[k], at)
                swap = load(weights[k], at) > load(weights[0], at)
                if reduce_any(swap):
                    _exchange(swap, weights[0], weights[k], at)
                    for channel in range(3):
                        _exchange(swap, modes[0, channel], modes[k, channel], at)

            is_restless = (load(noise[UNREST], at) > RESTLESS * FIXED_POINT_SCALE) & (
                load(motion.still, at) == 0
            )
            is_near = (luma * strictness[0] < NEAR_MISS) & (chroma * strictness[1] < NEAR_MISS)
            rate = shown * lesson.noise_rate * select(ghost, 0, select(is_restless & is_near, 1, free))
            # An object that was missed must not pass for noise.
            _approach(noise[LUMA_NOISE], at, minimum(minimum(luma, 1.5 / strictness[0]), 100), rate)
            _approach(noise[CHROMA_NOISE], at, minimum(minimum(chroma, 1.5 / strictness[1]), 100), rate)
            _approach(noise[UNREST], at, minimum(abs(load(motion.change, at)), 30), shown * lesson.noise_rate)


def seed(model: Model, frame: Array, inside: Any, seconds: float) -> None:
    """Start again from a frame that counts as this long a time."""
    for array in model:
        array[:] = 0
    model.modes[0], model.weights[0][inside] = frame * FIXED_POINT_SCALE, seconds / HISTORY


def assume_camera_noise(model: Model, frame: Array, inside: Any) -> None:
    """Until each pixel knows its own noise, it has at least the median of the frame."""
    change = np.abs(
        frame[inside][:, ::5, ::5] - model.modes[0][inside][:, ::5, ::5] / np.float32(FIXED_POINT_SCALE)
    )
    for plane, values in zip(model.noise, (change[Y], change[CR] + change[CB]), strict=False):
        np.maximum(plane, int(min(np.median(values), 30) * FIXED_POINT_SCALE), out=plane)
