"""Following one chosen object by online discriminative feature selection.

Zhang, Zhang and Yang, IEEE Transactions on Image Processing 22(12), 2013. See docs/chosen-object.md.
"""

import math
from typing import Any

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES, broadcast, load, store

POOL, SELECTED, RECTANGLES = 300, 80, 4
SEARCH, POSITIVE, NEGATIVE, NEGATIVES = 25, 4, (8, 38), 120  # radii in working pixels, and a count
KEEP = 0.95
WORKING_AREA = 64 * 64  # a larger object is reduced to this, so that the radii suit any frame size
REACH = NEGATIVE[1]
PLANE_SHARES = (0.6, 0.3, 0.05, 0.05)  # of the features: brightness, detail, red and blue
STEP_COST = 2  # of each pixel moved, so that a look-alike nearby must be clearly better
LEAST_DEVIATION = 2


def _offsets(low: float, high: float) -> Array:
    """The (row, column) offsets in a ring, nearest first."""
    offsets = np.indices((2 * REACH + 1,) * 2).reshape(2, -1).T - REACH
    distances = np.hypot(*offsets.T)
    order = np.argsort(distances, kind="stable")
    return offsets[order][(distances[order] >= low) & (distances[order] < high)]


@kernel
def _values(integral: Array, corners: Array, weights: Array, places: Array, out: Array) -> None:
    """Each feature at each place. A feature is a weighted sum of corners of the integral image."""
    for feature in range(len(corners)):
        for sample in range(len(places)):
            value = np.float32(0)
            for k in range(corners.shape[1]):
                value += weights[feature, k] * integral[np.uintp(places[sample] + corners[feature, k])]
            out[feature, sample] = value


@jit_inline
def _log_ratio(value: Any, gaussians: Array) -> Any:
    """`gaussians` holds the mean and the deviation for the object, then for its surroundings."""
    inside, outside = (value - gaussians[0]) / gaussians[1], (value - gaussians[2]) / gaussians[3]
    return 0.5 * (outside * outside - inside * inside) + np.log(gaussians[3] / gaussians[1])


@kernel
def _score_map(integral: Array, corners: Array, weights: Array, gaussians: Array, scores: Array) -> None:
    """The sum of the weak classifiers at every offset of the search."""
    for y in range(len(scores)):
        for x in range(0, scores.shape[1], LANES):
            at, score = (y + REACH - SEARCH) * integral.shape[1] + x + REACH - SEARCH, broadcast(0)
            for feature in range(len(corners)):
                value = broadcast(0)
                for k in range(corners.shape[1]):
                    value += weights[feature, k] * load(integral, at + corners[feature, k])
                score += _log_ratio(value, gaussians[feature])
            store(score, scores[y], x)


@kernel
def _select(
    values: Array, positives: int, gaussians: Array, work: Array, means: Array, chosen: Array
) -> None:
    """Greedily take the weak classifier that best follows the gradient of the margin.

    Sample 0 is the tracked box, the surest positive. `values` become the classifiers' outputs.
    """
    pool, samples = values.shape
    for feature in range(pool):
        for sample in range(samples):
            values[feature, sample] = _log_ratio(values[feature, sample], gaussians[feature])
        means[feature, 0], means[feature, 1] = (
            values[feature, :positives].mean(),
            values[feature, positives:].mean(),
        )
    sums, sizes = work[0], work[1]
    for turn in range(len(chosen)):
        slope_inside = slope_outside = 0.0
        for sample in range(samples):
            likelihood = 1 / (1 + np.exp(-sums[sample] / (sizes[sample] + 1e-9)))
            slope = likelihood * (1 - likelihood)
            slope_inside += slope * (sample == 0)
            slope_outside += slope * (sample >= positives) / (samples - positives)
        best = -1.0
        for feature in range(pool):
            merit = (slope_inside + means[feature, 0]) ** 2 + (slope_outside - means[feature, 1]) ** 2
            if merit > best:  # never true of a feature that is taken
                best, chosen[turn] = merit, feature
        means[chosen[turn], 0] = np.nan
        for sample in range(samples):
            sums[sample] += values[chosen[turn], sample]
            sizes[sample] += abs(values[chosen[turn], sample])


