"""A self-organising map of local binary patterns at each pixel.

Kumar and Shobha, IJEECS 2(1), 2016. See docs/methods/lbp-som.md.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image, Lanes, Mask, Real, aligned_zeros
from bgseg.core.params import Boolean, ConfigSection, Number, param
from bgseg.kernels import parallel
from bgseg.kernels.jit import Constant, constant, jit_inline, jit_internal, kernel
from bgseg.kernels.majority import majority
from bgseg.kernels.simd import (
    LANES,
    broadcast,
    chunks,
    from_chunks,
    in_16_bits,
    load,
    load_uint,
    minimum,
    mul_high,
    prefetch,
    reduce_any,
    select,
    square_high,
    store,
    store_masked,
)
from bgseg.segmentation.features import exposure, mean_bits
from bgseg.segmentation.features.mean_bits import BORDER, NINTH
from bgseg.segmentation.features.planes import LUMA, Planes
from bgseg.segmentation.subtractors.base import BackgroundSubtractor

SIDE = 3
NODES = SIDE * SIDE
FULL = 65280  # a weight of 1 in the 16-bit map; features are bytes, in 256ths of this
COLOUR_SHIFT = 1  # see `_coarseness`
WHOLE = 65535  # a rate of 1
BIT = 9 * NINTH * 256  # the map's value for a bit that is set in all nine pixels
SHADOW_COSINE = 0.995  # the squared cosine between a colour and its shadow: a turn of 4 degrees
SHADOW_TEXTURE = 1.2  # a shadow keeps the texture to within this many thresholds
AHEAD = 4096  # how many values ahead the map is fetched from memory


@dataclass(frozen=True)
class LbpSomParams(ConfigSection):
    points: int = param("points", 8, Number(4, 24, whole=True), "samples on the pattern's circle")
    radius: float = param("radius", 2, Number(1, 8), "radius of that circle, in pixels")
    margin: float = param("margin", 5, Number(0, 64), "grey levels by which a sample must exceed the centre")
    colour: float = param(
        "colour", 1, Number(0, 4), "weight of colour beside texture; 0 is the paper's model"
    )
    threshold: float = param(
        "threshold", 0.06, Number(0, 1), "squared distance up to which the nearest node matches"
    )
    rate: float = param("rate", 0.05, Number(0, 1), "learning rate of background pixels")
    foreground_rate: float = param(
        "foreground_rate", 0.001, Number(0, 1), "learning rate of foreground pixels"
    )
    training: int = param(
        "training", 10, Number(1, 1000, whole=True), "first frames, which are all taken for background"
    )
    k: int = param("k", 3, Number(0, 7, whole=True), "reach of the neighbourhood vote, in pixels")
    shadows: bool = param("shadows", True, Boolean(), "suppress cast shadows")
    shadow_depth: float = param(
        "shadow_depth", 0.35, Number(0, 1), "share of the light that a shadow leaves at least"
    )
    light: bool = param("light", True, Boolean(), "compensate sudden changes of light")


class Rules(NamedTuple):
    points: Constant
    texture_shift: Constant
    texture_weight: Real  # these turn squared differences in the map into the threshold's units
    colour_weight: Real
    threshold: Real
    shadow_depth: Real
    margin: Real = 0  # this and the rest change with each frame
    gain: Real = 1  # brings this frame's light back to the model's
    rate: Real = 0  # of the lesson that the previous frame left, out of WHOLE
    foreground_rate: Real = 0

    @classmethod
    def of(cls, p: LbpSomParams) -> Rules:
        shift = 2 if p.points <= 16 else 3
        return cls(
            points=constant(p.points),
            texture_shift=constant(shift),
            texture_weight=np.float32(65536 * 4**shift / (p.points * BIT**2)),
            colour_weight=np.float32(65536 * 4**COLOUR_SHIFT * (p.colour / FULL) ** 2),
            threshold=np.float32(p.threshold),
            shadow_depth=np.float32(p.shadow_depth if p.shadows else 1),
        )


class MapUpdateParams(NamedTuple):
    """What the previous frame has to teach. Learning it on the next visit halves the trips to memory."""

    features: Array  # (row, chunk, feature, LANES): blue, green, red, then the pattern's bits
    winners: Array
    foreground: Array


class Nearest(NamedTuple):
    node: Lanes
    distance: Lanes
    texture_distance: Lanes


class Work(NamedTuple):
    """One thread's working memory."""

    patterns: mean_bits.Patterns
    row: Array  # (chunk, feature, LANES): this frame's features
    taught: Array  # (feature, LANES): the lesson, on the map's scale
    pixel: Array  # the same for this frame, on the scale of `_coarseness`


