"""Finding the footage in a tree of folders, and naming what is left out."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bgseg.core import paths
from bgseg.evaluation import layouts
from bgseg.media import listing
from bgseg.media.numbering import looks_like_ours
from bgseg.media.tiff import read_layout

LEAST_FRAMES, LEAST_FRAMES_AMONG_VIDEOS = 2, 10
MOST_NAMED = 3  # more images or results than this, in one folder, are left out as a group
_CLIP = re.compile(r"event\d{4,}\.(mp4|jpg)")
# Nobody takes these for footage, so they need no mention.
_NOTES = frozenset(
    ".txt .csv .tsv .json .yaml .yml .toml .xml .ini .md .html .pdf .log .srt .py .sh .m .db .npz".split()
)
OURS = "a result of bgseg"
NAMED_SO = "named like a mask or ground truth; give it as an input to have it read"
STILLS = "no series of numbered frames"
UNKNOWN = "not named like a video or an image; give it as an input to have it read"


class LeftOut(NamedTuple):
    path: Path
    reason: str


class Found(NamedTuple):
    inputs: list[Path]  # videos, folders of images, and the folders of sequences
    left_out: list[LeftOut]


def discover(root: Path, results: Path | None = None) -> Found:
    """Anything but a folder stands for itself. What bgseg has written into `results` is not mentioned."""
    if not root.is_dir():
        return Found([root], [])
    found = _search(root, frozenset([paths.real(root)]), False)
    inside = paths.real(results) if results else None
    wanted = (
        item
        for item in found.left_out
        if not (inside and item.reason == OURS and paths.real(item.path).is_relative_to(inside))
    )
    return Found(found.inputs, list(_grouped(wanted)))


def _search(folder: Path, above: frozenset[Path], is_truth: bool) -> Found:
    if not os.access(folder, os.R_OK | os.X_OK):
        return Found([folder], [])  # its job will say what is wrong
    frames, truth = listing.frames_inside(folder), layouts.truth_of(folder)
    files = [file for file in listing.files_in(folder) if file.suffix.lower() not in _NOTES]
    reasons = {file: _reason(file, len(above) > 1, is_truth) for file in files}
    is_series = not frames and _holds_frames(reasons)
    is_labelled = bool(truth and (frames or is_series) and not is_truth)
    used = {frames, truth} if is_labelled else set()
    found = Found([folder] if is_series or is_labelled else [], [])
    for file, reason in reasons.items():
        is_image = reason and file.suffix.lower() in listing.IMAGE_SUFFIXES
        # A series names its own odd images when it is read.
        if file not in used and not (is_image and (is_series or (is_labelled and file.stem == "ROI"))):
            if reason:
                found.left_out.append(LeftOut(file, reason))
            else:
                found.inputs.append(file)
    for child, place in layouts.subfolders(folder, above):
        if child not in used:
            below = _search(child, above | {place}, is_truth or listing.is_all_truth(child))
            found.inputs.extend(below.inputs)
            found.left_out.extend(below.left_out)
    # Beside other footage, a video called `input` or a folder called `img` is just one more.
    return found._replace(inputs=[folder]) if found.inputs == [frames] else found


def _reason(file: Path, is_below_root: bool, is_truth: bool) -> str | None:
    """Why a file is no input by itself."""
    suffix = file.suffix.lower()
    if is_below_root and file.parent.name.endswith("_clips") and _CLIP.fullmatch(file.name):
        return OURS
    if suffix in listing.IMAGE_SUFFIXES:
        if re.fullmatch(r"(bin|overlay|foreground|confidence)\d{6,}", file.stem) or _shows_paths(file):
            return OURS
        if is_truth or not listing.is_footage(file):
            return NAMED_SO
        layout = read_layout(file)
        return None if len(layout.plane_indices) > 1 or layout.is_truncated else STILLS
    if suffix not in listing.VIDEO_SUFFIXES:
        return UNKNOWN
    if looks_like_ours(file):
        return OURS
    return NAMED_SO if is_truth or listing.is_truth(file) or file.stem.lower().endswith("_mask") else None


def _shows_paths(file: Path) -> bool:
    """A batch's pictures of numbered recordings would pass for a series of frames."""
    name = file.name.removesuffix("_paths.png")
    return name != file.name and file.with_name(f"{name}_tracks.txt").is_file()


def _holds_frames(reasons: dict[Path, str | None]) -> bool:
    titles = {file.stem for file, reason in reasons.items() if not reason}  # a thumbnail has its video's name
    stills = [file for file, reason in reasons.items() if reason == STILLS and file.stem not in titles]
    numbered = sum(bool(listing.digits(file)) for file in stills)
    return numbered >= (LEAST_FRAMES_AMONG_VIDEOS if titles else LEAST_FRAMES)


def _grouped(items: Iterator[LeftOut]) -> Iterator[LeftOut]:
    groups = defaultdict(list)
    for path, reason in items:
        is_minor = reason == OURS or path.suffix.lower() not in listing.VIDEO_SUFFIXES
        groups[path.parent if is_minor else path, reason].append(path)
    for (place, reason), files in groups.items():
        if len(files) > MOST_NAMED:
            yield LeftOut(place, f"{len(files)} files ({listing.listed(files, MOST_NAMED)}): {reason}")
        else:
            yield from (LeftOut(file, reason) for file in files)
