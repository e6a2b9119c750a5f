"""An input's frames by position, for a page that goes back and forth in them."""

import math
from collections import OrderedDict
from collections.abc import Generator, Iterator, Sequence

from bgseg.core.errors import BgsegError
from bgseg.core.frame_range import FrameRange, InputConfig, Timecode
from bgseg.core.frames import Frame
from bgseg.media import open_source
from bgseg.media.image_sequence import ImageSequenceSource
from bgseg.media.source import Source

CACHE_BYTES = 700_000_000
BYTES_PER_PIXEL = 5  # of a decoded frame with its BGR image and reduced copies
READ_ON = 100  # decoding this many frames is quicker than opening the input again


class Frames:
    """The latest frames are kept."""

    def __init__(self, source: Source) -> None:
        if source.path is None:
            raise BgsegError(
                f"{source.name}: a stream cannot be scrubbed; record some of it, and tune on that"
            )
        self.source, self._path = source, source.path
        self._reader: Iterator[Frame] = iter(source)
        first = next(self._reader)
        self.shape = first.shape
        self._cache, self._read = OrderedDict({first.number: first}), first.number
        self._is_folder = isinstance(source, ImageSequenceSource)
        self.numbers: Sequence[int] = range(first.number, first.number + (source.expected or 1))
        if isinstance(source, ImageSequenceSource):
            self.numbers = source.numbers
        elif not source.expected:
            self.numbers = range(first.number, max((frame.number for frame in source), default=0) + 1)

    def from_position(self, index: int) -> Source:
        return _Rest(self, index)

    def get(self, index: int) -> Frame | None:
        """None for a frame that cannot be read."""
        number = self.numbers[index]
        if number not in self._cache:
            if not 0 < number - self._read <= READ_ON:
                self._reader = iter(
                    open_source(
                        str(self._path),
                        InputConfig(number, None, self.source.forced_fps, levels=self.source.levels),
                    )
                )
            self._read_until(number)
        return self._cache.get(number)

    def _read_until(self, number: int) -> None:
        try:
            for frame in self._reader:
                self._cache[frame.number], self._read = frame, frame.number
                while len(self._cache) > max(CACHE_BYTES // (BYTES_PER_PIXEL * math.prod(frame.shape)), 2):
                    self._cache.popitem(last=False)
                if frame.number >= number:
                    return
        except BgsegError:
            if self._is_folder:
                raise
        if not self._is_folder:  # the video's declared length was only a hint
            self.numbers = range(self.numbers[0], number)


class _Rest(Source):
    runs_ahead = False

    def __init__(self, frames: Frames, index: int) -> None:
        super().__init__(frames.source.name, frames.source.path, FrameRange(), frames.source.fps)
        self.sample_aspect_ratio = frames.source.sample_aspect_ratio
        self._frames, self._index, self.levels = frames, index, frames.source.levels

    def ahead(self) -> Generator[Frame]:
        """From the kept frames as far as the page's span goes, which spares most previews any decoding."""
        yield from self.frames()
        if self._frames.source.span.end != FrameRange.end:
            yield from self._frames.source.part(FrameRange(Timecode(self._frames.numbers[-1] + 1))).ahead()

    def __iter__(self) -> Generator[Frame]:
        return self.frames()

    def frames(self) -> Generator[Frame]:
        index = self._index
        while index < len(self._frames.numbers):
            if frame := self._frames.get(index):
                yield frame
            index += 1
