"""Frames from standard input or from a named pipe."""

import functools
import io
import select
from collections.abc import Generator
from pathlib import Path

from bgseg.core.frame_range import FrameRange
from bgseg.core.frames import Frame
from bgseg.media.decoded import DecodedSource
from bgseg.media.decoder import LOW_LATENCY_OPTIONS, VideoDecoder, explain_open_errors, open_container
from bgseg.media.frame_queue import FrameQueue
from bgseg.media.integrity import find_container_error

QUEUE_BYTES = 1 << 22
HEADER_BYTES = 4096
READ_BYTES = 1 << 18
STANDARD_INPUT = 0


class _CountingReader:
    """An unseekable file object that keeps its first bytes and counts all of them."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self.header = b""
        self.size = 0

    def read(self, size: int) -> bytes:
        while (data := self._file.read(size)) is None:  # the parent process has set O_NONBLOCK
            select.select([self._file], [], [])
        self.header += data[: HEADER_BYTES - len(self.header)]
        self.size += len(data)
        return data


class PipeSource(DecodedSource):
    """Reads the named pipe `path`, or without it standard input."""

    def __init__(self, path: Path | None, span: FrameRange, fps: float | None) -> None:
        super().__init__(str(path or "standard input"), path, span, fps)
        self._queue = FrameQueue(QUEUE_BYTES)

    @property
    def files(self) -> list[Path | int]:
        return [self.path or STANDARD_INPUT]

    def frames(self) -> Generator[Frame]:
        self._queue = FrameQueue(QUEUE_BYTES)
        return self._queue.read(functools.partial(self._receive, self._queue))

    def _receive(self, queue: FrameQueue) -> None:
        with io.FileIO(self.path or STANDARD_INPUT, closefd=bool(self.path)) as file:
            reader = _CountingReader(file)
            with explain_open_errors(self.name):
                container = open_container(reader, LOW_LATENCY_OPTIONS, buffer_size=READ_BYTES)
            with container:
                decoder = VideoDecoder(container, self.name, is_low_latency=True)
                self.attach_decoder(decoder)
                for frame in self.report_errors(decoder, self._read_frames(decoder, reader)):
                    queue.put(frame)
                    if queue.is_stopped or self.span.end.offset(frame.number, frame.time) >= 0:
                        break

    def _read_frames(self, decoder: VideoDecoder, reader: _CountingReader) -> Generator[Frame]:
        yield from self.create_frames(decoder, decoder)
        decoder.error = decoder.error or find_container_error(decoder, io.BytesIO(reader.header), reader.size)

    def stop(self) -> None:
        super().stop()
        self._queue.stop()
