"""Whole commands against their peers: time, start-up, memory and the use of cores."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

import bgseg
from benchmarks.common import (
    BGSEG,
    FFMPEG,
    H264,
    HIGHWAY,
    TRAFFIC,
    YARD,
    command,
    encode,
    race,
    seconds,
    table,
)
from bgseg.core.threads import available_cores

Row = tuple[str, str]
READ_ALL_FRAMES = "import bgseg, sys\nfor frame in bgseg.read(sys.argv[1]): frame.image"
READ_WITH_PYAV = """
import av, sys
container = av.open(sys.argv[1])
container.streams.video[0].cctx.thread_type = "AUTO"
reformatter = av.video.reformatter.VideoReformatter()
for frame in container.decode(video=0): reformatter.reformat(frame, format="bgr24").to_ndarray()
"""
BARE_START = "import numba, cv2; numba.njit(lambda: None)()"
# A process's peak starts at its parent's, so a small parent stands between.
PEAK = "from resource import *; import subprocess, sys; subprocess.run(sys.argv[1:]); print(getrusage(-1)[2])"


def _run(clip: Path, *options: object) -> list[object]:
    return [*BGSEG, "run", clip, "-o", clip.with_name("mask.mkv"), "--overwrite", "-q", *options]


def _at_1080p(data: Path, folder: Path) -> Iterator[Row]:
    clip = encode(data / TRAFFIC, folder / "1080.mp4", "1920x1080", 1500)
    script = command(sys.executable, Path(__file__).with_name("opencv_script.py"), clip, folder / "peer.mkv")
    methods = ("adaptive", "afabs-choquet")
    peer, *ours = race(2, script, *(command(*_run(clip, "-m", method)) for method in methods))
    for method, own in zip(methods, ours, strict=True):
        yield f"`run -m {method}`, 1080p, against the OpenCV script", f"{peer / own:.2f}x ({own:.1f} s)"
        peaks = []
        for end in (40, 1500):
            arguments = [sys.executable, "-c", PEAK, *map(str, _run(clip, "-m", method, "--end", end))]
            peaks.append(int(subprocess.check_output(arguments)) * 1024 / 1e6)
        yield "Its peak memory, 40 and 1,500 frames", f"{peaks[0]:.0f} and {peaks[1]:.0f} MB"
    scan = [*BGSEG, "events", clip]
    plain, cutting = race(2, command(*scan), command(*scan, "--clips", folder / "clips", "--overwrite"))
    yield "Time that `--clips` adds to `events`, 1080p", f"{cutting / plain - 1:.0%}"
    if scanner := shutil.which("dvr-scan"):
        peer, own = race(2, command(scanner, "-i", clip, "--scan-only"), command(*scan))
        yield "`events`, 1080p, against `dvr-scan --scan-only`", f"{peer / own:.2f}x ({own:.1f} s)"


def _short_clips(data: Path, folder: Path) -> Iterator[Row]:
    clip = encode(data / TRAFFIC, folder / "ten.mp4", "320x240", 10)
    for method in ("adaptive", "afabs-choquet"):
        fresh = ["env", f"BGSEG_CACHE_DIR={folder / method}"]
        yield (
            f"First run of `{method}`, compiling",
            f"{seconds(command(*fresh, *_run(clip, '-m', method))):.1f} s",
        )
        bare, own = race(5, command(sys.executable, "-c", BARE_START), command(*_run(clip, "-m", method)))
        yield "Ten frames later on, over a bare start of numba and cv2", f"{own / bare:.2f} ({own:.2f} s)"
    (folder / "many").mkdir()
    copies = [Path(shutil.copy(clip, folder / "many" / f"{index}.mp4")) for index in range(200)]
    batch = seconds(command(*BGSEG, "batch", folder / "many", "-o", folder / "results"))
    loop = 10 * sum(seconds(command(*_run(copy))) for copy in copies[:20])
    yield (
        "`batch` of 200 such clips, over a loop of `run` (timed on 20)",
        f"{batch / loop:.3f} ({batch:.1f} s)",
    )


def _data_sets(data: Path, folder: Path) -> Iterator[Row]:
    long = encode(data / TRAFFIC, folder / "long" / "0.mp4", "640x360", 1500)
    for index in (1, 2):
        shutil.copy(long, long.with_stem(str(index)))
    before = sum(os.times()[2:4])
    wall = seconds(command(*BGSEG, "batch", long.parent, "-o", folder / "long-results"))
    yield (
        "Use of the cores in a `batch` of three long clips",
        f"{(sum(os.times()[2:4]) - before) / wall / available_cores():.0%}",
    )

    masks, truth = folder / "masks", data / HIGHWAY
    command(*BGSEG, "run", truth, "-o", masks)()
    files = [file for f in (masks, truth / "groundtruth") for file in sorted(f.iterdir())[469:]]

    def decode() -> None:
        for file in files:
            cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)

    floor, api, whole = race(
        3, decode, lambda: bgseg.evaluate(masks, truth), command(*BGSEG, "evaluate", masks, truth)
    )
    yield (
        "`evaluate` over decoding its PNG files: Python, command",
        f"{api / floor:.2f}, {whole / floor:.2f} ({whole:.2f} s)",
    )


def events(data: Path) -> None:
    """Time `events` and `bgseg.read` on a minute of 1080p at 4 Mbit/s, against ffmpeg decoding alone."""
    scenes = {"Busy": (TRAFFIC, 1500, []), "Quiet": (YARD, 1800, ["-ss", "110"])}

    def measure_rows(directory: Path) -> Iterator[tuple[str, ...]]:
        for scene, (name, frame_count, seek) in scenes.items():
            options = (*seek, *H264, "-bf", "0", "-b:v", "4M")
            clip = encode(data / name, directory / "clip.mp4", "1920x1080", frame_count, *options)
            decoding_seconds, *durations = race(
                4,
                command(*FFMPEG, "-i", clip, "-f", "null", "-"),
                command(sys.executable, "-c", READ_WITH_PYAV, clip),
                command(sys.executable, "-c", READ_ALL_FRAMES, clip),
                command(*BGSEG, "events", clip),
            )
            ratios = (f"{decoding_seconds / duration:.2f} ({duration:.2f} s)" for duration in durations)
            yield scene, f"{decoding_seconds:.2f} s", *ratios

    with tempfile.TemporaryDirectory() as directory:
        table(
            ("Scene", "Decoding alone", "PyAV to BGR", "`bgseg.read`", "`events`"),
            measure_rows(Path(directory)),
        )


def targets(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        parts = (_at_1080p, _short_clips, _data_sets)
        table(("Measure", "Result"), (row for part in parts for row in part(data, Path(folder))))
