"""Running the ffmpeg command, which encodes masks and overlays."""

import contextlib
import errno
import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import imageio_ffmpeg

from bgseg.core import paths
from bgseg.core.errors import BgsegError
from bgseg.media.decoder import ALLOWED_FORMATS

PIPE_BYTES = 1 << 20
MIN_MAJOR_VERSION = 9  # earlier releases do not verify TLS certificates by default
LIBAVFORMAT_VERSION_OFFSET = 54  # ffmpeg 9 has libavformat 63
_REMEDY = (
    "run `pip install --upgrade --force-reinstall imageio-ffmpeg`, "
    f"or set IMAGEIO_FFMPEG_EXE to ffmpeg {MIN_MAJOR_VERSION} or later"
)
# Without these, glibc returns each frame's memory, and the kernel must zero it again for the next.
_MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 26)}


def url(path: Path) -> str:
    """A name that ffmpeg cannot take for an option or a protocol."""
    return f"file:{paths.absolute(path)}"


def local_input(path: Path) -> list[str]:
    return ["-protocol_whitelist", "file", "-format_whitelist", ALLOWED_FORMATS, "-i", url(path)]


def watchable(*filters: str) -> list[str]:
    """H.264 that browsers play: 4:2:0, which needs even sizes. One timescale lets such files be joined."""
    last = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709:out_range=tv,format=yuv420p"
    encoder = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "20", "-video_track_timescale", "90000"]
    return ["-vf", ",".join([*filters, last]), *encoder, "-movflags", "+faststart"]


def _find_executable() -> str:
    try:
        name = imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError:
        name = "ffmpeg"
    if not (path := shutil.which(name)):
        raise BgsegError(f"ffmpeg is missing: {name} is no program; {_REMEDY}")
    executable = os.path.abspath(path)
    version = _get_version(executable)
    if int(version.partition(".")[0]) < MIN_MAJOR_VERSION:
        raise BgsegError(f"ffmpeg is too old: {executable} is {version}; {_REMEDY}")
    return executable


@functools.cache
def _get_version(executable: str) -> str:
    """Return a version such as "9.0". A bundled binary has it in its file name, which saves a process."""
    is_bundled = Path(executable).is_relative_to(Path(imageio_ffmpeg.__file__).parent)
    if is_bundled and (match := re.search(r"-v(\d+\.\d+)", Path(executable).name)):
        return match[1]
    command = [executable, "-version"]
    try:
        output = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30).stdout
    except subprocess.TimeoutExpired:
        output = b""
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        raise BgsegError(f"ffmpeg does not run: {executable} is for another system; {_REMEDY}") from None
    if release := re.match(rb"ffmpeg version n?(\d{1,2}\.\d+)", output):
        return release[1].decode()
    if library := re.search(rb"libavformat +(\d+)", output):  # a development build has no release number
        return str(int(library[1]) - LIBAVFORMAT_VERSION_OFFSET)
    raise BgsegError(f"ffmpeg does not run: `{executable} -version` prints no version; {_REMEDY}")


def apart() -> dict[str, Any]:
    """For `Popen`: Ctrl-C is to reach only us, so that we can end the process in good order."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"process_group": 0}  # a new session would also escape our priority


def start(arguments: list[str], stdout: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """Start ffmpeg with pipes for its input and its error messages."""
    process = subprocess.Popen(
        [_find_executable(), "-nostdin", "-loglevel", "error", *arguments],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env={**_MALLOC_SETTINGS, **os.environ, "AV_LOG_FORCE_NOCOLOR": "1"},
        **apart(),
    )
    if sys.platform == "linux" and process.stdin:  # a 1080p frame fills a default pipe a hundred times
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    return process


def end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def cause_of_failure(log: bytes, status: int) -> str:
    if status < 0:
        return f"ffmpeg was killed by signal {-status}"
    first_line = log.decode(errors="replace").partition("\n")[0].strip()
    return re.sub(r"^(\[.*? @ .*?\] )+", "", first_line) or f"ffmpeg failed with status {status}"


def run(arguments: list[str], about: Path, feed: Iterable[bytes] = ()) -> bytes:
    """Run ffmpeg to its end, and return its output. An error names the file that it is `about`."""
    process = start(arguments, subprocess.PIPE)
    try:
        output, log = process.communicate(b"".join(feed))
    finally:
        end(process)
    if process.returncode:
        raise BgsegError(f"{about}: {cause_of_failure(log, process.returncode)}")
    return output
