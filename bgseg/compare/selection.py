"""Which frames of any number a report keeps."""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass

from bgseg.compare.shots import Shot

WORST, APART = 3, 1.0  # frames closer than this many seconds show one mistake


@dataclass(frozen=True, eq=False)
class Point:
    """One frame's figures, for each setting, in pixels."""

    number: int
    time: float
    areas: list[int]
    errors: list[int] | None  # if it is labelled

    @property
    def interest(self) -> tuple[bool, int]:
        return self.errors is not None, sum(self.errors or self.areas)


class Peaks[T]:
    """The most interesting frame of each stretch. When there are too many, stretches double."""

    def __init__(self, most: int) -> None:
        self.kept: list[tuple[Point, T]] = []
        self._most, self._step = most, 1

    def wants(self, index: int, point: Point) -> bool:
        return index // self._step == len(self.kept) or point.interest > self.kept[-1][0].interest

    def add(self, index: int, point: Point, load: T) -> None:
        self.kept[index // self._step :] = [(point, load)]
        if len(self.kept) > self._most:
            self.halve()

    def halve(self) -> None:
        pairs = (self.kept[at : at + 2] for at in range(0, len(self.kept), 2))
        self.kept, self._step = [max(pair, key=lambda one: one[0].interest) for pair in pairs], 2 * self._step


class Worst:
    """One setting's worst frame, then the worst that is not near that, and so on.

    A later frame can push aside one that had pushed others aside, so all that may yet count are kept.
    """

    def __init__(self, setting: int) -> None:
        self._setting, self._bar = setting, 0
        self._candidates: list[tuple[Point, Shot]] = []  # the worst first

    def errors(self, point: Point) -> int:
        return point.errors[self._setting] if point.errors else 0

    def wants(self, point: Point) -> bool:
        return self.errors(point) > self._bar

    def add(self, point: Point, shot: Shot) -> None:
        bisect.insort(self._candidates, (point, shot), key=lambda one: -self.errors(one[0]))
        # No one frame can be near two of these, so each stands for a place in the list.
        if len(sure := _spread(self._candidates, 2 * APART)) == WORST:
            self._bar = self.errors(sure[-1][0])
            del self._candidates[self._candidates.index(sure[-1]) + 1 :]

    def frames(self) -> list[tuple[Point, Shot]]:
        return _spread(self._candidates, APART)


def _spread(ranked: Iterable[tuple[Point, Shot]], seconds: float) -> list[tuple[Point, Shot]]:
    chosen: list[tuple[Point, Shot]] = []
    for point, shot in ranked:
        if len(chosen) < WORST and all(abs(point.time - other.time) >= seconds - 1e-6 for other, _ in chosen):
            chosen.append((point, shot))
    return chosen
