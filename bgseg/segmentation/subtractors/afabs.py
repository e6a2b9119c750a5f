"""Advanced fuzzy aggregation based background subtraction.

Chiranjeevi and Sengupta, IEEE Transactions on Image Processing 23(2), 2014. See docs/methods/afabs.md.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image, Lanes, Mask, Real, aligned_zeros
from bgseg.core.params import Choice, FuzzyDensities, Number, param
from bgseg.kernels import parallel
from bgseg.kernels.jit import Constant, constant, jit_inline, kernel
from bgseg.kernels.simd import (
    LANES,
    broadcast,
    chunks,
    compiler_barrier,
    from_chunks,
    load,
    maximum,
    minimum,
    prefetch,
    reduce_any,
    select,
    store,
    store_masked,
    to_chunks,
)
from bgseg.segmentation import fuzzy
from bgseg.segmentation.features import cooccurrence
from bgseg.segmentation.features.channels import CHANNELS
from bgseg.segmentation.features.cooccurrence import TextureParams
from bgseg.segmentation.fuzzy import EPSILON, Four, agreement, blend, load_four
from bgseg.segmentation.subtractors.base import BackgroundSubtractor

MATCH_HELP = "how similar a pixel must be to a model to match it; higher finds more foreground"
NEARLY_ALL = np.float32(0.99)  # of the weight, whose sum is 1 but for rounding
NEW_WEIGHT = np.float32(0.01)
LEAST_WEIGHT = np.float32(1e-30)  # unused weights would decay into slow denormal numbers
MODEL = np.dtype([("feature", np.float32, (4, LANES)), ("weight", np.float32, LANES)])
AHEAD = 2048  # how many values ahead the models are fetched from memory


@dataclass(frozen=True)
class ChoquetParams(TextureParams):
    r: int = param("r", 4, Number(1, 16, whole=True), "models per pixel")
    TB: float = param("TB", 0.7, Number(0, 1), "share of the weight that counts as background")
    alpha_b: float = param("alpha_b", 0.05, Number(0, 1), "learning rate of the features")
    alpha_w: float = param(
        "alpha_w", 0.005, Number(0, 1), "learning rate of the weights; higher absorbs objects sooner"
    )
    TP: float = param("TP", 0.75, Number(0, 1), MATCH_HELP)
    mu: tuple[float, ...] = param(
        "mu",
        (0.45, 0.25, 0.15, 0.25),
        FuzzyDensities((4,)),
        "importance of intensity, homogeneity, energy and mean",
    )
    init: str = param(
        "init", "neighbours", Choice(("neighbours", "identical")), "where the first models come from"
    )
    decision: str = param(
        "decision", "any", Choice(("any", "best")), "which matching model must be a background model"
    )


@dataclass(frozen=True)
class SugenoParams(ChoquetParams):
    TP: float = param("TP", 0.7, Number(0, 1), MATCH_HELP)


class Rules(NamedTuple):
    integral: fuzzy.Integral
    models: Constant
    best_decides: Constant
    match: Real
    background_share: Real
    feature_rate: Real
    weight_rate: Real


@jit_inline
def _compare(pixel: Four, models: Array, rules: Rules, scores: Array) -> None:
    for index in range(len(rules.models)):
        planes = models[index].feature
        for k in range(5):
            prefetch(planes, AHEAD + k * LANES)
        store(agreement(pixel, load_four(planes), rules.integral), scores[index])


@jit_inline
def _weight_ahead(models: Array, scores: Array, best: Lanes, rules: Rules) -> Lanes:
    """Of the models that outrank the witness, whose rank decides the pixel. Ties go to the lower index."""
    witness, witness_weight, ahead = broadcast(0), broadcast(-1), broadcast(0)
    for index in range(len(rules.models)):
        # Some background model matches exactly when the heaviest of the matching models is one.
        can_decide = best == index if len(rules.best_decides) else load(scores[index]) >= rules.match
        weight = select(can_decide, load(models[index].weight), -1)
        witness, witness_weight = (
            select(weight > witness_weight, index, witness),
            maximum(weight, witness_weight),
        )
    for index in range(len(rules.models)):
        weight = load(models[index].weight)
        outranks = (weight > witness_weight) | ((weight == witness_weight) & (index < witness))
        ahead += select(outranks, weight, 0)
    return ahead


@jit_inline
def _make_room(models: Array, is_new: Lanes, rules: Rules) -> Lanes:
    """Choose the lightest model, or the last of several, and give it a new model's weight."""
    last, least, total = broadcast(0), broadcast(2), broadcast(0)
    for index in range(len(rules.models)):
        weight = load(models[index].weight)
        last, least, total = select(weight <= least, index, last), minimum(weight, least), total + weight
    last, scale = select(is_new, last, -1), select(is_new, broadcast(1) / (total - least + NEW_WEIGHT), 1)
    for index in range(len(rules.models)):
        weights = models[index].weight
        store(select(last == index, NEW_WEIGHT, load(weights)) * scale, weights)
    return last


@jit_inline
def _learn(pixel: Four, models: Array, chosen: Lanes, rates: tuple[Lanes, Lanes], rules: Rules) -> None:
    """Blend the chosen model towards the pixel. The weights keep their sum."""
    feature_rate, weight_rate = rates
    for index in range(len(rules.models)):
        model, hit = models[index], select(chosen == index, 1, 0)
        weight = load(model.weight)
        store(maximum(weight + weight_rate * (hit - weight), LEAST_WEIGHT), model.weight)
        blend(model.feature, pixel, hit * feature_rate)


