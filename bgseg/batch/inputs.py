"""A batch's inputs: their names in the output directory, and the digests that identify them."""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bgseg.batch.content import Content
from bgseg.core import paths
from bgseg.core.errors import BgsegError, ParameterError
from bgseg.core.stream_url import StreamUrl
from bgseg.evaluation import layouts
from bgseg.evaluation.discovery import discover
from bgseg.media import listing

SAMPLE_BYTES = 1 << 14


class Input:
    def __init__(self, path: Path, name: str) -> None:
        self.path = path  # as the user would name it: a video, a folder of images or a sequence's folder
        self.name = name  # its place in the tree of results
        self.place = located(path)

    @functools.cached_property
    def frame_files(self) -> list[Path]:
        with contextlib.suppress(OSError):  # its job reports the error
            return _list_files(listing.frames_inside(self.path) or self.path)
        return []

    @functools.cached_property
    def label_files(self) -> list[Path]:
        """The files of its ground truth."""
        with contextlib.suppress(OSError):
            if truth := layouts.truth_of(self.path):
                return [file for path in (truth, *layouts.companions(truth)) for file in _list_files(path)]
        return []

    @property
    def files(self) -> list[Path]:
        return self.frame_files + self.label_files

    @functools.cached_property
    def content(self) -> Content:
        """The bytes of its frames. A directory's content is that of its images, not of its notes."""
        is_footage = (listing.frames_inside(self.path) or self.path).is_file()
        files = [f for f in self.frame_files if is_footage or f.suffix.lower() in listing.IMAGE_SUFFIXES]
        return Content(sorted(files, key=lambda file: listing.natural_key(file.name)))

    @property
    def is_readable(self) -> bool:
        """Whether it exists, may be read, and is not empty."""
        with contextlib.suppress(OSError):
            return os.access(self.path, os.R_OK) and self.content.size > 0
        return False

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of its files' names, sizes and timestamps. While it is unchanged, no file is hashed."""
        stats = ((file.name, file.stat()) for file in self.files)
        entries = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
        return hashlib.sha256(json.dumps(entries).encode()).hexdigest()

    def compute_labels_digest(self) -> str:
        """Return a digest of its ground truth, and of the image names from which frames are numbered."""
        names = [file.name for file in self.files] if self.path.is_dir() else []
        label_digests = Content(self.label_files).compute_digests()
        return hashlib.sha256(json.dumps([names, label_digests]).encode()).hexdigest()[:32]

    @functools.cached_property
    def sample(self) -> str:
        """A digest of a little of the content. Two cards can agree in names, sizes and even times."""
        digest = hashlib.sha256()
        with contextlib.suppress(OSError, IndexError), self.files[0].open("rb") as file:
            last = max(file.seek(0, os.SEEK_END) - SAMPLE_BYTES, 0)
            for start in (0, last // 2, last):
                file.seek(start)
                digest.update(file.read(SAMPLE_BYTES))
        return digest.hexdigest()[:32]


def _list_files(path: Path) -> list[Path]:
    """Return the visible files in a directory, or the file `path` itself."""
    candidates = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return list(filter(Path.is_file, candidates))


def located(path: Path) -> Path:
    """One spelling for an input. Two links to one video stay two inputs, each with its own name."""
    return paths.real(path) if path.is_dir() else paths.real(path.parent) / path.name


class SkippedInput(NamedTuple):
    """Something that gets no job."""

    input: str
    status: str
    message: str


def find_inputs(names: Sequence[str], results: Path) -> tuple[list[Input], list[SkippedInput]]:
    streams = [str(StreamUrl(name)) for name in names if StreamUrl.is_one(name)]
    rows = [SkippedInput(stream, "failed", "batch reads no streams; use run or events") for stream in streams]
    found: dict[Path, Path] = {}
    bases = []
    for root in (Path(name) for name in names if not StreamUrl.is_one(name)):
        if paths.real(root) == paths.real(results):
            raise ParameterError(f"{results}: is an input; give the results a folder of their own")
        inputs, left_out = discover(root, results)
        found |= {paths.absolute(path): path for path in inputs}
        rows += [SkippedInput(str(path), "skipped", reason) for path, reason in left_out]
        rows += (
            [] if inputs or left_out else [SkippedInput(str(root), "skipped", "holds no videos or images")]
        )
        bases.append(paths.absolute(root).parent if root in inputs else paths.absolute(root))
    if not any(map(os.path.exists, found)):
        given = ", ".join(map(StreamUrl.shown, names))
        hint = f" ({rows[0].input}: {rows[0].message})" if rows and rows[0].input != given else ""
        raise BgsegError(f"{given}: no videos or folders of images found{hint}")
    base, distinct = os.path.commonpath(bases), dict[Path, Input]()
    for absolute, path in found.items():
        item = Input(path, absolute.relative_to(base).as_posix())
        if (first := distinct.setdefault(item.place, item)) is not item:
            rows.append(SkippedInput(str(path), "skipped", f"is {first.path} under another name"))
    taken = {str(item.path) for item in distinct.values() if not item.path.is_dir()}
    return list(distinct.values()), [row for row in dict.fromkeys(rows) if row.input not in taken]
