"""Regions of interest and exclusions: rectangles, polygons and mask images."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bgseg.core import paths
from bgseg.core.arrays import Array, Mask, Shape
from bgseg.core.errors import ParameterError
from bgseg.core.params import NOTHING, ParameterType
from bgseg.media.pictures import read_grey

_NUMBER = r"-?(?:\d{1,6}(?:\.\d+)?|\.\d+)%?"
_FORMS = 'a mask image, a rectangle X,Y,W,H or a polygon "x,y x,y x,y", in pixels or with %'


@dataclass(frozen=True)
class Percentage:
    """A coordinate as a percentage of the frame's width or height."""

    percent: float

    def __str__(self) -> str:
        return f"{self.percent:.10g}%"


type Coordinate = int | Percentage


def _pixels(coordinate: Coordinate, side: int) -> float:
    return coordinate.percent * side / 100 if isinstance(coordinate, Percentage) else coordinate


@dataclass(frozen=True)
class Rectangle:
    x: Coordinate
    y: Coordinate
    width: Coordinate
    height: Coordinate

    def __str__(self) -> str:
        return f"{self.x},{self.y},{self.width},{self.height}"

    def edges(self, shape: Shape) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in pixels; the last two lie just outside."""
        left, top = _pixels(self.x, shape[1]), _pixels(self.y, shape[0])
        right, bottom = left + _pixels(self.width, shape[1]), top + _pixels(self.height, shape[0])
        return round(left), round(top), round(right), round(bottom)

    def corners(self, shape: Shape) -> list[tuple[int, int]]:
        left, top, right, bottom = self.edges(shape)
        return [(left, top), (right - 1, top), (right - 1, bottom - 1), (left, bottom - 1)]

    def draw(self, shape: Shape) -> Array:
        inside = np.zeros(shape, bool)
        left, top, right, bottom = (max(edge, 0) for edge in self.edges(shape))
        inside[top:bottom, left:right] = True
        return inside


@dataclass(frozen=True)
class Polygon:
    points: tuple[tuple[Coordinate, Coordinate], ...]

    def __str__(self) -> str:
        return " ".join(f"{x},{y}" for x, y in self.points)

    def corners(self, shape: Shape) -> list[tuple[int, int]]:
        return [(round(_pixels(x, shape[1])), round(_pixels(y, shape[0]))) for x, y in self.points]

    def draw(self, shape: Shape) -> Array:
        points = np.array(self.corners(shape), np.int32)
        if np.linalg.matrix_rank(points - points[0]) < 2:
            return np.zeros(shape, bool)
        return cv2.fillPoly(np.zeros(shape, np.uint8), [points], 1) > 0


class Segment(Polygon):
    """Two points."""


@dataclass(frozen=True, eq=False)
class MaskRegion:
    """A mask image. Its bright pixels are inside, whether they are 1 or 255."""

    pixels: Array
    path: Path | None = None

    def __str__(self) -> str:
        return str(self.path or "<array>")

    def draw(self, shape: Shape) -> Array:
        if self.pixels.shape != shape:
            size = "x".join(map(str, self.pixels.shape[::-1]))
            raise ParameterError(f"{self}: the region is {size} but the frames are {shape[1]}x{shape[0]}")
        return self.pixels > self.pixels.max() / 2


Region = Rectangle | Polygon | MaskRegion


@dataclass(frozen=True)
class Regions(ParameterType):
    folder: Path = Path()
    allowed = f"a list of regions, each {_FORMS}"

    def parse(self, value: Any) -> tuple[Region, ...]:
        return parse_regions(value, self.folder)

    def plain(self, value: Sequence[Region]) -> list[str]:
        return list(map(str, value))

    def bind_base_directory(self, base_directory: Path) -> Regions:
        return Regions(base_directory)


def parse_regions(value: Any, folder: Path = Path()) -> tuple[Region, ...]:
    """One region or a list of them. Mask images are looked for in `folder`."""
    if isinstance(value, Region):
        return (value,)
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype in (bool, np.uint8):
        return (MaskRegion(value.copy()),)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return () if str(value).lower() in NOTHING else (_parse_text(str(value), folder),)
    if value and all(map(_is_number, value)):
        return (_parse_text(",".join(map(str, value)), folder),)
    if value and all(isinstance(p, list | tuple) and len(p) == 2 and all(map(_is_number, p)) for p in value):
        return (_parse_text(" ".join(f"{x},{y}" for x, y in value), folder),)
    return tuple(region for item in value for region in parse_regions(item, folder))


def parse_segment(value: Any) -> Segment:
    """From "x,y x,y", or from two pairs."""
    text = _tidied(" ".join(map(str, np.ravel(np.array(value, object)))))
    if not re.fullmatch(rf"{_NUMBER}([\s,;]+{_NUMBER}){{3}}", text):
        raise ParameterError(f'{text[:80]!r} is not two points; give "x,y x,y", in pixels or with %')
    x, y, end_x, end_y = _coordinates(text)
    return Segment(((x, y), (end_x, end_y)))


def _tidied(text: str) -> str:
    return re.sub(r"\s+%", "%", re.sub(r"\s*,\s*", ",", text.strip()))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) or (isinstance(value, str) and bool(re.fullmatch(_NUMBER, value)))


def _parse_text(text: str, folder: Path) -> Region:
    path = folder / paths.local(os.path.expanduser(text))
    if os.path.isfile(path):
        return MaskRegion(read_grey(path), paths.absolute(path))
    plain = _tidied(text)
    if re.fullmatch(rf"{_NUMBER}([, ]{_NUMBER}){{3}}", plain) and plain.count(",") in (0, 3):
        return Rectangle(*_coordinates(plain))
    if re.fullmatch(rf"{_NUMBER},{_NUMBER}([\s;]+{_NUMBER},{_NUMBER}){{2,}}", plain):
        numbers = _coordinates(plain)
        return Polygon(tuple(zip(numbers[::2], numbers[1::2], strict=True)))
    raise ParameterError(f"the region {text[:80]!r} is no file and no shape; give {_FORMS}")


def _coordinates(text: str) -> list[Coordinate]:
    words = re.findall(_NUMBER, text)
    if "." in text and "%" not in text and all(abs(float(word)) <= 1 for word in words):
        shares = re.sub(_NUMBER, lambda number: str(Percentage(100 * float(number[0]))), text)
        raise ParameterError(f"{text} is one pixel; write shares of the frame with %, as {shares}")
    return [Percentage(float(word[:-1])) if word.endswith("%") else round(float(word)) for word in words]


def watched_area(roi: Sequence[Region], exclude: Sequence[Region], shape: Shape) -> Mask | None:
    """255 where objects are looked for, or None if that is everywhere."""
    if not roi and not exclude:
        return None
    area = np.full(shape, not roi)
    for regions, wanted in ((roi, True), (exclude, False)):
        for region in regions:
            inside = region.draw(shape)
            if not inside.any():
                raise ParameterError(f"the region {region} holds no pixel of the {shape[1]}x{shape[0]} frame")
            area[inside] = wanted
    if not area.any():
        raise ParameterError("the exclusions leave nothing of the region; make them smaller")
    return area.view(np.uint8) * np.uint8(255)