@jit_inline
def _coarseness(feature: int, rules: Rules) -> int:
    """The bits that a feature drops, so that the sum of the squares of its kind fits in 16 bits."""
    return COLOUR_SHIFT if feature < 3 else len(rules.texture_shift)


@jit_inline
def _pulls(place: Lanes, whole: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """For three places in a line: the whole at the winner's, half beside it, and none further away."""
    half = whole >> 1
    first, last = select(place == 0, whole, 0), select(place == 2, whole, 0)
    return select(place == 1, half, first), select(place == 1, whole, half), select(place == 1, half, last)


@jit_inline
def _learn_and_compare(node: Array, work: Work, feature: int, pull: Lanes, rules: Rules) -> Lanes:
    at = feature * LANES
    if feature % 2 == 0:  # once for each cache line
        prefetch(node, at + AHEAD)
    old = load_uint(node, at, LANES)
    # Both parts are rounded down, so their difference has no bias.
    new = old - mul_high(old, pull) + mul_high(load_uint(work.taught, at, LANES), pull)
    store(new, node, at)
    return square_high((new >> _coarseness(feature, rules)) - load_uint(work.pixel, at, LANES))


@jit_inline
def _visit(nodes: Array, work: Work, winner: Lanes, rate: Lanes, rules: Rules) -> Nearest:
    """Teach a map the previous frame's lesson, and find its nearest node to the pixel."""
    row = winner * 11 >> 5  # a third, for numbers below 9
    downs, acrosses = _pulls(row, rate), _pulls(winner - SIDE * row, in_16_bits(broadcast(WHOLE)))
    nearest, least, least_texture = broadcast(0), broadcast(np.inf), broadcast(0)
    for index in range(NODES):
        node, pull = nodes[index], mul_high(downs[index // SIDE], acrosses[index % SIDE])
        colour = texture = in_16_bits(broadcast(0))
        for k in range(3):
            colour += _learn_and_compare(node, work, k, pull, rules)
        for k in range(3, 3 + len(rules.points)):
            texture += _learn_and_compare(node, work, k, pull, rules)
        distance = rules.texture_weight * broadcast(texture) + rules.colour_weight * broadcast(colour)
        nearer = distance < least
        nearest, least_texture = (
            select(nearer, index, nearest),
            select(nearer, broadcast(texture), least_texture),
        )
        least = minimum(distance, least)
    return Nearest(nearest, least, rules.texture_weight * least_texture)


@jit_inline
def _is_shadow(pixel: Array, node: Array, rules: Rules) -> Lanes:
    """A shadow dims the background's colour without turning it."""
    along = ours = theirs = broadcast(0)
    for k in range(3):
        seen, learnt = 256 * load(pixel[k]), load(node[k])
        along, ours, theirs = along + seen * learnt, ours + seen * seen, theirs + learnt * learnt
    dimmed = (along < theirs) & (along > rules.shadow_depth * theirs)
    return dimmed & (along * along > SHADOW_COSINE * ours * theirs)


@jit_internal
def _describe_row(planes: Array, y: int, resume: bool, rules: Rules, work: Work) -> None:
    for k in range(3):
        colour = planes[k, BORDER + y]
        for chunk in range(len(work.row)):
            store(minimum(load(colour, BORDER + chunk * LANES) * rules.gain, 255), work.row[chunk, k])
    mean_bits.describe_row(work.patterns, planes[LUMA], y, resume, rules.margin, work.row)


@jit_inline
def _take_turn(kept: Array, features: Array, work: Work, rules: Rules) -> None:
    """Widen the last frame's features and this one's for `_visit`, and keep this one's for the next."""
    for k in range(3 + len(rules.points)):
        if k % 4 == 0:
            prefetch(kept, k * LANES + AHEAD // 4)
        at, seen = k * LANES, load_uint(features, k * LANES, LANES)
        store(in_16_bits(load_uint(kept, at, LANES)) * 256, work.taught, at)
        store(seen, kept, at)
        store(in_16_bits(seen) * (256 >> _coarseness(k, rules)), work.pixel, at)


@kernel
def _match(
    planes: Array,
    maps: Array,
    lesson: MapUpdateParams,
    rules: Rules,
    out: Mask,
    start: int,
    stop: int,
    work: Work,
) -> None:
    for y in range(start, stop):
        _describe_row(planes, y, y > start, rules, work)
        for chunk in range(maps.shape[1]):
            x, kept = chunk * LANES, lesson.features[y, chunk]
            _take_turn(kept, work.row[chunk], work, rules)
            rate = in_16_bits(select(load(lesson.foreground[y], x) > 0, rules.foreground_rate, rules.rate))
            winner = in_16_bits(load_uint(lesson.winners[y], x, LANES))
            nearest = _visit(maps[y, chunk], work, winner, rate, rules)
            store(nearest.node, lesson.winners[y], x)
            is_match = nearest.distance <= rules.threshold
            if reduce_any(~is_match):
                is_like = nearest.texture_distance <= SHADOW_TEXTURE * rules.threshold
                is_match |= is_like & _is_shadow(kept, maps[y, chunk, NODES // 2], rules)
            store_masked(select(is_match, 0, 255), out[y], x)


class LbpSom(BackgroundSubtractor[LbpSomParams]):
    params_type = LbpSomParams

    def allocate(self) -> None:
        p, (rows, width) = self.params, self.shape
        grid, vector, padded = (rows, chunks(width)), (3 + p.points, LANES), chunks(width) * LANES
        self._maps = self.remember("maps", (*grid, NODES, *vector), np.uint16)
        self._lesson = MapUpdateParams(
            self.remember("features", (*grid, *vector), np.uint8),
            self.remember("winners", (rows, padded), np.uint8),
            self.remember("foreground", (rows, padded), np.uint8),
        )
        self._seen = self.remember("frames_seen", (1,), np.int64)
        self._exposure = exposure.Exposure(self.remember("scene", exposure.GRID, np.float32), width)
        self._planes = Planes(self.shape, BORDER, self.threads)
        self._rules = Rules.of(p)
        self._bands = [(*band, self._make_work()) for band in self.row_bands()]

    def _make_work(self) -> Work:
        p, row = self.params, self._lesson.features[0]
        patterns = mean_bits.make_patterns(p.points, p.radius, self._planes.pitch)
        return Work(
            patterns, aligned_zeros(row.shape, np.uint8), *aligned_zeros((2, *row.shape[1:]), np.uint16)
        )

    def _take(self, image: Image) -> Array:
        """Returns its luma."""
        return self._planes.fill(image)[LUMA, BORDER:-BORDER, BORDER:]

    def start(self, image: Image) -> None:
        self._exposure.start(self._take(image))
        self._match(1)
        self._maps[:] = self._lesson.features[:, :, None] * np.uint16(256)

    def step(self, image: Image, elapsed: float) -> Mask:
        p, luma = self.params, self._take(image)
        unmatched = self._match(self._exposure.follow(luma) if p.light else 1)
        is_trained = self._seen[0] > p.training
        mask = majority(unmatched, 2 * p.k + 1) if is_trained else np.zeros_like(unmatched)
        self._lesson.foreground[:, : self.shape[1]] = mask
        return mask

    def _match(self, gain: float) -> Mask:
        p, seen = self.params, int(self._seen[0])
        untrained = max(1 - (seen - 1) / p.training, 0) if seen else 0
        # A frame that needs much gain has lost detail, and must not replace what good light has taught.
        trust = WHOLE * min(gain, 1 / gain) ** 3
        rules = self._rules._replace(
            margin=np.float32(p.margin / gain),
            gain=np.float32(gain),
            rate=np.float32(trust * (p.rate + (1 - p.rate) * untrained)),
            foreground_rate=np.float32(trust * p.foreground_rate),
        )
        unmatched = np.empty(self.shape, np.uint8)
        parallel.parallel_for(
            _match, self._bands, self._planes.array, self._maps, self._lesson, rules, unmatched
        )
        self._seen[0] = seen + 1
        return unmatched

    def background(self) -> Array:
        """The median node, which a passing object has moved least."""
        colours = np.median(self._maps[:, :, :, :3], axis=2) / 256
        return (
            np.dstack([from_chunks(colours[:, :, k], self.shape) for k in range(3)]).round().astype(np.uint8)
        )