class OdfsTracker:
    """The box keeps its size."""

    def __init__(self, image: Image, sides: tuple[int, int, int, int], seed: int) -> None:
        self._x, self._y, self._width, self._height = sides
        self._random = np.random.default_rng(seed)
        self._gaussians: Array | None = None
        self._positives, self._ring = _offsets(0, POSITIVE), _offsets(*NEGATIVE)
        rows, columns = np.indices((2 * SEARCH + 1, 4 * LANES)) - SEARCH
        distances = np.hypot(rows, columns)
        self._penalty = np.where(distances > SEARCH, np.inf, STEP_COST * distances).astype(np.float32)
        self._draw_features()
        self._learn(image)

    @property
    def sides(self) -> tuple[float, ...]:
        return self._x, self._y, self._width, self._height

    def follow(self, image: Image) -> float:
        """Move the box, and return the confidence."""
        assert self._gaussians is not None
        confidence = self._search(image, self._gaussians)
        self._learn(image)
        return confidence

    def _draw_features(self) -> None:
        self._step = max(round(math.sqrt(self._width * self._height / WORKING_AREA)), 1)
        self._size = np.array([-(-self._height // self._step), -(-self._width // self._step)])
        self._pitch = self._size[1] + 2 * REACH + 1
        near = self._random.integers(0, np.maximum(self._size - 1, 1), (POOL, RECTANGLES, 2))
        far = self._random.integers(near + 1, self._size + 1)
        used = np.arange(RECTANGLES) < self._random.integers(2, RECTANGLES + 1, (POOL, 1))
        weights: Array = self._random.choice([-1.0, 1.0], used.shape) * used
        weights[:, :2] = 1, -1
        # So that a feature is blind to brightness itself.
        weights -= used * weights.sum(1, keepdims=True) / used.sum(1, keepdims=True)
        weights = weights / (far - near).prod(axis=2)
        corners = [
            rows[..., 0] * self._pitch + columns[..., 1] for rows in (near, far) for columns in (near, far)
        ]
        planes = self._random.choice(len(PLANE_SHARES), (POOL, 1), p=PLANE_SHARES)
        self._corners = np.hstack(corners) + planes * (self._size[0] + 2 * REACH + 1) * self._pitch
        self._weights = np.hstack([weights, -weights, -weights, weights]).astype(np.float32)

    def _integral(self, image: Image) -> Array:
        """Of four planes around the box, one below the other. Past the frame, its border repeats."""
        rows, columns = (self._size + 2 * REACH) * self._step
        top, left = self._y - REACH * self._step, self._x - REACH * self._step
        part = image[max(top, 0) : top + rows, max(left, 0) : left + columns]
        above, before = max(-top, 0), max(-left, 0)
        borders = above, rows - above - part.shape[0], before, columns - before - part.shape[1]
        patch = cv2.copyMakeBorder(part, *borders, cv2.BORDER_REPLICATE)
        patch = cv2.resize(patch, (columns // self._step, rows // self._step), interpolation=cv2.INTER_AREA)
        grey, red, blue = cv2.split(cv2.cvtColor(patch, cv2.COLOR_BGR2YCrCb).astype(np.float32))
        # Differences of logarithms, and detail over its local strength, stay the same when the light changes.
        logarithm, detail = 60 * cv2.log(grey + 10), grey - cv2.blur(grey, (15, 15))
        detail *= 30 / (cv2.blur(np.abs(detail), (15, 15)) + 4)
        planes = logarithm - logarithm.mean(), detail, red - 128, blue - 128
        return np.vstack([cv2.integral(plane, sdepth=cv2.CV_32F) for plane in planes])

    def _search(self, image: Image, gaussians: Array) -> float:
        scores, chosen = np.empty_like(self._penalty), self._chosen
        _score_map(
            self._integral(image), self._corners[chosen], self._weights[chosen], gaussians[chosen], scores
        )
        scores -= self._penalty
        down, right = divmod(int(scores.argmax()), scores.shape[1])
        # The box's centre stays in the frame, also when the object has left.
        self._x = min(
            max(self._x + (right - SEARCH) * self._step, -self._width // 2), image.shape[1] - self._width // 2
        )
        self._y = min(
            max(self._y + (down - SEARCH) * self._step, -self._height // 2),
            image.shape[0] - self._height // 2,
        )
        return round(0.5 + 0.5 * math.tanh(float(scores.max()) / (2 * len(chosen))), 3)

    def _learn(self, image: Image) -> None:
        offsets = np.vstack(
            [self._positives, self._ring[self._random.integers(len(self._ring), size=NEGATIVES)]]
        )
        values, count = np.empty((POOL, len(offsets)), np.float32), len(self._positives)
        places = (offsets + REACH) @ (self._pitch, 1)
        _values(self._integral(image).ravel(), self._corners, self._weights, places, values)
        fresh = np.stack(
            [f(part, 1) for part in (values[:, :count], values[:, count:]) for f in (np.mean, np.std)], 1
        )
        fresh[:, 1::2] += LEAST_DEVIATION
        if (old := self._gaussians) is not None:
            drift = KEEP * (1 - KEEP) * (old[:, ::2] - fresh[:, ::2]) ** 2
            fresh[:, 1::2] = np.sqrt(KEEP * old[:, 1::2] ** 2 + (1 - KEEP) * fresh[:, 1::2] ** 2 + drift)
            fresh[:, ::2] = KEEP * old[:, ::2] + (1 - KEEP) * fresh[:, ::2]
        self._gaussians, self._chosen = fresh, np.zeros(SELECTED, np.intp)
        _select(values, count, fresh, np.zeros((2, len(offsets))), np.empty((POOL, 2)), self._chosen)
