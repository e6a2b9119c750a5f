"""The docs as tests: their blocks, and how a shown output is held against the real one.

A `text` block is what the `sh` or `python` block before it prints. In it, `...` stands for a timing.
"""

import re
from pathlib import Path
from typing import NamedTuple

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Kernels round differently from one processor to the next, which moves a few pixels of a mask.
SHARE, LEAST, LEAST_SECONDS = 0.02, 0.01, 0.25


class Step(NamedTuple):
    language: str
    code: str
    shown: str | None


def blocks_of(page: Path) -> list[tuple[str, str]]:
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def steps_of(page: Path) -> list[Step]:
    steps = []
    for language, code in blocks_of(page):
        if language == "text" and steps and steps[-1].shown is None:
            steps[-1] = steps[-1]._replace(shown=code)
        # Installing and testing are for .ci/run.
        elif language in ("sh", "python") and "pytest" not in code:
            steps.append(Step(language, re.sub(r".*&& \.venv/bin/", "", code), None))
    return steps


def agrees(shown: str, real: str) -> bool:
    """Line by line and word by word. Columns may be wider, and measured numbers a little off."""
    expected, found = (
        [re.findall(r"[^\s,]+|,", line) for line in t.strip().splitlines()] for t in (shown, real)
    )
    return list(map(len, expected)) == list(map(len, found)) and all(
        _is_like(*words) for lines in zip(expected, found, strict=True) for words in zip(*lines, strict=True)
    )


def _is_like(shown: str, real: str) -> bool:
    if all(re.fullmatch(r"\d\d:\d\d:\d\d\.\d+", word) for word in (shown, real)):
        return abs(_seconds(shown) - _seconds(real)) <= LEAST_SECONDS
    if not re.fullmatch(r"-?\d+(\.\d+)?", real):
        return shown == real
    if not re.fullmatch(r"-?\d+(\.\d+)?", shown):
        return shown == "..."
    # A box may be a pixel off, but a small whole number is a count.
    least = LEAST if "." in shown + real else int(abs(int(shown)) >= 10)
    return abs(float(real) - float(shown)) <= max(SHARE * abs(float(shown)), least)


def _seconds(clock: str) -> float:
    return sum(float(part) * unit for part, unit in zip(clock.split(":"), (3600, 60, 1), strict=True))
