"""Following one chosen object with discriminative correlation filters. See docs/chosen-object.md."""

import copy
import math
from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.tracking.single.colours import ColourModel, bins_of
from bgseg.tracking.single.config import LEAST_SIDE
from bgseg.tracking.single.correlation import INERTIA, CorrelationFilter
from bgseg.tracking.single.features import features_of
from bgseg.tracking.single.hog import CELL
from bgseg.tracking.single.patches import cut, halved
from bgseg.tracking.single.scale import ScaleFilter

CELLS = 45  # on a side of the window that is searched
PLACES = 2 * CELLS  # on a side of its responses: one for each pixel of the halved patch
WINDOW = 4  # its side, against the object's size: the root of its area
LEAST_WINDOW, LONG_WINDOW = 48, 2  # its least side in pixels, and against the object's longer side
COLOUR_SHARE = 0.35  # of the response

# A peak's strength counts against the usual one. Below each of these, the object is taken as hidden,
# a peak in another window is passed over, and the size is left alone.
SEEN, FOUND_AGAIN, MEASURABLE = 0.7, 0.75, 0.3
USUAL_RATE, HIDDEN_RATE = 0.05, 0.02  # also while hidden, so that a lasting change of looks is accepted
FAINT = 1e-3  # a lower response is none, as that of a blank object
HIDDEN_GROWTH = 0.015  # at most, in a frame, since what is measured may be the occluder
STAND_IN_INERTIA = 2 * INERTIA

# A response counts half at this squared distance, in sizes, from where the object is expected. It grows
# with the recent errors of that expectation, so that a shaking camera is not held to a steady course.
SLACK, HIDDEN_SLACK, SLACK_PER_ERROR = 0.8, 0.2, 50
FIRST_ERROR, ERROR_RATE, VELOCITY_RATE = 0.02, 0.1, 0.3
SWEEP_RADII, SWEEP_TURN = (0.3, 0.45, 0.6), 2.4  # in windows, and the golden angle, which never repeats

_SHIFTS = WINDOW * (np.arange(PLACES, dtype=np.float32) - CELLS) / PLACES
_SQUARED_SHIFTS = _SHIFTS[:, None] ** 2 + _SHIFTS**2


class View(NamedTuple):
    """One window of a frame."""

    centre: Array
    sample: Array  # for the correlation filter
    bins: Array  # for the colour model
    likelihoods: Array  # the colour model's response


class Peak(NamedTuple):
    strength: float  # the correlation filter's response
    offset: Array  # from the middle of the window, in cells


