"""Clean-up steps for masks, and their notation: `median:5,open:3,fill,min-area:40`."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgseg.core.arrays import Array, Mask
from bgseg.core.errors import ParameterError
from bgseg.core.limits import MAX_PIXELS
from bgseg.core.params import NOTHING, Number, ParameterType, parse_value


def median(mask: Mask, size: int) -> Mask:
    if size <= 5:
        return cv2.medianBlur(mask, size)
    from bgseg.kernels.majority import majority  # numba, which OpenCV's methods otherwise do without

    return majority(mask, size)


def morph(operation: int, mask: Mask, size: int) -> Mask:
    return cv2.morphologyEx(mask, operation, np.ones((size, size), np.uint8))


def fill(mask: Mask, _: int = 0) -> Mask:
    """Fill the background that the frame's border does not reach."""
    outside = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(outside, None, (0, 0), 255)
    return mask | cv2.bitwise_not(outside[1:-1, 1:-1])


def min_area(mask: Mask, area: int) -> Mask:
    _, labels = cv2.connectedComponents(mask, connectivity=8)
    where = np.flatnonzero(mask.view(bool))  # most of a mask is background, which needs no look
    owners: Array = labels.ravel()[where]
    kept = mask.copy()
    kept.ravel()[where[np.bincount(owners)[owners] < area]] = 0
    return kept


WINDOW = Number(1, 255, odd=True)
STEPS: dict[str, tuple[Callable[[Mask, int], Mask], Number | None]] = {
    "median": (median, WINDOW),
    "open": (partial(morph, cv2.MORPH_OPEN), WINDOW),
    "close": (partial(morph, cv2.MORPH_CLOSE), WINDOW),
    "erode": (partial(morph, cv2.MORPH_ERODE), WINDOW),
    "dilate": (partial(morph, cv2.MORPH_DILATE), WINDOW),
    "fill": (fill, None),
    "min-area": (min_area, Number(1, MAX_PIXELS, whole=True)),
}


class Step(NamedTuple):
    name: str
    size: int = 0

    def __str__(self) -> str:
        return f"{self.name}:{self.size}" if self.size else self.name


class Steps(ParameterType):
    allowed = "such as median:5,open:3,close:7,fill,min-area:40, or none"

    def parse(self, value: Any) -> tuple[Step, ...]:
        return parse_steps(value)

    def plain(self, value: Iterable[Step]) -> str:
        return ",".join(map(str, value)) or "none"


def parse_steps(value: Any) -> tuple[Step, ...]:
    """Read the notation, or a list of steps. YAML makes a mapping of `- median: 5`."""
    if isinstance(value, dict):
        value = [f"{name}:{size}" for name, size in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | Step):
        return tuple(step for item in value for step in parse_steps(item))
    words = re.split(r"[\s,;]+", re.sub(r"\s*[:=]\s*", ":", str(value).lower()))
    return tuple(_parse_step(word) for word in words if word not in NOTHING)


def _parse_step(word: str) -> Step:
    name, _, size = word.replace("_", "-").partition(":")
    if name not in STEPS:
        raise ParameterError(f"cleanup has no step {name!r}; the steps are {', '.join(STEPS)} and none")
    kind = STEPS[name][1]
    if kind is None and size:
        raise ParameterError(f"the cleanup step {name} takes no size")
    return Step(name, parse_value(f"the size in the cleanup step {name}:SIZE", kind, size) if kind else 0)


def clean(mask: Mask, steps: Iterable[Step]) -> Mask:
    for step in steps:
        mask = STEPS[step.name][0](mask, step.size)
    return mask
