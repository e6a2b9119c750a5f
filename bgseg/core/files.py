"""Writing files so that a final name never holds a broken one."""

import contextlib
import glob
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path

from bgseg.core.paths import shortened

LONGEST_NAME = 128  # bytes; a name can be as long as the file system allows, so ours cannot simply add to it


def partial_path(path: Path) -> Path:
    """A hidden name beside `path`, for the file while it is written."""
    return path.with_name(f"{_partial_prefix(path)}{secrets.token_hex(4)}.part")


def remove_partials(path: Path) -> None:
    """Remove what a killed run left of `path`."""
    for stale in path.parent.glob(f"{glob.escape(_partial_prefix(path))}????????.part"):
        stale.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    return f".{shortened(path.name, LONGEST_NAME)}."


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make system errors name the file that the user asked for."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` if all goes well."""
    partial = partial_path(path)
    try:
        with naming(path):
            yield partial
            os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_with_folders(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)


def try_to_lock(descriptor: int) -> bool:
    """False if another process holds the file. The lock goes when it is closed, or with the process."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:
        return False
    return True
