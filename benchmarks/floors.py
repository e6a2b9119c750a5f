"""Each command beside its floor: ffmpeg alone, decoding that input and encoding that kind of output."""

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import bgseg
from benchmarks.common import BGSEG, FFMPEG, PETS, TRAFFIC, command, encode, seconds, table
from bgseg.segmentation.cleanup import STEPS
from bgseg.segmentation.subtractors import METHODS

MASK_VIDEO = ("-vf", "lutyuv=y=0,format=monob", "-sws_dither", "none", "-c:v", "png", "floor.mkv")


def _row(
    label: str,
    source: Path,
    arguments: list[object],
    encoder: tuple[str, ...] = (),
    seek: tuple[str, ...] = (),
) -> tuple[str, str, str]:
    pattern = source / f"%d{next(source.iterdir()).suffix}" if source.is_dir() else source
    floor = command(*FFMPEG, *seek, "-i", pattern, "-pix_fmt", "bgr24", "-f", "null", "-", *encoder)
    own = command(*BGSEG, arguments[0], source, *arguments[1:], "--overwrite")
    return label, f"{seconds(own):.2f}", f"{seconds(floor):.2f}"


def _python(source: Path, method: str) -> str:
    def segment() -> None:
        model, frames = bgseg.create(method), bgseg.read(source)
        model.prime(frames)
        for frame in frames:
            model.apply(frame.image, frame.time)

    return f"{seconds(segment):.2f}"


def _rows(data: Path) -> Iterator[tuple[str, ...]]:
    clips = {
        "160x120, 10 frames": encode(data / PETS / "input.avi", Path("a.mp4"), "160x120", 10),
        "160x120, 10,000 frames": encode(data / PETS / "input.avi", Path("b.mp4"), "160x120", 10_000),
        "4K, 60 frames": encode(data / TRAFFIC, Path("c.mp4"), "3840x2160", 60),
        "720p grey, 200 frames": encode(
            data / TRAFFIC, Path("d.mp4"), "1280x720", 200, "-pix_fmt", "gray", "-preset", "veryfast"
        ),
    }
    for suffix in ("jpg", "png", "bmp"):
        clips[f"720p {suffix.upper()} folder, 200 frames"] = encode(
            data / TRAFFIC, Path(suffix, f"%d.{suffix}"), "1280x720", 200, "-q:v", "3"
        ).parent
    for label, clip in clips.items():
        yield *_row(label, clip, ["run"], MASK_VIDEO), _python(clip, "adaptive")
    yield (
        *_row(
            "`--start` 9,900 of 10,000", Path("b.mp4"), ["run", "--start", 9900], MASK_VIDEO, ("-ss", "989.9")
        ),
        "",
    )
    clip = encode(data / TRAFFIC, Path("e.mp4"), "1280x720", 200)
    for method in METHODS:
        yield *_row(f"`-m {method}`", clip, ["run", "-m", method], MASK_VIDEO), _python(clip, method)
    watchable, lossless = (
        ("-preset", "veryfast", "-crf", "20", "floor.mp4"),
        ("-c:v", "libx264rgb", "-preset", "ultrafast", "-qp", "0", "floor.mkv"),
    )
    cases: list[tuple[str, tuple[str, ...]]] = [
        ("run -o m.avi", MASK_VIDEO),
        ("run -o m.mp4", ("-vf", "lutyuv=y=0:u=128:v=128", *watchable)),
        ("run -o masks", (*MASK_VIDEO[:-1], "floor%d.png")),
        ("run --overlay o.mp4", watchable),
        ("run --confidence c.mkv", MASK_VIDEO),
        ("run --set look_ahead=0", MASK_VIDEO),
        ("run --foreground f.mkv", lossless),
        ("run --background b.png --stats s.csv --save-model m.npz", MASK_VIDEO),
        *((f"run --cleanup {name}{':7' if kind else ''}", MASK_VIDEO) for name, (_, kind) in STEPS.items()),
        ("events --clips clips", watchable),
        ("compare -m adaptive -m fch", ()),
    ]
    for words, encoder in cases:
        yield *_row(f"`{words}`", clip, [*words.split()], encoder), ""


def _objects(data: Path) -> Iterator[tuple[str, ...]]:
    mouse = data / "animals" / "mouse" / "input.mp4"
    for size, frames in (("320x240", 50), ("1920x1080", 300)):
        street, arena = (encode(f, Path(f"{f.stem}.mp4"), size, frames) for f in (data / TRAFFIC, mouse))
        cases: list[tuple[str, Path, dict[str, object]]] = [
            ("track", street, {}),
            ("track", street, {"line": "a=0,80% 100%,80%", "zone": "b=0,50%,50%,50%"}),
            ("track", street, {"box": "150,120,80,80"}),
            ("track", arena, {"objects": 1}),
            ("events", street, {}),
        ]
        for verb, clip, values in cases:
            label = f"`{' --'.join([verb, *values])}`, {size}, {frames} frames"
            options = [f"--{key}={value}" for key, value in values.items()]
            yield *_row(label, clip, [verb, *options]), _listing(getattr(bgseg, verb), clip, values)


def _listing(find: Callable[..., Iterable[object]], clip: Path, values: dict[str, object]) -> str:
    return f"{seconds(lambda: list(find(clip, **values))):.2f}"


def report(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table(("Case", "Command, s", "Floor, s", "Python, s"), itertools.chain(_rows(data), _objects(data)))
