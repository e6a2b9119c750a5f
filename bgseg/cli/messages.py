"""What commands say: results on standard output, and messages on standard error."""

import codecs
import contextlib
import errno
import io
import logging
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bgseg.core import errors
from bgseg.core.stream_url import StreamUrl
from bgseg.core.tables import printable

if TYPE_CHECKING:
    from bgseg.media.source import Source
    from bgseg.pipeline.loop import RunStats

log = logging.getLogger("bgseg")


class _Handler(logging.Handler):
    def __init__(self, addresses: Sequence[StreamUrl]) -> None:
        super().__init__()
        self._addresses = addresses

    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        text = record.getMessage()
        if record.levelno >= logging.ERROR:  # an error may quote an argument that stood in the wrong place
            for address in self._addresses:
                text = address.hide(text)
        clear_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        with contextlib.suppress(OSError):  # a closed terminal must not cost the outputs
            print(f"{clear_bar}bgseg: {label}{printable(text)}", file=sys.stderr, flush=True)


def say(text: str) -> bool:
    """Print a result. False if its reader has had enough, as `head` does, which changes nothing else."""
    try:
        click.echo(text)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO):  # the second is a terminal that has hung up
            raise
        return False
    return True


def configure_stdout() -> None:
    """Print a character that the encoding lacks as a backslash escape, as stderr does.

    UTF-8 lacks only the surrogates for a file name's undecodable bytes, which are printed as those bytes.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        is_utf8 = codecs.lookup(sys.stdout.encoding).name == "utf-8"
        sys.stdout.reconfigure(errors="surrogateescape" if is_utf8 else "backslashreplace")


def flush_quietly() -> None:
    """Python would complain, as it exits, of what a reader has not taken."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show_messages(arguments: Sequence[str]) -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report its failures ourselves
    words = (re.sub(r"^--?[\w-]+=", "", argument) for argument in arguments)
    log.handlers = [_Handler([StreamUrl(word) for word in words if StreamUrl.is_one(word)])]
    log.setLevel(logging.INFO)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def conclude(source: Source, outcome: RunStats, outputs: Sequence[Path], found: str = "") -> int:
    """Say how the run went, and return its exit status."""
    stopped = "stopped after " if outcome.interrupted else ""
    speed = f"{outcome.frames / outcome.seconds:.0f} frames/s"
    where = f" -> {', '.join(map(str, outputs))}" if outputs and outcome.frames else ""
    result = (found and f", {found}") + where
    log.info("%s%d frames in %.1f s (%s)%s", stopped, outcome.frames, outcome.seconds, speed, result)
    return errors.INTERRUPTED if outcome.interrupted else errors.INCOMPLETE if source.damage else 0
