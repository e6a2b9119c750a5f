"""Checking a command's outputs before any work is done."""

import functools
import os
import stat
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from bgseg.core import paths
from bgseg.core.errors import BgsegError, ParameterError
from bgseg.media.listing import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from bgseg.media.source import Source
from bgseg.media.writers import MUXERS, ImageDirectoryWriter, ImageWriter, VideoWriter, Y4mWriter
from bgseg.sinks.locks import OutputLocks

STANDARD_OUTPUT = 1


class OutputPathValidator:
    """The files that one command reads, and those that it will write.

    Outputs must be written to the paths that come back, since only those have been checked.
    With `locks`, each output is also locked against other processes, before its existence is checked.
    """

    def __init__(
        self, inputs: Iterable[Path | int | None], overwrite: bool, locks: OutputLocks | None = None
    ) -> None:
        self._inputs = [file for file in inputs if file is not None]
        self._overwrite = overwrite
        self._locks = locks
        self._files: set[Path] = set()
        self._folders: set[tuple[Path, str]] = set()
        self.paths: list[Path] = []

    def file(self, path: Path, suffixes: Sequence[str] = (), successor_of: Path | None = None) -> Path:
        """A file may replace the one input that it is the `successor_of`, as a saved model does."""
        path = paths.direct(path)
        if suffixes and path.suffix.lower() not in suffixes:
            raise ParameterError(f"{path}: the name must end in {' or '.join(suffixes)}")
        if not (successor_of and paths.identity(path) == paths.identity(successor_of)):
            self._refuse_input(path, path)
        place = paths.real(path)
        self._refuse_taken(path, place, "")
        if place.is_dir():
            raise BgsegError(f"{path}: is a folder; give the name of a file")
        if (path.exists() or place.exists()) and not place.is_file():
            raise BgsegError(f"{path}: is not an ordinary file; choose another name")
        _check_writable(path.parent)
        if self._locks:
            self._locks.lock_file(path)
        if place.exists():
            self._refuse_existing(path, "already exists")
        self._files.add(place)
        self.paths.append(path)
        return path

    def folder(self, path: Path, prefix: str, earlier: Sequence[Path]) -> Path:
        """A folder for files whose names start with `prefix`, of which it holds the `earlier` ones."""
        path = paths.direct(path)
        self._refuse_input(path, path)
        self._refuse_taken(path, paths.real(path), prefix)
        _check_writable(path)
        for file in earlier:
            self._refuse_input(file, file)
        if self._locks:
            self._locks.lock_directory(path, prefix)
        if earlier:
            self._refuse_existing(path, "already holds results")
        self._folders.add((paths.real(path), prefix))
        self.paths.append(path)
        return path

    def pictures(self, path: Path, prefix: str, source: Source) -> ImageWriter:
        """A video or a folder, whichever the name says."""
        if str(path) == "-":
            return self._standard_output(prefix, source)
        path = paths.direct(path)
        suffix = "" if path.is_dir() else path.suffix.lower()
        if suffix in MUXERS:
            return VideoWriter(self.file(path), source, is_soft=prefix == "confidence")
        if suffix in VIDEO_SUFFIXES | IMAGE_SUFFIXES:
            raise ParameterError(
                f"{path}: cannot write {suffix}; give a folder, or a {', '.join(MUXERS)} file"
            )
        sink = ImageDirectoryWriter(path, prefix)
        self.folder(path, prefix, [file for file in sink.own_files() if file.suffix == ".png"])
        return sink

    def _standard_output(self, prefix: str, source: Source) -> ImageWriter:
        if prefix != "bin" or sys.stdout.isatty():
            raise ParameterError(
                "only masks can go to `-`, and only into a pipe or a file: -o - | ffmpeg -i - ..."
            )
        if stat.S_ISREG(os.fstat(STANDARD_OUTPUT).st_mode):  # a socket may well serve both directions
            self._refuse_input(STANDARD_OUTPUT, Path("-"))
        if Path("-") in self.paths:
            raise ParameterError("-: is given for two outputs; give each its own name")
        self.paths.append(Path("-"))
        return Y4mWriter(source)

    @functools.cached_property
    def _read(self) -> set[paths.Identity | None]:
        return set(map(paths.identity, self._inputs))

    def _refuse_input(self, file: Path | int, output: Path) -> None:
        if (found := paths.identity(file)) and found in self._read:
            raise ParameterError(f"{output}: is an input, which is never written to; choose another name")

    def _refuse_taken(self, path: Path, place: Path, prefix: str) -> None:
        """Outputs collide if they have one name, or if one needs a folder where the other is a file."""
        files, folders = set(self._files), set(self._folders)
        taken = place in files or (place, prefix) in folders
        if prefix:
            folders.add((place, prefix))
        else:
            files.add(place)
        needed = {above for file in files for above in file.parents}
        needed.update(above for folder, _ in folders for above in (folder, *folder.parents))
        inside = (
            _is_numbered(f.name, start) for f in files for folder, start in folders if f.parent == folder
        )
        if taken or files & needed or any(inside):
            raise ParameterError(f"{path}: is given for two outputs; give each its own name")

    def _refuse_existing(self, path: Path, state: str) -> None:
        if not self._overwrite:
            raise BgsegError(f"{path}: {state}; add --overwrite, or choose another name")


def _is_numbered(name: str, prefix: str) -> bool:
    stem, suffix = os.path.splitext(name)
    is_picture = suffix in (".png", ".jpg", ".mp4")
    return is_picture and stem.startswith(prefix) and stem.removeprefix(prefix).isdigit()


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise BgsegError(f"{nearest}: is a file, where a folder is needed; choose another name")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise BgsegError(f"{nearest}: no permission to write here; choose another folder")
