"""A known number of animals, followed from one frame's bodies to the next's."""

import numpy as np

from bgseg.core.arrays import Array, Shape
from bgseg.core.assignment import solve_linear_assignment
from bgseg.tracking.arena.animal import ALONE, ANIMAL, HIDDEN, NEW, NOWHERE, PARTED, settle
from bgseg.tracking.arena.blob_splitting import part
from bgseg.tracking.arena.bodies import TRAITS, Bodies
from bgseg.tracking.arena.calibration import TargetStatistics
from bgseg.tracking.arena.costs import UNSEEN, price
from bgseg.tracking.arena.identity import FIRST_SPREAD, most_confused

FIRST_UNSEEN, STILL_UNSEEN = 8.0, 2.5  # costs of not finding an animal at first, and one that may not exist
SPARE_PLACES = 3  # in a blob, beyond those that its area holds


class FixedCountTracker:
    """Call `expect` before `follow`."""

    def __init__(self, count: int, shape: Shape) -> None:
        self.animals = np.zeros(count, ANIMAL)
        for names, side in ((("x", "left", "right"), shape[1]), (("y", "top", "bottom"), shape[0])):
            for name in names:
                self.animals[name] = side / 2
        self._variances = np.full(TRAITS, FIRST_SPREAD**2)
        self._time = 0.0
        self._met = np.full((count, count), -np.inf)  # when each two last shared a blob

    def expect(self, look: TargetStatistics) -> None:
        """The largest animal gets the largest of the areas. One that was not found gets the usual area."""
        self._novelty, self._usual = look.novelty, float(look.areas[len(look.areas) // 2])
        self._palette = (
            float(look.darkest.mean() / look.contrast),
            float(look.lightest.mean() / look.contrast),
        )
        found = (-self.animals["area"]).argsort(kind="stable")[: len(look.areas)]
        self.animals["usual_area"], self.animals["usual_elongation"] = self._usual, look.elongation
        self.animals["usual_area"][found] = look.areas
        self._unseen = np.full(len(self.animals), STILL_UNSEEN)
        self._unseen[found] = FIRST_UNSEEN

    def follow(self, bodies: Bodies, seconds: float) -> None:
        animals = self.animals
        self._time += seconds
        animals["x"] += animals["step_x"]
        animals["y"] += animals["step_y"]
        expected, homes = animals.copy(), self._homes(bodies, seconds)
        is_seen = homes != NOWHERE
        animals["state"][is_seen] = ALONE
        for home in np.flatnonzero(np.bincount(homes[is_seen]) > 1).tolist():
            group = np.flatnonzero(homes == home)
            animals[group] = part(animals[group], bodies.pixels_of(home), expected["state"][group] > HIDDEN)
            animals["state"][group], animals["apart"][group] = PARTED, 0
            self._met[group[:, None], group] = self._time
        settle(animals, expected, bodies.records, homes, self._variances, seconds)
        first, second = most_confused(animals, self._met, self._variances, self._time)
        if first != second:
            self._exchange([first, second])

    def _homes(self, bodies: Bodies, seconds: float) -> Array:
        """For each animal, the index of its body, or NOWHERE. A body has places for several animals."""
        animals, areas = self.animals, bodies.records["area"]
        count, homes = len(animals), np.full(len(animals), NOWHERE)
        if not len(areas):
            return homes
        places = np.minimum(areas // self._usual + SPARE_PLACES, count).astype(int)
        costs = np.empty((count, len(areas), places.max()))
        price(animals, *bodies, self._novelty, self._palette, self._variances, seconds, self._usual, costs)
        owners, ranks = np.nonzero(np.arange(costs.shape[2]) < places[:, None])
        unseen = np.full((count, count), np.inf)
        np.fill_diagonal(unseen, np.where(animals["state"] == NEW, self._unseen, UNSEEN))
        for row, column in solve_linear_assignment(np.hstack([costs[:, owners, ranks], unseen])):
            if column < len(owners):
                homes[row] = owners[column]
        return homes

    def _exchange(self, pair: list[int]) -> None:
        """Each takes the other's place, course and meetings, and keeps what it usually looks like."""
        before = self.animals[pair]
        self.animals[pair] = before[::-1]
        for name in ("usual_traits", "usual_area", "usual_elongation", "sightings"):
            self.animals[name][pair] = before[name]
        self._met[pair] = self._met[pair].max(axis=0)
        self._met[:, pair] = self._met[:, pair].max(axis=1, keepdims=True)
