"""Inter-process locks on output paths.

An output may not exist yet, or be replaced by a rename, so the OS lock is taken on a hidden lock file in
its directory. Only the OS lock counts: a killed process's lock file is deleted by the next run there.
"""

import contextlib
import os
import sys
import time
from pathlib import Path
from typing import Self

from bgseg.core import paths
from bgseg.core.errors import BgsegError, ParameterError
from bgseg.core.files import LONGEST_NAME, naming, try_to_lock

RETRY_COUNT = 10
RETRY_INTERVAL_SECONDS = 0.03


class OutputLockedError(BgsegError):
    def __init__(self, output_path: Path) -> None:
        super().__init__(
            f"{output_path}: another bgseg run is writing this output; "
            "wait for it to exit, or choose another name"
        )


class OutputLocks:
    """The locks of one command. Exit deletes the lock files, and the directories made for them if empty."""

    def __init__(self) -> None:
        self._exit_stack = contextlib.ExitStack()
        self._locked_files: set[paths.Identity | None] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def lock_file(self, output_path: Path) -> None:
        """Lock the file `output_path` under all its names, or raise OutputLockedError."""
        with naming(output_path):
            entry_path = paths.real(output_path.parent) / output_path.name
            self._acquire_lock(_get_lock_path(entry_path), output_path)
            # CSV and text files are written in place, so they are shared through symbolic and hard links.
            target_path = paths.real(output_path)
            if target_path != entry_path and os.access(target_path.parent, os.W_OK):
                self._acquire_lock(_get_lock_path(target_path), output_path)
            # A Windows lock is mandatory, and would block this process's own writes.
            if sys.platform != "win32" and target_path.is_file() and target_path.stat().st_nlink > 1:
                descriptor = _open_existing(target_path)
                self._lock_descriptor(descriptor, target_path, output_path)
                self._exit_stack.callback(os.close, descriptor)

    def lock_directory(self, output_directory: Path, prefix: str) -> None:
        """Lock the numbered files with `prefix` in `output_directory`, or raise OutputLockedError."""
        with naming(output_directory):
            lock_path = paths.real(output_directory) / f".{prefix}.bgseg-prefix-lock"
            self._acquire_lock(lock_path, output_directory)

    def _acquire_lock(self, lock_path: Path, output_path: Path) -> None:
        """Retry briefly: another run may be deleting the lock file or its directory."""
        for _ in range(RETRY_COUNT):
            with contextlib.suppress(FileNotFoundError, OutputLockedError):
                return self._acquire_lock_once(lock_path, output_path)
            time.sleep(RETRY_INTERVAL_SECONDS)
        self._acquire_lock_once(lock_path, output_path)

    def _acquire_lock_once(self, lock_path: Path, output_path: Path) -> None:
        self._create_directories(lock_path.parent, output_path)
        descriptor = _open_lock_file(lock_path)
        self._lock_descriptor(descriptor, lock_path, output_path)
        self._exit_stack.callback(_release_lock, lock_path, descriptor)
        _remove_stale_lock_files(lock_path.parent)

    def _lock_descriptor(self, descriptor: int, path: Path, output_path: Path) -> None:
        """Lock `descriptor`, which must still be the file at `path`. It is closed on failure."""
        identity = paths.identity(descriptor)
        try:
            if identity in self._locked_files:
                raise ParameterError(f"{output_path}: is given for two outputs; give each its own name")
            if not try_to_lock(descriptor) or paths.identity(path) != identity:
                raise OutputLockedError(output_path)
        except BaseException:
            os.close(descriptor)
            raise
        self._locked_files.add(identity)

    def _create_directories(self, directory: Path, output_path: Path) -> None:
        for path in reversed([path for path in (directory, *directory.parents) if not path.exists()]):
            if _get_lock_path(path).exists():  # another run may be about to write a file of this name
                with OutputLocks() as probe:
                    probe._acquire_lock_once(_get_lock_path(path), output_path)
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                self._exit_stack.callback(_remove_empty_directory, path)


def _get_lock_path(file_path: Path) -> Path:
    return file_path.with_name(f".{paths.shortened(file_path.name, LONGEST_NAME)}.bgseg-lock")


def _open_lock_file(lock_path: Path) -> int:
    try:
        return os.open(lock_path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        return _open_existing(lock_path)


def _open_existing(path: Path) -> int:
    """NFS locks only a writable descriptor, but the file of another user may be read-only."""
    return os.open(path, os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY)


def _release_lock(lock_path: Path, descriptor: int) -> None:
    """Delete `lock_path` before unlocking it, so that no other process holds a deleted lock file."""
    is_current = paths.identity(lock_path) == paths.identity(descriptor)
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":  # cannot delete a file that any process has open
            os.close(descriptor)
        else:
            stack.callback(os.close, descriptor)
        if is_current:
            with contextlib.suppress(OSError):
                lock_path.unlink()


def _remove_stale_lock_files(directory: Path) -> None:
    """Delete the lock files in `directory` that no process has locked."""
    for lock_path in directory.glob(".*.bgseg-*lock"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            descriptor = _open_existing(lock_path)
            stack.callback(os.close, descriptor)
            if try_to_lock(descriptor):
                stack.pop_all()
                _release_lock(lock_path, descriptor)


def _remove_empty_directory(directory: Path) -> None:
    with contextlib.suppress(OSError):
        directory.rmdir()
