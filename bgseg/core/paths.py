"""What a path means to the system, however it is spelt."""

import hashlib
import os
from pathlib import Path

from bgseg.core.errors import ParameterError
from bgseg.core.stream_url import SCHEME, StreamUrl

Identity = tuple[int, int]  # a device, and a file on it


def local(name: str | os.PathLike[str]) -> Path:
    """A path from the user. An address in its place is refused here, before any message can quote it."""
    if SCHEME.match(os.fspath(name)) and not os.path.exists(name):
        raise ParameterError(f"{StreamUrl(os.fspath(name))}: is an address, where a file or folder is needed")
    return Path(name)


def absolute(path: Path) -> Path:
    """Like `os.path.abspath`, but `link/..` is the folder above the link's target, as it is to the system."""
    parts = path.absolute().parts
    climbed = max((index + 1 for index, part in enumerate(parts) if part == ".."), default=1)
    return Path(os.path.realpath(Path(*parts[:climbed])), *parts[climbed:])


def direct(path: Path) -> Path:
    """The same place, by a way that climbs out of no folder: one that is made later would change its end."""
    if ".." not in path.parts:
        return path
    return absolute(path) if path.is_absolute() else Path(os.path.relpath(absolute(path)))


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def identity(file: Path | int) -> Identity | None:
    """What all the names of a file, and its descriptors, have in common. None if there is no such file."""
    try:
        facts = os.stat(real(file) if isinstance(file, Path) else file)
    except OSError:
        return None
    return facts.st_dev, facts.st_ino


def shortened(name: str, most_bytes: int) -> str:
    """A name that leaves room for more, and still differs from every other."""
    encoded = os.fsencode(name)
    if len(encoded) <= most_bytes:
        return name
    return f"{encoded[: most_bytes - 13].decode(errors='ignore')}~{hashlib.sha256(encoded).hexdigest()[:12]}"
