"""Draw the footage of a guide. In the clone: python -m examples.draw {door,arena,data-set} FOLDER"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import bgseg
from benchmarks.animal_scenes import LIGHT, Scene
from bgseg.core.arrays import Array
from examples.make_clip import (
    H264,
    HEIGHT,
    LOSSLESS,
    SHAPE,
    WIDTH,
    ZOOM,
    at,
    disc,
    draw_walker,
    grain,
    photograph,
    reduced,
    save,
)

PARK = Path(__file__).parent / "park"
DOOR_FPS, FILE_SECONDS = 10, 20
# Coarser coding differs from one processor to the next, and with it the guide's numbers.
FINE_H264 = ("-c:v", "libx264", "-qp", "1", "-x264-params", "cpu-independent=1", "-pix_fmt", "yuv420p")
FILES = ("02-00-00", "02-00-20", "02-00-40")
# Each walker's coat, and the second and place (x, y of the feet) of each turn.
WALKS = (
    ((150, 150, 160), [(14, -15, 215), (18, 150, 150), (22, 151, 150), (26, 335, 215)]),
    ((60, 60, 70), [(47, 335, 232), (53, -15, 232)]),
)
HEADLIGHTS = 33  # the second at which they sweep over the house
MOUSE = Scene(
    lengths=(34,), coats=(LIGHT,), floors=((60, 58, 55),) * 2, speed=1.5, rest=(0.55, 0.7), frames=750, seed=3
)


def draw_house() -> Array:
    house = np.float32((70, 110, 85)) + grain(0.6) * 9 + grain(7) * 5
    wall, pavement = slice(*at(0, 135)), slice(*at(200, HEIGHT))
    house[wall] = (np.float32((120, 135, 170)) + grain(0.5) * 5 + grain(4) * 4)[wall]
    for row, y in enumerate(range(0, 135, 9)):
        cv2.line(house, at(0, y), at(WIDTH, y), (95, 100, 115), 2)
        for x in range(row % 2 * 10, WIDTH, 20):
            cv2.line(house, at(x, y), at(x, y + 9), (95, 100, 115), 2)
    paved = cv2.fillPoly(
        np.zeros(SHAPE, np.uint8), [np.array([at(138, 135), at(182, 135), at(230, 201), at(90, 201)])], 1
    )
    paved[pavement] = 1
    house[paved > 0] = (np.float32((135, 138, 140)) + grain(0.5) * 6 + grain(5) * 3)[paved > 0]
    for left, top, right, bottom, colour in (
        (144, 76, 176, 135, (60, 55, 50)),
        (52, 66, 104, 108, (70, 55, 45)),
        (216, 66, 268, 108, (140, 215, 250)),
    ):
        cv2.rectangle(house, at(left, top), at(right, bottom), colour, -1)
        cv2.rectangle(house, at(left, top), at(right, bottom), (215, 215, 215), 2 * ZOOM)
    cv2.circle(house, at(160, 64), 4 * ZOOM, (255, 255, 255), -1)
    return house


def night() -> Iterator[Array]:
    """Two people in a minute, with rain, a bush in the wind, headlights and a clock."""
    random, house = np.random.default_rng(0), draw_house()
    empty, bush = reduced(house), reduced(disc(36, 140, 34, 26).astype(np.float32)) > 0.5
    leaves = reduced(np.float32((50, 95, 55)) + grain(1.2) * np.float32((10, 24, 14)))
    y, x = np.indices((HEIGHT, WIDTH), np.float32)
    lamp = 0.28 + 0.62 * np.exp(-((x - 160) ** 2 + (y - 110) ** 2) / 110**2)
    for index in range(len(FILES) * FILE_SECONDS * DOOR_FPS):
        time, picture = index / DOOR_FPS, empty.copy()
        for coat, turns in WALKS:
            times, xs, ys = zip(*turns, strict=True)
            if times[0] <= time <= times[-1]:
                objects = np.zeros((*SHAPE, 4), np.float32)
                draw_walker(
                    objects, np.interp(time, times, xs), np.interp(time, times, ys), coat, (70, 50, 45)
                )
                picture = photograph(house, objects)
        sway = 2 * np.sin(3 * time + y / 9)
        picture[bush] = cv2.remap(leaves, x + sway, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)[bush]
        beam = 0.5 * np.exp(-((x - 160 - 130 * (time - HEADLIGHTS)) ** 2 + (y - 140) ** 2) / 80**2)
        picture *= (lamp + beam)[..., None] * np.float32((1.05, 0.95, 0.9))
        rain = np.zeros((HEIGHT, WIDTH), np.uint8)
        for left, top in random.integers(0, (WIDTH, HEIGHT), (25, 2)).tolist():
            cv2.line(rain, (left, top), (left - 2, top + 12), 40, 1, cv2.LINE_AA)
        picture += rain[..., None] + 3 * random.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        picture = picture.clip(0, 255).astype(np.uint8)
        yield cv2.putText(picture, f"02:00:{int(time):02d}", (240, 18), 0, 0.5, (255,) * 3, 1, cv2.LINE_AA)


def door(folder: Path) -> None:
    frames = night()
    for name in FILES:
        save(folder / f"{name}.mp4", itertools.islice(frames, FILE_SECONDS * DOOR_FPS), FINE_H264, DOOR_FPS)


def arena(folder: Path) -> None:
    """With the true places, against which a measurement can be held."""
    save(folder / "mouse.mp4", (frame.image for frame in MOUSE), H264, MOUSE.fps)
    np.savetxt(folder / "true-path.csv", MOUSE.poses[:, 0, :2], "%.2f", ",", header="x,y", comments="")


def data_set(folder: Path) -> None:
    """The example clip as it is, under passing clouds, and from a camera that shakes."""
    frames = [frame.image for frame in bgseg.read(PARK / "input.mp4")]
    truths = [frame.image[..., 0] for frame in bgseg.read(PARK / "groundtruth.mkv")]
    offsets = np.random.default_rng(0).normal(0, 1.5, (len(frames), 2)).round()

    def shaken(pictures: list[Array]) -> Iterator[Array]:
        for picture, offset in zip(pictures, offsets, strict=True):
            shift = np.column_stack([np.eye(2), offset])
            yield cv2.warpAffine(picture, shift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)

    def clouded() -> Iterator[Array]:
        for index, frame in enumerate(frames):
            light = 0.95 + 0.25 * np.sin(np.arange(WIDTH) / 120 - index / 25)
            yield (frame * light[:, None]).clip(0, 255).astype(np.uint8)

    for name, pictures, masks in (
        ("baseline/park", frames, truths),
        ("hard/clouds", clouded(), truths),
        ("hard/shake", shaken(frames), shaken(truths)),
    ):
        save(folder / name / "input.mkv", pictures, LOSSLESS)
        save(folder / name / "groundtruth.mkv", masks, LOSSLESS)


SCENES = {"door": door, "arena": arena, "data-set": data_set}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", choices=SCENES)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    SCENES[arguments.scene](arguments.folder)
