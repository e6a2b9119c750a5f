"""What every kind of input provides."""

import copy
import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.core.errors import BgsegError, option
from bgseg.core.frame_range import FrameRange, Levels
from bgseg.core.frames import Frame, as_bgr
from bgseg.core.subsampling import subsample_exponentially
from bgseg.media.levels import find_levels, mapped
from bgseg.media.listing import title_of

log = logging.getLogger(__name__)
DEFAULT_FPS = 25.0
MAX_REPORTS = 10


class Source(ABC):
    """Frames in order. `fps` and `expected` are known once the first frame has come."""

    runs_ahead = True  # another thread may fetch its next frames

    def __init__(self, name: str, path: Path | None, span: FrameRange, fps: float | None) -> None:
        self.name = name  # for messages
        self.path = path
        self.span = span
        self.forced_fps = fps
        self.fps = fps or DEFAULT_FPS
        self.time_scale = 1.0  # seconds of the file to one second of a frame's time
        self.sample_aspect_ratio = 1.0  # a pixel's width over its height, in the upright frame
        self.levels: Levels | None = None  # of deep footage; if none are given, its first frame brings them
        self.expected: int | None = None  # only a hint for the progress bar
        self.images: list[Path] = []  # of a folder
        self.damage: list[str] = []
        self.notices: list[str] = []  # what was left out or altered, though nothing is damaged
        self.stopped = self.is_silent = False

    @property
    def title(self) -> str:
        """A short name, from which the names of outputs are made."""
        return title_of(self.path) if self.path else "stream"

    @property
    def files(self) -> list[Path | int]:
        """The paths and descriptors that it reads."""
        return [self.path, *self.images] if self.path else []

    @property
    def is_stored(self) -> bool:
        """Whether it can be read twice, which a stream or a pipe cannot."""
        return bool(self.path and (self.path.is_file() or self.path.is_dir()))

    def __iter__(self) -> Generator[Frame]:
        self.stopped = False
        self.damage.clear()
        found = False
        with closing(self.frames()) as frames:
            for frame in frames:
                beyond = self.span.end.offset(frame.number, frame.time)
                if self.stopped or beyond > 0:
                    break
                if self.span.holds(frame.number, frame.time):
                    found = True
                    yield frame
                if beyond == 0:
                    break
        if not found and not self.stopped:
            raise BgsegError(f"{self.name}: no frame lies between the start and the end that were given")

    @abstractmethod
    def frames(self) -> Generator[Frame]:
        """At least the frames of the span. Raises BgsegError if the input has no frame at all."""

    def in_8_bits(self, picture: Array, samples: Callable[[], Iterable[Array | None]]) -> Image:
        """`samples` gives the whole input's pictures, thinned out, as they are stored."""
        if picture.dtype == np.uint8:
            self.report_unused_levels()
            return as_bgr(picture)
        if not self.levels:
            self.levels, is_stretched = find_levels(samples())
            if is_stretched:
                self.report(
                    f"its values are narrow, so they are stretched as by {option('levels')} {self.levels}"
                )
        return mapped(picture, self.levels)

    def report_unused_levels(self) -> None:
        if self.levels:
            self.report(f"{option('levels')} has no effect on frames of 8 bits, or on YUV video")

    def ahead(self) -> Generator[Frame]:
        """A second reading, from the start of the span and past its end. A stream or a pipe has none."""
        return self._second_reading(iter)

    def samples(self) -> Generator[Frame]:
        """`ahead`, thinned out. A source that can pass over the other frames more cheaply does so."""
        with closing(self.ahead()) as frames:
            yield from subsample_exponentially(frames)

    def _second_reading(self, read: Callable[[Self], Any]) -> Generator[Frame]:
        """It says nothing of faults, which the first reading meets too."""
        if self.is_stored:
            with suppress(BgsegError), closing(read(self.part(FrameRange(self.span.start)))) as frames:
                yield from itertools.takewhile(lambda _: not self.stopped, frames)

    def part(self, span: FrameRange) -> Self:
        """The same input with another span, and with its own list of faults, which it keeps quiet."""
        other = copy.copy(self)
        other.damage, other.notices, other.is_silent = [], [], True
        other._choose(span)
        return other

    def _choose(self, span: FrameRange) -> None:
        self.span = span

    def stop(self) -> None:
        """End the frames early. Any thread may call this."""
        self.stopped = True

    def report(self, notice: str) -> None:
        if notice not in self.notices and not self.is_silent:
            self.notices.append(notice)
            log.warning("%s: %s", self.name, notice)

    def report_damage(self, what: str) -> None:
        if len(self.damage) < MAX_REPORTS and not self.is_silent:
            self.damage.append(what)
            more = "; further damage is not listed" if len(self.damage) == MAX_REPORTS else ""
            log.warning("%s: %s%s", self.name, what, more)
