"""Places to which a series of pictures goes. A grey picture is a mask, binary or soft."""

import contextlib
import os
import re
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bgseg.core import files
from bgseg.core.arrays import Array, Shape
from bgseg.core.errors import BgsegError
from bgseg.core.frames import Frame
from bgseg.media import ffmpeg, matroska, pictures
from bgseg.media.numbering import Numbering
from bgseg.media.source import Source

MUXERS = {".mkv": "matroska", ".avi": "avi", ".mp4": "mp4"}
LOSSLESS_COLOUR = ["-c:v", "libx264rgb", "-preset", "ultrafast", "-qp", "0"]


def _to_fraction(value: float) -> Fraction:
    """Return the ratio that `value` stands for, such as 30000/1001, or 1/3600 for one frame an hour."""
    return Fraction(value).limit_denominator(1001) if value >= 1 else 1 / _to_fraction(1 / value)


class ImageWriter(ABC):
    """Nothing is created before the first picture."""

    @abstractmethod
    def write(self, picture: Array, frame: Frame) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Make what was written valid."""

    def discard(self) -> None:  # noqa: B027
        """Remove what is not valid."""


class ImageDirectoryWriter(ImageWriter):
    def __init__(self, path: Path, prefix: str) -> None:
        self.path, self._prefix = path, prefix
        self._started = False

    def own_files(self) -> list[Path]:
        """What an earlier run left here, finished or not."""
        own = re.compile(rf"{self._prefix}\d{{6,}}\.png|\.{self._prefix}\d+\.png\.\w{{8}}\.part")
        return (
            [self.path / name for name in os.listdir(self.path) if own.fullmatch(name)]
            if self.path.is_dir()
            else []
        )

    def write(self, picture: Array, frame: Frame) -> None:
        if not self._started:
            self.path.mkdir(parents=True, exist_ok=True)
            for stale in self.own_files():
                stale.unlink()
            self._started = True
        pictures.write_picture(self.path / f"{self._prefix}{frame.number:06d}.png", picture)


class _Coding(NamedTuple):
    """How pictures go to ffmpeg, and what it makes of them."""

    fourcc: bytes
    shape: Shape
    packed: Callable[[Array], Any]
    encoder: list[str]


def _coding_for(picture: Array, muxer: str, is_soft: bool) -> _Coding:
    shape, plain = picture.shape[:2], np.ascontiguousarray
    if picture.ndim == 3 and muxer == "mp4":
        from bgseg.media import yuv

        even = shape[0] + shape[0] % 2, shape[1] + shape[1] % 2
        return _Coding(matroska.I420, even, yuv.as_i420, ffmpeg.watchable(yuv.TAGGING))
    if picture.ndim == 3:
        return _Coding(matroska.BGR, shape, plain, LOSSLESS_COLOUR)
    if muxer == "mp4" or is_soft:
        return _Coding(
            matroska.GREY, shape, plain, ffmpeg.watchable() if muxer == "mp4" else ["-c:v", "ffv1"]
        )
    # One-bit PNG is lossless, and far quicker to write than FFV1.
    return _Coding(matroska.PNG, shape, pictures.one_bit_png, ["-c:v", "copy"])


class VideoWriter(ImageWriter):
    def __init__(self, path: Path, source: Source, is_soft: bool = False, muxer: str = "") -> None:
        self.path, self._source, self._is_soft = path, source, is_soft
        self._muxer = muxer or MUXERS[path.suffix.lower()]
        self._partial = files.partial_path(path)
        self._process: subprocess.Popen[bytes] | None = None
        self._log = b""
        self._count = 0

    def write(self, picture: Array, frame: Frame) -> None:
        process = self._process or self._open(picture, frame)
        if self._count:
            self._numbering.add(frame.number)
        data = memoryview(self._coding.packed(picture)).cast("B")
        # AVI has no timestamps, and would fill a gap with repeated frames.
        time = self._count / self._source.fps if self._muxer == "avi" else frame.time
        self._count += 1
        assert process.stdin
        try:
            process.stdin.write(matroska.frame_header(len(data), time))
            process.stdin.write(data)
        except OSError:
            self._finish(process)
            raise BgsegError(f"{self.path}: cannot be written: ffmpeg stopped early") from None
        if self._count % 32 == 0 and not self.path.parent.exists():
            raise BgsegError(f"{self.path}: its folder was removed during the run")

    def _open(self, picture: Array, frame: Frame) -> subprocess.Popen[bytes]:
        with files.naming(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            files.remove_partials(self.path)
            self._partial.touch()
        self._numbering = Numbering(picture.shape[:2], [[frame.number, frame.number]])
        self._coding = _coding_for(picture, self._muxer, self._is_soft)
        arguments = ["-copyts"] if self._muxer == "matroska" else []
        arguments += ["-f", "matroska", "-probesize", "32", "-i", "pipe:0", *self._coding.encoder]
        if self._muxer == "avi":
            arguments += ["-r", str(_to_fraction(self._source.fps))]
        else:
            arguments += ["-fps_mode", "passthrough", "-enc_time_base", "demux"]
        arguments += [
            "-abort_on",
            "empty_output",
            "-metadata",
            f"comment={self._numbering}",
            *self._destination(self._partial),
        ]
        self._process = process = ffmpeg.start(arguments)
        self._logger = threading.Thread(target=self._read_log, args=(process,), daemon=True)
        self._logger.start()
        assert process.stdin
        aspect = _to_fraction(self._source.sample_aspect_ratio)
        process.stdin.write(
            matroska.header(self._coding.fourcc, self._coding.shape, self._source.fps, aspect)
        )
        return process

    def _destination(self, path: Path) -> list[str]:
        return ["-f", self._muxer, "-y", ffmpeg.url(path)]

    def _read_log(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stderr
        with process.stderr:
            self._log = process.stderr.read()

    def _finish(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        with contextlib.suppress(OSError):
            process.stdin.close()
        status = process.wait()
        self._logger.join()
        if status or self._log:
            raise BgsegError(f"{self.path}: cannot be written: {ffmpeg.cause_of_failure(self._log, status)}")

    def close(self) -> None:
        if self._process is None:
            return
        self._finish(self._process)
        if len(self._numbering.runs) == 1:
            with files.naming(self.path):
                os.replace(self._partial, self.path)
            return
        with files.replacing(self.path) as tagged:  # the gaps in the numbers are known only now
            arguments = ["-copyts", *ffmpeg.local_input(self._partial), "-f", "ffmetadata", "-i", "pipe:0"]
            arguments += ["-map_metadata", "1", "-c", "copy", *self._destination(tagged)]
            ffmpeg.run(arguments, self.path, [f";FFMETADATA1\ncomment={self._numbering}\n".encode()])
        self._partial.unlink()

    def discard(self) -> None:
        if self._process:
            ffmpeg.end(self._process)
        with contextlib.suppress(OSError):
            self._partial.unlink()


class Y4mWriter(ImageWriter):
    """YUV4MPEG2, which ffmpeg reads with no options. Each picture leaves at once."""

    def __init__(self, source: Source) -> None:
        self._source, self._started = source, False

    def write(self, picture: Array, frame: Frame) -> None:
        out = sys.stdout.buffer
        if not self._started:
            self._started = True
            rate = "{}:{}".format(*_to_fraction(self._source.fps).as_integer_ratio())
            aspect = "{}:{}".format(*_to_fraction(self._source.sample_aspect_ratio).as_integer_ratio())
            size = f"W{picture.shape[1]} H{picture.shape[0]}"
            out.write(f"YUV4MPEG2 {size} F{rate} Ip A{aspect} Cmono XCOLORRANGE=FULL\n".encode())
        out.write(b"FRAME\n")
        out.write(np.ascontiguousarray(picture).data)
        out.flush()
