"""Fuzzy colour histograms with a dynamic threshold. See docs/methods/fch.md."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Mask, Real, aligned_zeros
from bgseg.core.params import ConfigSection, Number, param
from bgseg.kernels import parallel
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import LANES, broadcast, load, minimum, prefetch, reduce_sum, store
from bgseg.segmentation.features import fuzzy_colours
from bgseg.segmentation.subtractors.base import BackgroundSubtractor

LEVELS = 255  # a similarity is stored as a byte
LOWEST_FOOT = 195
TAIL = 10
PICTURE_STEP = 4  # the background picture takes every fourth frame
AHEAD = 2048  # how many values ahead the model is fetched from memory


@dataclass(frozen=True)
class FchParams(ConfigSection):
    clusters: int = param("clusters", 16, Number(2, LANES, whole=True), "colour clusters")
    exponent: float = param("exponent", 1.9, Number(1.1, 4), "fuzziness of the clusters")
    window: int = param(
        "window", 5, Number(1, 31, odd=True), "side of the window whose histogram describes a pixel"
    )
    threshold: float | str = param(
        "threshold", "auto", Number(0, 1, word="auto"), "foreground is less similar than this"
    )
    rate: float = param("rate", 0.01, Number(0, 1), "learning rate of background pixels")
    foreground_rate: float = param(
        "foreground_rate", 0.001, Number(0, 1), "learning rate of foreground pixels"
    )


class Rules(NamedTuple):
    table: Array
    threshold: Real  # the previous frame's: this frame's is known only when all of it has been compared
    rate: Real
    foreground_rate: Real


@kernel
def _compare(
    image: Array,
    model: Array,
    rules: Rules,
    similarity: Array,
    start: int,
    stop: int,
    bins: Array,
    columns: Array,
) -> None:
    window = len(bins)
    unit = np.float32(1 / (fuzzy_colours.WHOLE * window * window))
    bins[:] = 0
    for x in range(len(columns)):
        store(window * load(rules.table), columns[x])
    for y in range(start - window + 1, stop):
        fuzzy_colours.slide_down(image, y + window // 2, rules.table, bins, columns)
        if y < start:
            continue
        counts, row, out = broadcast(0), model[y], similarity[y]
        for x in range(window - 1):
            counts += load(columns[x])
        for x in range(len(out)):
            counts += load(columns, (x + window - 1) * LANES)
            histogram, old = counts * unit, load(row, x * LANES)
            shared = min(reduce_sum(minimum(histogram, old)), np.float32(1))
            out[x] = level = np.uint8(shared * np.float32(LEVELS) + np.float32(0.5))
            rate = rules.foreground_rate if level < rules.threshold else rules.rate
            store(old + rate * (histogram - old), row, x * LANES)
            counts -= load(columns, x * LANES)
            prefetch(row, AHEAD + x * LANES)


def dynamic_threshold(histogram: Array) -> float:
    """The level below which pixels are foreground, from one frame's histogram of similarities."""
    smooth = np.convolve(histogram, np.ones(3), "same")
    # The background's peak is the tall one nearest to full similarity, even when objects outnumber it.
    peak = shoulder = int(np.flatnonzero(smooth >= 0.3 * smooth.max())[-1])
    while peak and smooth[peak - 1] >= smooth[peak]:
        peak -= 1
    # A noisier scene has a lower peak and a wider one. Nothing within its width is foreground.
    foot = max(round(0.86 * LEVELS) - 3 * (LEVELS - peak), LOWEST_FOOT)
    foot = max(min(foot, peak - 4 * (shoulder - peak)), 0)
    below = histogram[:foot]
    if not below.any():
        return foot
    objects = below @ np.arange(foot) / below.sum()
    if foot - objects < TAIL:  # one peak, whose tail reaches past the foot
        return int(np.flatnonzero(below)[0])
    # The larger the objects' peak, the further it pushes the trough towards the background's.
    return min(foot, (objects + peak) / 2) + 0.08 * LEVELS * below.sum() / histogram.sum()


class Fch(BackgroundSubtractor[FchParams]):
    params_type = FchParams
    default_cleanup = "open:3,close:11"

    def allocate(self) -> None:
        p, reach = self.params, self.shape[1] + self.params.window - 1
        self._model = self.remember("model", (*self.shape, LANES), np.float32)
        self._threshold = self.remember("threshold", (1,), np.float32)
        # A histogram cannot be turned back into a colour, so the picture is learnt beside it.
        self._picture = self.remember("picture", (*self.shape, 3), np.float32)
        self._steps = self.remember("steps", (1,), np.int64)
        self._table = fuzzy_colours.memberships(p.clusters, p.exponent)
        self._bands = [
            (*band, np.zeros((p.window, reach), np.uint16), aligned_zeros((reach, LANES), np.float32))
            for band in self.row_bands()
        ]

    def start(self, image: Image) -> None:
        self._picture[:] = image
        self._compare(image, 1, 1)
        self._choose_threshold(np.full((1, 1), LEVELS, np.uint8))

    def step(self, image: Image, elapsed: float) -> Mask:
        similarity = self._compare(image, self.params.rate, self.params.foreground_rate)
        self._choose_threshold(similarity)
        mask = cv2.threshold(similarity, np.ceil(self._threshold[0]) - 1, 255, cv2.THRESH_BINARY_INV)[1]
        self._steps += 1
        if self._steps[0] % PICTURE_STEP == 0:
            rate = 1 - (1 - self.params.rate) ** PICTURE_STEP
            cv2.accumulateWeighted(image, self._picture, rate, cv2.bitwise_not(mask))
        return mask

    def _compare(self, image: Image, rate: float, foreground_rate: float) -> Array:
        similarity = np.empty(self.shape, np.uint8)
        rules = Rules(self._table, self._threshold[0], np.float32(rate), np.float32(foreground_rate))
        parallel.parallel_for(
            _compare, self._bands, image.reshape(len(image), -1), self._model, rules, similarity
        )
        return similarity

    def _choose_threshold(self, similarity: Array) -> None:
        if isinstance(self.params.threshold, str):
            histogram = cv2.calcHist([similarity[::2]], [0], None, [LEVELS + 1], [0, LEVELS + 1]).ravel()
            self._threshold[0] = dynamic_threshold(histogram)
        else:
            self._threshold[0] = self.params.threshold * LEVELS

    def background(self) -> Array:
        return np.rint(self._picture).astype(np.uint8)
