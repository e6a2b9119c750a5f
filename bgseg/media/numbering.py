"""The tag in which a mask video records its size and frame numbers: `bgseg 65x49 frames 1-9,12-`."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av

from bgseg.core.arrays import Shape
from bgseg.media.decoder import open_container


@dataclass
class Numbering:
    shape: Shape
    runs: list[list[int]] = field(default_factory=list)  # first and last of each unbroken run

    def add(self, number: int) -> None:
        if self.runs and self.runs[-1][1] == number - 1:
            self.runs[-1][1] = number
        else:
            self.runs.append([number, number])

    def __iter__(self) -> Iterator[int]:
        for first, last in self.runs[:-1]:
            yield from range(first, last + 1)
        yield from itertools.count(self.runs[-1][0])

    def __str__(self) -> str:
        """The last run is open, so that the usual tag is known before the first frame is written."""
        closed = "".join(f"{first}-{last}," for first, last in self.runs[:-1])
        return f"bgseg {self.shape[1]}x{self.shape[0]} frames {closed}{self.runs[-1][0]}-"


def read_numbering(path: Path) -> Numbering | None:
    try:
        with open_container(path) as container:
            tags = {key.lower(): value for key, value in container.metadata.items()}
    except av.FFmpegError:  # decoding it reports the cause
        return None
    match = re.fullmatch(r"bgseg (\d+)x(\d+) frames ((?:\d+-\d+,)*\d+)-", tags.get("comment", ""))
    if not match:
        return None
    runs = [[int(number) for number in run.split("-")] for run in f"{match[3]}-0".split(",")]
    return Numbering((int(match[2]), int(match[1])), runs)


def looks_like_ours(path: Path) -> bool:
    """A quick look for the tag, which MKV and AVI keep near their start."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return bool(re.search(rb"bgseg \d+x\d+ frames \d", file.read(16_000)))
    return False