def _vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three values peaks, at most one step from the middle one."""
    bend = 2 * at - before - after
    return min(max((after - before) / (2 * bend), -1), 1) if bend > 0 else 0


def _peak(model: CorrelationFilter, view: View, slack: float = math.inf) -> Peak:
    matches = model.respond(view.sample, PLACES)
    response = (1 - COLOUR_SHARE) * matches + COLOUR_SHARE * view.likelihoods
    likely = (response / (1 + _SQUARED_SHIFTS / slack))[1:-1, 1:-1]
    row, column = (place + 1 for place in divmod(int(likely.argmax()), PLACES - 2))
    if response[row, column] <= FAINT:
        return Peak(0, np.zeros(2))
    across = column + _vertex(*response[row, column - 1 : column + 2].tolist())
    down = row + _vertex(*response[row - 1 : row + 2, column].tolist())
    return Peak(float(matches[row, column]), (np.array([across, down]) - CELLS) / 2)


class DcfTracker:
    """The box follows the object's size, and keeps its proportions. Pairs are (across, down)."""

    def __init__(self, image: Image, sides: tuple[int, int, int, int]) -> None:
        self._size = size = np.array(sides[2:], float)
        self._centre, self._velocity = sides[:2] + size / 2, np.zeros(2)
        window = max(WINDOW * math.sqrt(size.prod()), LONG_WINDOW * size.max(), LEAST_WINDOW)
        self._cells = CELLS * size / window  # the box's size in cells, which stays the same
        self._error, self._usual, self._frames, self._hidden_frames = FIRST_ERROR, 0.0, 0, 0
        self._stand_in: CorrelationFilter | None = None
        features, bins = self._look(image, self._centre)
        self._filter = CorrelationFilter(features, self._cells)
        self._colours = ColourModel(bins, 2 * self._cells)
        self._scale = ScaleFilter(image, self._centre, size)

    @property
    def sides(self) -> tuple[float, ...]:
        return *(self._centre - self._size / 2), *self._size

    def follow(self, image: Image) -> float:
        """Move the box, and return the confidence."""
        expected = self._centre + self._velocity
        slack = (HIDDEN_SLACK if self._hidden_frames else SLACK) + SLACK_PER_ERROR * self._error
        view = self._view(image, expected)
        peak = _peak(self._filter, view, slack)
        # The first frame is no measure of the usual peak, since the filter was fitted to it.
        self._usual = max(self._usual or peak.strength, FAINT)
        if peak.strength < SEEN * self._usual and (again := self._sweep(image, expected)):
            (view, peak), self._stand_in = again, None
        else:
            if peak.strength < SEEN * self._usual:
                peak = peak._replace(offset=self._follow_hidden(view, slack))
            self._velocity += VELOCITY_RATE * self._pixels(peak.offset)
        self._centre = (view.centre + self._pixels(peak.offset)).clip(0, image.shape[1::-1])

        confidence = peak.strength / self._usual
        is_seen = confidence >= SEEN
        self._frames += 1
        self._hidden_frames = 0 if is_seen else self._hidden_frames + 1
        rate = max(USUAL_RATE if is_seen else HIDDEN_RATE, 1 / self._frames)  # at first, a plain mean
        self._usual += rate * (peak.strength - self._usual)
        if is_seen:
            self._learn(view, peak.offset, self._centre - expected)
        if confidence >= MEASURABLE:  # a wrong size weakens the peak too, and must be able to mend
            self._resize(image, is_seen)
        return min(max(confidence, 0), 1)

    def _pixels(self, cells: Array | int) -> Array:
        return cells * self._size / self._cells

    def _look(self, image: Image, centre: Array) -> tuple[Array, Array]:
        patch = cut(image, centre, self._pixels(CELLS), np.full(2, CELLS * CELL))
        half = halved(patch)
        return features_of(patch, halved(half)), bins_of(half)

    def _view(self, image: Image, centre: Array) -> View:
        features, bins = self._look(image, centre)
        return View(centre, self._filter.sample(features), bins, self._colours.respond(bins))

    def _sweep(self, image: Image, expected: Array) -> tuple[View, Peak] | None:
        """Look for a hidden object in one more window: another in each frame, all around."""
        angle, radius = SWEEP_TURN * self._hidden_frames, SWEEP_RADII[self._hidden_frames % len(SWEEP_RADII)]
        centre = expected + radius * self._pixels(CELLS) * (math.cos(angle), math.sin(angle))
        view = self._view(image, centre.clip(0, image.shape[1::-1]))
        glimpse = _peak(self._filter, view)
        if glimpse.strength <= FOUND_AGAIN * self._usual:
            return None
        view = self._view(image, view.centre + self._pixels(glimpse.offset))
        return view, _peak(self._filter, view)

    def _follow_hidden(self, view: View, slack: float) -> Array:
        """A weak peak is an occlusion or a change of looks, and only time tells which.

        So a copy of the filter learns on and leads the box, while the filter waits for what it knew.
        """
        self._stand_in = self._stand_in or copy.deepcopy(self._filter)
        offset = _peak(self._stand_in, view, slack).offset
        self._stand_in.learn(view.sample, offset, STAND_IN_INERTIA)
        return offset

    def _learn(self, view: View, offset: Array, miss: Array) -> None:
        if self._stand_in:
            self._filter.merge(self._stand_in)
            self._stand_in = None
        self._filter.learn(view.sample, offset)
        self._colours.learn(view.bins, 2 * offset)
        self._error += ERROR_RATE * (min((miss**2).sum() / self._size.prod(), 1) - self._error)

    def _resize(self, image: Image, is_seen: bool) -> None:
        sample = self._scale.sample(image, self._centre, self._size)
        growth = self._scale.growth(sample)
        if is_seen:
            self._scale.learn(sample, growth)
        else:
            growth = min(max(growth, -HIDDEN_GROWTH), HIDDEN_GROWTH)
        least, most = LEAST_SIDE / self._size.min(), (image.shape[1::-1] / self._size).min()
        self._size = self._size * max(min(math.exp(growth), most), least)
