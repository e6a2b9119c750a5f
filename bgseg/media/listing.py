"""Which files are frames, in what order, and with what numbers."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from bgseg.core import paths
from bgseg.core.errors import BgsegError

IMAGE_SUFFIXES = frozenset(".png .jpg .jpeg .bmp .tif .tiff .webp .pgm .ppm .pnm .pbm .jp2".split())
VIDEO_SUFFIXES = frozenset(
    ".avi .mp4 .m4v .mov .mkv .webm .mpg .mpeg .ts .mts .m2ts .wmv .asf .flv .3gp .ogv .mxf .dav .vob "
    ".h264 .264 .h265 .265 .hevc .mjpeg .mjpg .y4m .gif .nut .dv .m2v .m2t .f4v .3g2 .qt .divx .rm "
    ".rmvb .wtv .ivf .cine .ser".split()
)
FRAME_FOLDERS = ("input", "img", "img1")
_TRUTH = re.compile(
    r"(?P<word>gt|ground[ _-]?truths?|hand_segmented)(?![a-z])|.*[ _-]gt[\d_]*$", re.IGNORECASE
)
_MASK = re.compile(r"(roi|bin|mask|overlay|foreground|confidence)(?![a-z])|.*_mask$", re.IGNORECASE)


def is_truth(path: Path) -> bool:
    return bool(_TRUTH.match(path.stem))


def is_all_truth(path: Path) -> bool:
    """Whether the name is just the word, as for a folder or a video with all of a sequence's labels."""
    match = _TRUTH.match(path.stem)
    return bool(match and match["word"] == path.stem)


def is_footage(path: Path) -> bool:
    """False for the names of ground truth, regions and results."""
    return not is_truth(path) and not _MASK.match(path.stem)


def natural_key(name: object) -> list[Any]:
    parts = re.split(r"(\d+)", str(name).lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def files_in(folder: Path, suffixes: frozenset[str] | None = None) -> list[Path]:
    """The visible files of some types or of all, in natural order."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if not entry.name.startswith(".") and not entry.is_dir()]
    wanted = sorted(name for name in names if not suffixes or os.path.splitext(name)[1].lower() in suffixes)
    return [folder / name for name in sorted(wanted, key=lambda name: natural_key(name.rpartition(".")[0]))]


def frames_inside(folder: Path) -> Path | None:
    """The `input` folder or video of a data-set sequence."""
    if not folder.is_dir():
        return None
    candidates = [folder / name for name in FRAME_FOLDERS if (folder / name).is_dir()]
    candidates = [path for path in candidates if files_in(path, IMAGE_SUFFIXES)]
    candidates += [path for path in files_in(folder, VIDEO_SUFFIXES) if path.stem == "input"]
    if candidates and sum(map(is_footage, files_in(folder, IMAGE_SUFFIXES))) < 10:
        return candidates[0]
    return None


def title_of(path: Path) -> str:
    """What an input is called. `highway/input` is highway."""
    path = paths.absolute(path)
    if not path.is_dir():
        return path.stem
    return path.parent.name if path.name in FRAME_FOLDERS else path.name


def dominant_series(images: list[Path]) -> list[Path]:
    """The largest set of images whose names differ only in their numbers."""
    by_pattern = defaultdict(list)
    for path in images:
        by_pattern[re.sub(r"\d+", "#", path.stem.lower())].append(path)
    series = [part for group in by_pattern.values() for part in _split_by_type(group)]
    series.sort(key=len, reverse=True)
    if len(series) < 2 or len(series[0]) > len(series[1]):
        return series[0] if series else []
    if len(series[0]) == 1:  # names with no pattern at all
        return images
    raise BgsegError(
        f"{images[0].parent}: holds two equally long series, like {series[0][0].name} and "
        f"{series[1][0].name}; put each in a folder of its own"
    )


def _split_by_type(group: list[Path]) -> list[list[Path]]:
    """`1.jpg, 2.png` is one series, but `1.jpg, 1.png` are two."""
    if len({path.stem for path in group}) == len(group):
        return [group]
    suffixes = sorted({path.suffix.lower() for path in group})
    return [[path for path in group if path.suffix.lower() == suffix] for suffix in suffixes]


def footage_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's frames, and its other images."""
    images = files_in(folder, IMAGE_SUFFIXES)
    frames = dominant_series(list(filter(is_footage, images)) or images)
    return frames, sorted(set(images) - set(frames))


def listed(files: Sequence[Path], most: int = 3) -> str:
    return ", ".join(file.name for file in files[:most]) + (", ..." if len(files) > most else "")


def digits(path: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", path.stem)))


def named_numbers(series: Sequence[Path]) -> list[int] | None:
    """The last number in the names that rises from each to the next, as in `frame_0100_cam1.png`."""
    if len(series) == 1:  # nothing rises, but frame numbers are longer than those of cameras
        fields = re.findall(r"\d{3,}", series[0].stem) or re.findall(r"\d+", series[0].stem)
        return [int(fields[-1])] if fields else None
    columns = zip(*(digits(path)[::-1] for path in series), strict=False)
    return next((list(column) for column in columns if all(a < b for a, b in pairwise(column))), None)


def frame_numbers(series: Sequence[Path]) -> list[int]:
    return named_numbers(series) or list(range(1, len(series) + 1))


def numbers_among(series: Sequence[Path], frames: Sequence[Path]) -> list[int] | None:
    """The numbers of the frames whose names hold the same digits, if each of the series has one."""
    known = dict(zip(map(digits, frames), frame_numbers(frames), strict=True))
    wanted = list(map(digits, series))
    if len(known) < len(frames) or len(set(wanted)) < len(wanted) or not known.keys() >= set(wanted):
        return None
    return [known[key] for key in wanted]
