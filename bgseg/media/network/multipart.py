"""Framing of multipart MJPEG."""

import io
import re
from collections.abc import Iterator

MAX_PART_BYTES = 1 << 27


def add_part_lengths(body: io.BufferedReader) -> Iterator[bytes]:
    """Yield each part of `body` with a Content-Length header, and omit the closing delimiter.

    Without that header, FFmpeg ends a part at any CRLF followed by `--`, even inside the image.
    """
    lines = iter(lambda: body.readline(MAX_PART_BYTES), b"")
    boundary = next(filter(None, map(bytes.strip, lines)), b"")
    while True:
        length = None
        while (header := next(lines, b"")).strip():
            if match := re.match(rb"(?i)content-length:\s*(\d+)", header):
                length = min(int(match[1]), MAX_PART_BYTES)
        if not header:
            return
        if length:  # yielded before the next boundary, which a camera may send only with the next frame
            yield _format_part(body.read(length), length)
        content = bytearray()
        for line in lines:
            prefix, delimiter, _ = line.partition(boundary)
            content += prefix
            if len(content) > MAX_PART_BYTES:
                raise ValueError(f"a multipart part exceeds {MAX_PART_BYTES} bytes")
            if delimiter:
                break
        if not length and (image := content.rstrip(b"\r\n")):
            yield _format_part(bytes(image), len(image))


def _format_part(image: bytes, length: int) -> bytes:
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b" % (length, image)