@jit_inline
def _settle(pixel: Four, models: Array, rules: Rules, scores: Array) -> Lanes:
    """Give the mask's value from the scores of `_compare`, and learn."""
    best, best_score, unmatched = broadcast(0), broadcast(-1), broadcast(0)
    for index in range(len(rules.models)):
        score = load(scores[index])
        best, best_score = select(score > best_score, index, best), maximum(score, best_score)
        unmatched += select(score < rules.match, load(models[index].weight), 0)
    mask, rates = broadcast(0), (broadcast(rules.feature_rate), broadcast(rules.weight_rate))
    # Only models that do not match can outrank the heaviest that does, so most pixels are plainly background.
    if len(rules.best_decides) or reduce_any(unmatched > min(rules.background_share, NEARLY_ALL)):
        compiler_barrier()
        mask = select(_weight_ahead(models, scores, best, rules) > rules.background_share, 255, 0)
        is_new = best_score < rules.match
        if reduce_any(is_new):
            mask, best = select(is_new, 255, mask), select(is_new, _make_room(models, is_new, rules), best)
            rates = select(is_new, 1, rules.feature_rate), select(is_new, 0, rules.weight_rate)
    compiler_barrier()
    _learn(pixel, models, best, rates, rules)
    return mask


@kernel
def _segment(
    image: Array, models: Array, rules: Rules, mask: Mask, start: int, stop: int, work: tuple[Any, ...]
) -> None:
    counter, row, scores = work
    for y in range(start, stop):
        cooccurrence.move_to(counter, image, y, y > start)
        # Comparing runs one chunk ahead, so the processor has work while its divisions are on their way.
        for ahead in range(len(row) + 1):
            chunk = ahead - 1
            if ahead < len(row):
                if ahead * LANES % cooccurrence.STEP == 0:  # bit by bit, so that the models keep streaming in
                    cooccurrence.describe_step(counter, y, ahead * LANES, EPSILON, row)
                _compare(load_four(row[ahead]), models[y, ahead], rules, scores[ahead & 1])
            if chunk >= 0:
                value = _settle(load_four(row[chunk]), models[y, chunk], rules, scores[chunk & 1])
                store_masked(value, mask[y], chunk * LANES)


def seed_offsets(count: int) -> list[tuple[int, int]]:
    """The (row, column) offsets of the pixels from which the first `count` models come."""
    first = [(0, 0), (-1, 0), (1, -1), (1, 1)]
    rest = [(dy, dx) for dy in range(-2, 3) for dx in range(-2, 3) if (dy, dx) not in first]
    return (first + sorted(rest, key=lambda offset: (offset[0] ** 2 + offset[1] ** 2, offset)))[:count]


def _neighbour(plane: Array, dy: int, dx: int) -> Array:
    """Each pixel's neighbour at an offset, or the pixel itself where that is outside the frame."""
    shifted = plane.copy()
    source = plane[max(dy, 0) : dy if dy < 0 else None, max(dx, 0) : dx if dx < 0 else None]
    shifted[max(-dy, 0) :, max(-dx, 0) :][: source.shape[0], : source.shape[1]] = source
    return shifted


class AfabsChoquet(BackgroundSubtractor[ChoquetParams]):
    params_type = ChoquetParams
    use_sugeno: ClassVar[bool] = False

    @classmethod
    def only_channel(cls, params: ChoquetParams) -> int | None:
        return None if params.channel == "luma" else CHANNELS.index(params.channel)

    def allocate(self) -> None:
        p = self.params
        rows, width = self.shape
        self._models = self.remember("models", (rows, chunks(width), p.r), MODEL)
        thresholds_and_rates = map(np.float32, (p.TP, p.TB, p.alpha_b, p.alpha_w))
        forms = fuzzy.integral(p.mu, self.use_sugeno), constant(p.r), constant(p.decision == "best")
        self._rules = Rules(*forms, *thresholds_and_rates)
        shapes = (chunks(width), 4, LANES), (2, p.r, LANES)
        self._bands = [
            (*band, (cooccurrence.make_counter(p, width), *(aligned_zeros(s, np.float32) for s in shapes)))
            for band in self.row_bands()
        ]

    def start(self, image: Image) -> None:
        p = self.params
        offsets = seed_offsets(p.r) if p.init == "neighbours" else [(0, 0)] * p.r
        for k, plane in enumerate(cooccurrence.describe(image, p, float(EPSILON))):
            for index, offset in enumerate(offsets):
                self._models["feature"][:, :, index, k] = to_chunks(_neighbour(plane, *offset))
        self._models["weight"] = 1 / p.r

    def step(self, image: Image, elapsed: float) -> Mask:
        mask = np.empty(self.shape, np.uint8)
        parallel.parallel_for(_segment, self._bands, image, self._models, self._rules, mask)
        return mask

    def background(self) -> Array:
        models = self._models
        heaviest = models["weight"].argmax(axis=2, keepdims=True)
        intensity = np.take_along_axis(models["feature"][:, :, :, 0], heaviest, axis=2)
        return np.rint(from_chunks(intensity, self.shape)).astype(np.uint8)


class AfabsSugeno(AfabsChoquet):
    params_type = SugenoParams
    use_sugeno = True
