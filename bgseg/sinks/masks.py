"""The outputs that are made from frames and their masks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2

from bgseg.core.arrays import Array
from bgseg.core.tables import RowFile
from bgseg.media.writers import ImageWriter
from bgseg.pipeline.loop import Sink
from bgseg.pipeline.results import FrameResult


class ImageSink(Sink[FrameResult]):
    """Draws a picture for each frame. Without `draw`, that is its mask."""

    def __init__(self, sink: ImageWriter, draw: Callable[[FrameResult], Array] | None = None) -> None:
        self._sink, self._draw = sink, draw

    def take(self, result: FrameResult) -> None:
        self._sink.write(self._draw(result) if self._draw else result.mask, result.frame)

    def close(self) -> None:
        self._sink.close()

    def discard(self) -> None:
        self._sink.discard()


class StatsSink(Sink[FrameResult]):
    def __init__(self, path: Path) -> None:
        self._rows = RowFile(path, ("frame", "time", "foreground_share"))

    def take(self, result: FrameResult) -> None:
        self._rows.add(
            [(result.frame.number, result.frame.time, cv2.countNonZero(result.mask) / result.mask.size)]
        )

    def discard(self) -> None:
        self._rows.close()


class FinalFileSink(Sink[Any]):
    """Writes one file after the last frame."""

    def __init__(self, path: Path, write: Callable[[Path], None]) -> None:
        self._path, self._write = path, write

    def close(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._write(self._path)
