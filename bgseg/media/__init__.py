"""Reading and writing video and images. No other package knows FFmpeg."""

import os
from pathlib import Path

from bgseg.core.errors import BgsegError
from bgseg.core.frame_range import InputConfig
from bgseg.core.stream_url import StreamUrl
from bgseg.media.image_sequence import ImageSequenceSource
from bgseg.media.listing import frames_inside
from bgseg.media.pipe import PipeSource
from bgseg.media.source import Source
from bgseg.media.tiff import is_stack
from bgseg.media.video import VideoFile


def open_source(name: str, reading: InputConfig) -> Source:
    """A video, a folder or a stack of images, a sequence's folder, an address, or "-"."""
    source = _source(name, reading)
    source.levels = reading.levels
    return source


def _source(name: str, reading: InputConfig) -> Source:
    span, fps = reading.span, reading.fps
    if name == "-":
        return PipeSource(None, span, fps)
    if StreamUrl.is_one(name):
        from bgseg.media.network.source import NetworkStream

        return NetworkStream(StreamUrl(name), span, fps, reading.retry, reading.trust_certificate)
    if not os.path.exists(name):
        raise BgsegError(f"{name}: no such file or folder")
    if not os.path.isfile(name) and not os.path.isdir(name):
        return PipeSource(Path(name), span, fps)
    found = frames_inside(Path(name)) or Path(name)
    return (
        ImageSequenceSource(found, span, fps)
        if found.is_dir() or is_stack(found)
        else VideoFile(found, span, fps)
    )
