"""Where data sets keep their ground truth, and where results are kept."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bgseg.core import paths
from bgseg.core.errors import BgsegError
from bgseg.core.frame_range import FrameRange, Timecode
from bgseg.media import listing

SPAN_FILE, REGION_FILE = "temporalROI.txt", "ROI.bmp"


def truth_of(folder: Path) -> Path | None:
    """A sequence's ground truth: a folder or video inside it, or itself if truth lies among the frames."""
    if not folder.is_dir():
        return None
    for name in sorted(os.listdir(folder)):
        if listing.is_all_truth(Path(name)):
            path = folder / name
            if listing.files_in(path, listing.IMAGE_SUFFIXES) if path.is_dir() else _is_video(path):
                return path
    return folder if any(map(listing.is_truth, listing.files_in(folder, listing.IMAGE_SUFFIXES))) else None


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in listing.VIDEO_SUFFIXES


def companion(truth: Path, name: str) -> Path | None:
    """A file of CDnet's layout that belongs to some ground truth. Copies differ in the case of its name."""
    place = paths.absolute(truth)
    folders = [truth] if truth.is_dir() else []
    folders += [place.parent] if listing.is_all_truth(place) else []
    files = (folder / spelling for folder in folders for spelling in (name, name.lower(), name.upper()))
    return next(filter(Path.is_file, files), None)


def companions(truth: Path) -> list[Path]:
    return [file for name in (SPAN_FILE, REGION_FILE) if (file := companion(truth, name))]


def scored_span(truth: Path) -> FrameRange:
    if (file := companion(truth, SPAN_FILE)) is None:
        return FrameRange()
    numbers = re.fullmatch(r"\s*(\d+)[\s,;]+(\d+)\s*", file.read_text("utf-8-sig", "replace"))
    if not numbers:
        raise BgsegError(f"{file}: must hold the first and the last scored frame, as UTF-8 text: 470 1700")
    return FrameRange(Timecode(int(numbers[1])), Timecode(int(numbers[2])))


def subfolders(folder: Path, above: frozenset[Path]) -> Iterator[tuple[Path, Path]]:
    """The visible ones in natural order, each with its real path. Links count, unless they lead `above`."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
    for child in (folder / name for name in sorted(names, key=listing.natural_key)):
        if (place := paths.real(child)) not in above:
            yield child, place


def sequences_under(root: Path) -> dict[str, Path]:
    """The labelled sequences of a data set, by their paths from its root."""

    def search(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        if truth_of(folder):
            yield folder
        else:
            for child, place in subfolders(folder, above):
                yield from search(child, above | {place})

    return {path.relative_to(root).as_posix(): path for path in search(root, frozenset([paths.real(root)]))}


def results_of(root: Path, name: str) -> Path:
    """A sequence's masks in a results tree."""
    videos = (
        root / f"{name}{ending}{suffix}" for suffix in (".mkv", ".avi", ".mp4") for ending in ("_mask", "")
    )
    if (root / name).is_dir() and listing.files_in(root / name, listing.IMAGE_SUFFIXES):
        return root / name
    if found := next(filter(Path.is_file, videos), None):
        return found
    raise BgsegError(f"{root / name}: no masks for this sequence")


def truth_beside(frames: Path) -> Path | None:
    """The ground truth of a sequence, from the path of its frames."""
    sequence = paths.absolute(frames).parent
    found = listing.frames_inside(sequence)
    return truth_of(sequence if found and found.name == frames.name else frames)


def frames_beside(truth: Path) -> list[Path]:
    """The images of the sequence to which some ground truth belongs."""
    place = paths.absolute(truth)
    sequence = place.parent if listing.is_all_truth(place) else truth
    folder = listing.frames_inside(sequence) or sequence
    images = listing.files_in(folder, listing.IMAGE_SUFFIXES) if folder.is_dir() else []
    is_own = folder == truth and not any(map(listing.is_truth, images))  # the labels, under any names
    with contextlib.suppress(BgsegError):  # scoring does not need them
        return [] if is_own else listing.dominant_series(list(filter(listing.is_footage, images)))
    return []
