"""Lines, zones and units as parameters. The command line reads them, so nothing heavy is imported here."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from bgseg.core.errors import ParameterError
from bgseg.core.params import NOTHING, ConfigSection, Nullable, ParameterType, param

MOST_MARKS = 100


class NamedShape(NamedTuple):
    name: str
    shape: Any  # a `Segment` or a `Region`

    def __str__(self) -> str:
        return f"{self.name}={self.shape}"


@dataclass(frozen=True)
class NamedShapeType(ParameterType):
    """Named shapes: a mapping, one NAME=SHAPE, or a list of either."""

    noun: str
    form: str
    folder: Path = Path()
    is_list = True

    @property
    def allowed(self) -> str:
        return f"a list, each NAME={self.form}"

    @property
    def metavar(self) -> str:  # type: ignore[override]
        return f'"NAME={self.form}"'

    def parse(self, value: Any) -> tuple[NamedShape, ...]:
        marks = tuple(self._mark(str(name).strip(), shape) for name, shape in self._pairs(value))
        if len(marks) > MOST_MARKS:
            raise ParameterError(f"there are {len(marks)} {self.noun}s, and the most is {MOST_MARKS}")
        names = [mark.name for mark in marks]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ParameterError(f"two {self.noun}s are named {twice[0]}; give each its own name")
        return marks

    def _pairs(self, value: Any) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, NamedShape):
            yield value
        elif isinstance(value, Mapping):
            yield from value.items()
        elif isinstance(value, list | tuple):
            for item in value:
                yield from self._pairs(item)
        elif str(value).strip().lower() not in NOTHING:
            name, equals, shape = str(value).partition("=")
            yield (name, shape.strip()) if equals else ("", name)

    def _mark(self, name: str, shape: Any) -> NamedShape:
        from bgseg.segmentation.regions import parse_regions, parse_segment

        if not name or "=" in name:
            raise ParameterError(f"the {self.noun} {str(shape)[:80]!r} needs a name; write NAME={self.form}")
        try:
            shapes = [parse_segment(shape)] if self.noun == "line" else parse_regions(shape, self.folder)
        except ParameterError as error:
            raise ParameterError(f"{self.noun} {name}: {error}") from None
        if len(shapes) != 1:
            raise ParameterError(f"{self.noun} {name}: give one region")
        return NamedShape(name, shapes[0])

    def plain(self, value: tuple[NamedShape, ...]) -> list[str]:
        return list(map(str, value))

    def bind_base_directory(self, base_directory: Path) -> NamedShapeType:
        return replace(self, folder=base_directory)


@dataclass(frozen=True)
class Unit:
    pixels: float
    name: str

    def __str__(self) -> str:
        return f"{self.pixels:.10g}px/{self.name}"


class UnitType(ParameterType):
    allowed, metavar = "pixels to a unit, such as 12.5px/cm, 250px/20cm or 0.08cm/px", "SCALE"

    def parse(self, value: Any) -> Unit:
        amount = r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)?\s*([^\W\d_]+)\s*"
        if not (match := re.fullmatch(f"{amount}/{amount}", str(value))):
            raise ValueError
        sides = [(float(match[index] or 1), match[index + 1]) for index in (1, 3)]
        in_pixels = [side for side in sides if side[1].lower() in ("px", "pixel", "pixels")]
        if len(in_pixels) != 1 or not all(1e-9 < number < 1e9 for number, _ in sides):
            raise ValueError
        length, name = next(side for side in sides if side not in in_pixels)
        return Unit(in_pixels[0][0] / length, name)

    def plain(self, value: Unit) -> str:
        return str(value)


@dataclass(frozen=True)
class AnalyticsConfig(ConfigSection):
    line: tuple[NamedShape, ...] = param(
        "line", (), NamedShapeType("line", "x,y x,y"), "count the objects that cross this line"
    )
    zone: tuple[NamedShape, ...] = param(
        "zone", (), NamedShapeType("zone", "REGION"), "measure each object's time in this region"
    )
    units: Unit | None = param(
        "units", None, Nullable(UnitType()), "give distances in real units, such as 12.5px/cm"
    )
