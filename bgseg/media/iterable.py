"""Frames that a Python program already has."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any

import numpy as np

from bgseg.core.errors import ParameterError
from bgseg.core.frame_range import FrameRange
from bgseg.core.frames import Frame, as_frames, is_one_picture
from bgseg.media.source import Source


class IterableSource(Source):
    runs_ahead = False  # a generator may fill one buffer again and again, or be bound to its thread

    def __init__(self, items: Iterable[Any], span: FrameRange, fps: float | None) -> None:
        super().__init__("the frames", None, span, fps)
        is_picture = is_one_picture(items)
        if is_picture or not isinstance(items, Iterable):
            found = "one picture" if is_picture else type(items).__name__
            raise ParameterError(f"the source must be a path or an iterable of frames, not {found}")
        self._items = items

    def __iter__(self) -> Generator[Frame]:
        """With no span to miss, no frames are no error."""
        return self.frames() if self.span == FrameRange() else super().__iter__()

    def frames(self) -> Generator[Frame]:
        for frame in as_frames(self._items, self.fps):
            self.sample_aspect_ratio = getattr(self._items, "sample_aspect_ratio", 1.0)
            yield frame

    @property
    def is_stored(self) -> bool:
        items = self._items
        return items.is_stored if isinstance(items, Source) else isinstance(items, Sequence | np.ndarray)

    def ahead(self) -> Generator[Frame]:
        items = self._items.ahead() if isinstance(self._items, Source) else self._items
        if self.is_stored:
            start = self.span.start
            yield from (
                frame for frame in as_frames(items, self.fps) if start.offset(frame.number, frame.time) >= 0
            )
