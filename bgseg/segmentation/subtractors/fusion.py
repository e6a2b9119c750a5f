"""Pixel-level fuzzy fusion: the baseline of the AFABS paper. See docs/methods/fusion.md."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image, Mask, Real, aligned_zeros
from bgseg.core.errors import ParameterError
from bgseg.core.params import Choice, FuzzyDensities, Number, param
from bgseg.kernels import parallel
from bgseg.kernels.jit import jit_internal, kernel
from bgseg.kernels.simd import LANES, chunks, from_chunks, select, store_masked
from bgseg.segmentation import fuzzy
from bgseg.segmentation.features import colour_sets, cooccurrence
from bgseg.segmentation.features.cooccurrence import Counter, TextureParams
from bgseg.segmentation.features.planes import Planes
from bgseg.segmentation.fuzzy import EPSILON, agreement, blend, load_four
from bgseg.segmentation.subtractors.base import BackgroundSubtractor

# The thresholds that score best on the benchmark data: (Choquet, Sugeno).
THRESHOLDS = {
    "i-st": (0.73, 0.68),
    "rgb": (0.71, 0.67),
    "rg-gradient": (0.6, 0.6),
    "rg-lbp": (0.57, 0.6),
    "ohta": (0.88, 0.71),
    "ycbcr": (0.88, 0.71),
}


@dataclass(frozen=True)
class FusionParams(TextureParams):
    features: str = param(
        "features", "i-st", Choice(tuple(THRESHOLDS)), "what is compared; i-st is intensity and texture"
    )
    threshold: float | str = param(
        "threshold", "auto", Number(0, 1, word="auto"), "foreground is less similar than this"
    )
    rate: float = param("rate", 0.03, Number(0, 1), "learning rate of background pixels")
    foreground_rate: float = param(
        "foreground_rate", 0.001, Number(0, 1), "learning rate of foreground pixels"
    )
    mu: tuple[float, ...] | str = param(
        "mu", "auto", FuzzyDensities((3, 4), "auto"), "importance of each feature"
    )

    @property
    def importances(self) -> tuple[float, ...]:
        usual = (0.45, 0.25, 0.15, 0.25) if self.features == "i-st" else (1 / 3,) * 3
        return usual if isinstance(self.mu, str) else self.mu

    def check(self) -> None:
        super().check()
        if len(self.importances) != (count := 4 if self.features == "i-st" else 3):
            raise ParameterError(f"mu must be {count} numbers, one for each feature of {self.features}")


class Rules(NamedTuple):
    integral: fuzzy.Integral
    threshold: Real
    rate: Real
    foreground_rate: Real


@jit_internal
def _fuse_row(row: Array, model: Array, rules: Rules, mask: Array) -> None:
    for chunk in range(len(row)):
        pixel = load_four(row[chunk])
        differs = agreement(pixel, load_four(model[chunk]), rules.integral) < rules.threshold
        store_masked(select(differs, 255, 0), mask, chunk * LANES)
        blend(model[chunk], pixel, select(differs, rules.foreground_rate, rules.rate))


@kernel
def _fuse_texture(
    image: Array, model: Array, rules: Rules, mask: Mask, start: int, stop: int, row: Array, counter: Counter
) -> None:
    for y in range(start, stop):
        cooccurrence.describe_row(counter, image, y, y > start, EPSILON, row)
        _fuse_row(row, model[y], rules, mask[y])


@kernel
def _fuse_colour(
    planes: Array,
    model: Array,
    rules: Rules,
    mask: Mask,
    start: int,
    stop: int,
    row: Array,
    recipe: colour_sets.FeatureSpec,
) -> None:
    for y in range(start, stop):
        colour_sets.describe_row(recipe, planes, y, EPSILON, row)
        _fuse_row(row, model[y], rules, mask[y])


class FusionChoquet(BackgroundSubtractor[FusionParams]):
    params_type = FusionParams
    use_sugeno: ClassVar[bool] = False

    def allocate(self) -> None:
        p, (rows, width) = self.params, self.shape
        self._model = self.remember("model", (rows, chunks(width), 4, LANES), np.float32)
        threshold = THRESHOLDS[p.features][self.use_sugeno] if p.threshold == "auto" else p.threshold
        numbers = map(np.float32, (threshold, p.rate, p.foreground_rate))
        self._rules = Rules(fuzzy.integral(p.importances, self.use_sugeno), *numbers)
        self._planes = None if p.features == "i-st" else Planes(self.shape, colour_sets.MARGIN, self.threads)
        self._bands = [
            (
                *band,
                aligned_zeros(self._model.shape[1:], np.float32),
                colour_sets.recipe(p.features, self._planes.pitch)
                if self._planes
                else cooccurrence.make_counter(p, width),
            )
            for band in self.row_bands()
        ]

    def start(self, image: Image) -> None:
        self._fuse(image, self._rules._replace(rate=np.float32(1), foreground_rate=np.float32(1)))

    def step(self, image: Image, elapsed: float) -> Mask:
        return self._fuse(image, self._rules)

    def _fuse(self, image: Image, rules: Rules) -> Mask:
        mask = np.empty(self.shape, np.uint8)
        if self._planes:
            parallel.parallel_for(
                _fuse_colour, self._bands, self._planes.fill(image), self._model, rules, mask
            )
        else:
            parallel.parallel_for(_fuse_texture, self._bands, image, self._model, rules, mask)
        return mask

    def background(self) -> Array:
        features = np.dstack([from_chunks(self._model[:, :, k], self.shape) for k in range(3)])
        picture = colour_sets.picture(self.params.features, features) if self._planes else features[..., 0]
        return np.rint(picture).clip(0, 255).astype(np.uint8)


class FusionSugeno(FusionChoquet):
    use_sugeno = True
