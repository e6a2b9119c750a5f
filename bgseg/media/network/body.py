"""HTTP response bodies as file objects for PyAV."""

import io
import itertools
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

import httpx2

from bgseg.media.network.session import HTTP_ERRORS, HttpSession

MAX_SKIP_BYTES = 1 << 18  # a shorter forward seek reads on instead of sending a request


def iterate_body(session: HttpSession, response: httpx2.Response) -> Generator[bytes]:
    with closing(response):
        for chunk in response.iter_bytes():
            session.deadline.check_expiry()
            yield chunk


def iterate_range(session: HttpSession, url: str, start: int, end: int | None = None) -> Generator[bytes]:
    """Yield the bytes from offset `start` up to `end`, even if the server ignores the Range header."""
    response = session.fetch_response(url, f"{start}-{end - 1 if end else ''}" if start or end else "")
    offset = start if response.status_code == 206 else 0
    for chunk in iterate_body(session, response):
        yield chunk[max(start - offset, 0) : end - offset if end else None]
        offset += len(chunk)
        if end and offset >= end and response.status_code != 206:
            return


def peek_bytes(chunks: Iterator[bytes], count: int) -> tuple[bytes, Iterator[bytes]]:
    """Return at least `count` bytes unless `chunks` ends earlier, and an iterator over all the bytes."""
    head = b""
    while len(head) < count and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, itertools.chain([head], chunks)


class ChunkReader(io.RawIOBase):
    """Reads `chunks`. An error goes to `on_error` and reads as EOF, so the demuxer flushes its packets."""

    def __init__(self, chunks: Iterator[bytes], on_error: Callable[[Exception], None]) -> None:
        self._chunks = chunks
        self._on_error = on_error
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            self._pending = self._pending or memoryview(next(filter(None, self._chunks), b""))
        except HTTP_ERRORS as error:
            self._on_error(error)
        count = min(len(buffer), len(self._pending))
        buffer[:count] = self._pending[:count]
        self._pending = self._pending[count:]
        return count


class RangeReader(io.RawIOBase):
    """A seekable file of `size` bytes. `open_reader(offset)` returns a reader that starts at `offset`."""

    def __init__(self, reader: ChunkReader, size: int, open_reader: Callable[[int], ChunkReader]) -> None:
        self._reader = reader
        self._size = size
        self._open_reader = open_reader
        self._position = 0
        self._reader_position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_CUR: self._position, os.SEEK_END: self._size}.get(whence, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        skip_count = self._position - self._reader_position
        while 0 < skip_count <= MAX_SKIP_BYTES and (skipped := self._reader.read(skip_count)):
            skip_count -= len(skipped)
        if skip_count:
            self._reader = self._open_reader(self._position)
        count = self._reader.readinto(buffer)
        self._position += count
        self._reader_position = self._position
        return count
