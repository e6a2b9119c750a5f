"""Bringing deep pictures, of more than 8 bits, to 8: one fixed, linear mapping for a whole input."""

from collections.abc import Iterable

import numpy as np

from bgseg.core import subsampling
from bgseg.core.arrays import Array, Image
from bgseg.core.frame_range import Levels
from bgseg.core.frames import as_bgr

ENOUGH = 48  # of the 256 levels; a scene that has fewer at its bit depth's own scale is stretched
FOOTROOM, HEADROOM = 0.25, 0.75  # of the scene's range, for what is colder or hotter and comes later
QUIET = 24  # the range counts as at least this many times the noise, which is not to be stretched
MOST_PIXELS = 1 << 16  # looked at in a picture


def mapped(picture: Array, levels: Levels) -> Image:
    scaled = (picture - np.float32(levels.low)) * np.float32(256 / (levels.high - levels.low))
    return as_bgr(np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8))  # what is no number becomes black


def find_levels(pictures: Iterable[Array | None]) -> tuple[Levels, bool]:
    """From an input's thinned pictures. Also returns whether the scene is stretched."""
    measured = {
        index: _measure(picture)
        for index, picture in zip(subsampling.indices(), pictures, strict=False)
        if picture is not None
    }
    step = subsampling.step_at(max(measured, default=0))
    rows = [row for index, row in measured.items() if row and index % step == 0]
    if not rows:  # every picture is of one value
        return Levels(0, 1 << 16), False
    darkest, dark, bright, brightest, peak, noise = np.transpose(rows)
    # What few frames have, and in a small part, is an object. Drift and daylight change most of a frame.
    low, high = min(np.quantile(darkest, 0.25), dark.min()), max(np.quantile(brightest, 0.75), bright.max())
    full = 1 if peak.max() <= 1 else next((2**bits for bits in range(8, 33, 2) if peak.max() < 2**bits), 0)
    if low >= 0 and full and (high - low) * 256 >= ENOUGH * full:
        return Levels(0, full), False
    span = max(high - low, QUIET * np.median(noise)) or peak.max() - low or 1
    low = (low + high - span) / 2
    digits = 3 - int(np.floor(np.log10(span)))
    ends = (round(float(low + share * span), digits) for share in (-FOOTROOM, 1 + HEADROOM))
    return Levels(*ends), True


def _measure(picture: Array) -> list[float] | None:
    """None for a picture of one value, as while a shutter is closed."""
    rows = picture[:: -(-picture.size // MOST_PIXELS)].astype(float)
    values, steps = (part[np.isfinite(part)] for part in (rows, np.diff(rows, axis=1)))
    peak = np.max(picture, where=np.isfinite(picture), initial=values.min(initial=0))
    if not steps.size or peak == values.min():
        return None
    return [*np.percentile(values, (0.5, 25, 75, 99.5)), float(peak), float(np.median(abs(steps)))]
