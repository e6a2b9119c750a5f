"""The part of an input that a command takes."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bgseg.core import paths
from bgseg.core.errors import ParameterError
from bgseg.core.params import (
    FPS,
    NOTHING,
    Boolean,
    ConfigSection,
    Nullable,
    Number,
    ParameterType,
    Seconds,
    items,
    param,
)

TIME_TOLERANCE = 0.0005  # times are printed to the millisecond, and must find their frame again


@dataclass(frozen=True)
class Timecode:
    """A frame number, or a time in seconds."""

    value: float
    is_time: bool = False

    def offset(self, number: int, time: float) -> float:
        """Negative for a frame before this position, 0 at it, and positive after it."""
        if not self.is_time:
            return number - self.value
        return 0 if abs(time - self.value) <= TIME_TOLERANCE else time - self.value

    def __str__(self) -> str:
        return f"{self.value:.9f}".rstrip("0").rstrip(".") + "s" if self.is_time else str(self.value)


@dataclass(frozen=True)
class FrameRange:
    """From `start` to `end`, both included."""

    start: Timecode = Timecode(0)
    end: Timecode = Timecode(math.inf)

    def holds(self, number: int, time: float) -> bool:
        return self.start.offset(number, time) >= 0 >= self.end.offset(number, time)


class TimecodeType(ParameterType):
    allowed, metavar = "a frame number, or a time such as 12.5s or 00:01:30", "WHEN"

    def parse(self, value: Any) -> Timecode:
        text = str(value).strip().lower()
        if re.fullmatch(r"\d{1,30}", text):
            return Timecode(int(text))
        if re.fullmatch(r"(\d+\.?\d*|\.\d+) ?s", text):
            return Timecode(float(text[:-1]), True)
        if re.fullmatch(r"\d+(:[0-5]?\d){1,2}(\.\d+)?", text):
            return Timecode(sum(float(part) * 60**i for i, part in enumerate(text.split(":")[::-1])), True)
        raise ValueError

    def plain(self, value: Timecode) -> Any:
        return str(value) if value.is_time else value.value


class Levels(NamedTuple):
    """The values of a deep picture that become black and white."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.10g},{self.high:.10g}"


class LevelRange(ParameterType):
    allowed, metavar = "LOW,HIGH with the first below the second, such as 29000,31000, or auto", "LOW,HIGH"

    def parse(self, value: Any) -> Levels | None:
        if str(value).strip().lower() in ("auto", *NOTHING):
            return None
        low, high = map(Number(-1e30, 1e30).parse, items(value, r"\s*[,;:]\s*|\s+"))
        if low >= high:
            raise ValueError
        return Levels(low, high)

    def plain(self, value: Levels | None) -> str:
        return str(value or "auto")


@dataclass(frozen=True)
class File(ParameterType):
    folder: Path = Path()
    noun: str = "file"
    allowed, metavar = "a file, or none", "FILE"

    def parse(self, value: Any) -> Path | None:
        if str(value).strip().lower() in NOTHING:
            return None
        if not (path := self.folder / paths.local(os.path.expanduser(str(value)))).is_file():
            raise ParameterError(f"{path}: no such {self.noun}")
        return paths.absolute(path)

    def plain(self, value: Path | None) -> str | None:
        return str(value) if value else None

    def bind_base_directory(self, base_directory: Path) -> File:
        return File(base_directory, self.noun)


@dataclass(frozen=True)
class InputConfig(ConfigSection):
    """Which frames are taken, and what times they get."""

    start: Any = param("start", None, Nullable(TimecodeType()), "the first frame")
    end: Any = param("end", None, Nullable(TimecodeType()), "the last frame, included")
    fps: float | None = param(
        "fps", None, Nullable(FPS), "the rate of an image folder (25), or a correction for a video"
    )
    retry: float = param("retry", 30, Seconds(0, math.inf), "seconds for which a stream that drops is tried")
    continuous: bool = param(
        "continuous", False, Boolean(), "in a batch, take each folder's recordings, in order, as one camera"
    )
    levels: Levels | None = param(
        "levels",
        "auto",
        LevelRange(),
        "the values of 16-bit or floating-point footage that become black and white",
    )
    trust_certificate: Path | None = param(
        "trust_certificate",
        None,
        File(),
        "accept a server that has this certificate, or one signed by it, in PEM form",
    )

    @property
    def span(self) -> FrameRange:
        return FrameRange(self.start or FrameRange.start, self.end or FrameRange.end)

    def check(self) -> None:
        first, last = self.span.start, self.span.end
        if first.is_time == last.is_time and first.value > last.value:
            raise ParameterError(f"start ({first}) comes after end ({last})")
