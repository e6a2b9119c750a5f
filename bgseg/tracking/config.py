"""The parameters of tracking. The command line reads them, so nothing heavy is imported here."""

import re
from dataclasses import dataclass
from typing import Any

from bgseg.core.errors import ParameterError
from bgseg.core.params import ConfigSection, Nullable, Number, ParameterType, Seconds, param


@dataclass(frozen=True)
class Area:
    """A number of input pixels, or a percentage of the frame."""

    amount: float
    is_percentage: bool

    def pixels(self, frame_pixels: int) -> float:
        return self.amount * frame_pixels / 100 if self.is_percentage else self.amount

    def __str__(self) -> str:
        return f"{self.amount:.10f}".rstrip("0").rstrip(".") + "%" * self.is_percentage


class AreaType(ParameterType):
    allowed, metavar = "a number of pixels, or a share of the frame such as 0.1%", "SIZE"

    def parse(self, value: Any) -> Area:
        if isinstance(value, Area):
            return value
        if not (match := re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", str(value))):
            raise ValueError
        if 0 < (amount := float(match[1])) < 1 and not match[2]:
            share = f"{100 * amount:g}%"
            raise ParameterError(f"an area of {value} is under a pixel; write a share with %, as {share}")
        return Area(amount, bool(match[2]))

    def plain(self, value: Area) -> str:
        return str(value)


@dataclass(frozen=True)
class TrackerConfig(ConfigSection):
    min_area: Area = param("min_area", "0.05%", AreaType(), "the smallest object")
    max_area: Area = param("max_area", "100%", AreaType(), "the largest object")
    lost_track_timeout: float = param(
        "patience", 2, Seconds(0, 3600), "seconds for which a hidden object keeps its identity"
    )

    def check(self) -> None:
        least, most = self.min_area, self.max_area
        if least.is_percentage == most.is_percentage and least.amount > most.amount:
            raise ParameterError(f"min_area ({least}) is above max_area ({most})")


@dataclass(frozen=True)
class TrackOutputConfig(ConfigSection):
    objects: int | None = param(
        "objects",
        None,
        Nullable(Number(1, 1000, whole=True)),
        "exactly this many are in view throughout, as in an arena",
    )
    max_output_latency: float | str = param(
        "lag",
        "auto",
        Seconds(0, 3600, word="auto"),
        "seconds for which rows may wait until a track is sure; auto is 60, but 3 for a stream",
    )
