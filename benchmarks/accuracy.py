"""F-measures: of every method, of `adaptive` on altered footage, and of `adaptive` less each stage."""

import csv
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.common import table
from benchmarks.scoring import Footage, Trial, mean, score
from bgseg.core.arrays import Array
from bgseg.core.homography import shift
from bgseg.evaluation.metrics import Labels
from bgseg.segmentation.subtractors import METHODS
from bgseg.segmentation.subtractors.adaptive import light

PEERS = ("subsense", "pawcs", "gsoc")


def _compared(data: Path, part: str, prefix: str, trials: dict[str, Trial]) -> None:
    results = dict(zip(trials, score(data, list(trials.values()), part), strict=True))
    names = list(results["adaptive"])
    if (data / "peers.tsv").exists():
        for row in csv.DictReader((data / "peers.tsv").read_text().splitlines(), delimiter="\t"):
            if row["peer"] in PEERS and (name := row["sequence"].removeprefix(prefix)) in names:
                results.setdefault(row["peer"], {})[name] = {"f_measure": float(row["f"])}
    means = {"Mean": ""} | ({"CDnet": "cdnet"} if any(name.startswith("cdnet") for name in names) else {})
    rows = [
        (
            method,
            *(mean(result, within=w) for w in means.values()),
            *(f"{result[n]['f_measure']:.2f}" for n in names),
        )
        for method, result in results.items()
    ]
    table(("Method", *means, *(name.rpartition("/")[2] for name in names)), rows)


OURS = {"adaptive": Trial("adaptive"), "adaptive, `look_ahead: 0`": Trial("adaptive", {"look_ahead": 0})}


def methods(data: Path) -> None:
    _compared(data, "labelled", "", OURS | {method: Trial(method) for method in METHODS})


def hard(data: Path) -> None:
    _compared(data, "hard/fixed", "fixed/", OURS | {"mog2": Trial("mog2")})
    _compared(data, "hard/moving", "moving/", OURS | {"mog2": Trial("mog2")})


def _mirrored(footage: Footage) -> Footage:
    labels = [label and Labels(*(plane[:, ::-1] for plane in label)) for label in footage.labels]
    return Footage([image[:, ::-1] for image in footage.images], labels, footage.fps)


def _sliced(step: int, footage: Footage) -> Footage:
    """The slice keeps the last labelled frame, which in some sequences is the only one."""
    last = max(index for index, label in enumerate(footage.labels) if label)
    part = np.s_[last % step :: step] if step > 0 else np.s_[::step]
    return Footage(footage.images[part], footage.labels[part], footage.fps / abs(step))


def _later(footage: Footage) -> Footage:
    start = len(footage.images) // 5
    return Footage(footage.images[start:], footage.labels[start:], footage.fps)


def _altered(kind: str, footage: Footage) -> Footage:
    def images() -> Iterator[Array]:
        for image in footage.images:
            if kind == "grey":
                yield cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            elif kind == "jpeg":
                yield cv2.imdecode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 30))[1], 1)
            else:
                yield cv2.resize(image, None, fx=int(kind), fy=int(kind), interpolation=cv2.INTER_CUBIC)

    return footage._replace(images=images())


def _panned(path: Callable[[float], float], footage: Footage) -> Footage:
    """Through a window of 70% of the width. `path` gives its place, from 0 to 1, at each time."""
    rows, columns = footage.images[0].shape[:2]
    size, places = (
        (int(0.7 * columns), rows),
        [0.3 * columns * path(i / footage.fps) for i in range(len(footage.images))],
    )

    def window(picture: Array, left: float) -> Array:
        return cv2.warpAffine(picture, shift(-left, 0)[:2], size, borderMode=cv2.BORDER_REPLICATE)

    images = [
        window(cv2.blur(image, (1 + int(abs(left - before) / 4) * 2, 1)), left)
        for image, left, before in zip(footage.images, places, [places[0], *places], strict=False)
    ]
    labels = [
        label and Labels(*(window(plane * np.uint8(255), left) > 127 for plane in label))
        for label, left in zip(footage.labels, places, strict=True)
    ]
    return Footage(images, labels, footage.fps)


def _middle(_: float) -> float:
    return 0.5


def _sweep(time: float) -> float:
    return 0.5 + 0.5 * math.sin(time)


def _patrol(time: float) -> float:
    """Four seconds at each end, and a quarter of a second between them."""
    return min(max(0.5 + 5 * math.sin(math.pi * (time + 0.5) / 4), 0), 1)


VARIANTS = {
    "as recorded": None,
    "mirrored": _mirrored,
    "reversed in time": partial(_sliced, -1),
    "started a fifth later": _later,
    "enlarged twice": partial(_altered, "2"),
    "enlarged three times": partial(_altered, "3"),
    "grey": partial(_altered, "grey"),
    "every third frame": partial(_sliced, 3),
    "JPEG quality 30": partial(_altered, "jpeg"),
    "cropped to 70% of the width": partial(_panned, _middle),
    "the crop pans to and fro": partial(_panned, _sweep),
    "the crop jumps from end to end every 4 s": partial(_panned, _patrol),
}


def _report(title: str, trials: dict[str, Trial], data: Path) -> None:
    results = score(data, list(trials.values()))
    rows = []
    for label, result in zip(trials, results, strict=True):
        losses = {
            name: (results[0][name]["f_measure"] or 0) - (row["f_measure"] or 0)
            for name, row in result.items()
        }
        worst = max(losses, key=losses.__getitem__)
        loss = f"{worst.rpartition('/')[2]} {-losses[worst]:+.2f}" if losses[worst] >= 0.005 else ""
        rows.append((label, mean(result), mean(result, within="cdnet"), loss))
    table((title, "Mean F", "CDnet", "Largest loss"), rows)


def variants(data: Path) -> None:
    _report("Footage", {name: Trial("adaptive", variant=variant) for name, variant in VARIANTS.items()}, data)


def _give(value: Any, *_: Any) -> Any:
    return value


def _no_ghosts(mask: Array, *_: Any) -> Array:
    return np.zeros_like(mask)


def _same_light(*arguments: Any, measure: Any = light.measure) -> light.Light:
    found = measure(*arguments)
    return light.Light(0.0, 0.0, 0.0, np.ones_like(found.gains), found.agreement)


WITHOUT = {
    "nothing": {},
    "following the camera": {"motion_compensation.camera.register": partial(_give, None)},
    "light": {"light.measure": _same_light},
    "holes": {"holes.fill": _give},
    "specks": {"specks.add": _give},
    "ghosts": {"ghosts.find": _no_ghosts},
    "new scenes": {"scene._is_unfamiliar": partial(_give, False)},
}


def stages(data: Path) -> None:
    trials = {
        stage: Trial(
            "adaptive",
            patches={f"segmentation.subtractors.adaptive.{name}": value for name, value in patches.items()},
        )
        for stage, patches in WITHOUT.items()
    }
    _report("Without", trials, data)
