"""Saved models: a NumPy .npz archive of the state arrays, with a JSON header. No pickle."""

import contextlib
import json
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from bgseg import __version__
from bgseg.core import files
from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.core.limits import MAX_SIDE
from bgseg.core.params import Number

FORMAT = 2
SIDE = Number(1, MAX_SIDE, whole=True)
HEADER = "bgseg.json"
MAX_HEADER_BYTES = 1_000_000


def write(path: Path, header: dict[str, Any], state: dict[str, Array]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    files.remove_partials(path)
    with files.replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        zeros = [
            name for name, array in state.items() if not array.view(np.uint8).any()
        ]  # such as unused views
        facts = {"format": FORMAT, "version": __version__, **header, "zeros": zeros}
        archive.writestr(HEADER, json.dumps(facts, indent=1))
        for name, array in ((name, array) for name, array in state.items() if name not in zeros):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except BgsegError:
            raise
        except Exception as error:  # damaged bytes can raise nearly anything in zipfile and in numpy's parser
            raise BgsegError(f"{path}: is damaged, or is no bgseg model ({error}); save it again") from None


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    with archive.open(HEADER) as member:
        return dict(json.loads(member.read(MAX_HEADER_BYTES)))


def read_header(path: Path) -> dict[str, Any]:
    with _opened(path) as archive:
        header = _header(archive)
        if header["format"] not in range(1, FORMAT + 1):
            raise BgsegError(f"{path}: has format {header['format']}, from a newer bgseg; upgrade to load it")
        rows, columns = (SIDE.parse(side) for side in header["shape"])
        return {
            "format": header["format"],
            "settings": dict(header["settings"]),
            "shape": (rows, columns),
            "grey": bool(header["grey"]),
            "time": None if header["time"] is None else float(header["time"]),
            "interval": float(header["interval"]),
        }


def read_state(path: Path, state: dict[str, Array]) -> None:
    """Fill the arrays of a new model. The file cannot choose their sizes, on which the kernels rely."""
    with _opened(path) as archive:
        zeros = _header(archive).get("zeros", ())
        for name, array in state.items():
            if name not in zeros:
                with archive.open(f"{name}.npy") as member:
                    _fill(array, member, name)
            elif array.view(np.uint8).any():
                array[...] = 0


def _fill(array: Array, member: IO[bytes], name: str) -> None:
    np.lib.format.read_magic(member)
    with warnings.catch_warnings(action="ignore"):  # numpy warns of what it takes for an old header
        declared = np.lib.format.read_array_header_1_0(member)
    if declared != (array.shape, False, array.dtype):
        raise ValueError(f"{name} has the wrong shape or type")
    target = array.reshape(-1).view(np.uint8)
    for start in range(0, len(target), 1 << 22):
        part = target[start : start + (1 << 22)]
        part[:] = np.frombuffer(member.read(len(part)), np.uint8)
    if member.read(1):  # reaching the end checks the checksum
        raise ValueError(f"{name} is too long")
